"""Answer a sample through the HTTP endpoint, with no key, and save its charts."""

import base64
import json
import sys
from pathlib import Path

from rich.console import Console

from analyst.agent.plan import IMAGE_TYPES
from analyst.agent.record import Record
from analyst.api.page.samples import list_samples
from evals.service import ServiceError, connect, serve, without_model

FOLDER = Path("out/demo")


def show(record: Record, folder: Path, console: Console) -> None:
    """Print each answer with its reading. A chart is saved in `folder`, and its path printed."""
    values = record.answer.values() if isinstance(record.answer, dict) else record.answer
    for number, (answer, value) in enumerate(zip(record.answers, values, strict=True), 1):
        shown = json.dumps(value, ensure_ascii=False)
        if answer.answered and answer.type in IMAGE_TYPES:
            path = folder / f"{answer.name}.png"
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(base64.b64decode(value.rpartition(",")[2]))
            shown = str(path)
        console.print(f"{number}. {answer.question or answer.name}", style="bold")
        console.print(f"   {shown}", style="green" if answer.answered else "red")
        for note in (answer.reason or answer.reading, *answer.warnings):
            console.print(f"   {note}", style="dim", soft_wrap=True)


def main() -> int:
    console, sample = Console(highlight=False, markup=False), list_samples()[0]
    files = {name: sample.folder / "files" / name for name in sample.files}
    console.print(f"{sample.title}. Posting its questions and {', '.join(files)} to /api/ on a local service.\n")
    with serve(without_model()) as url, connect(url) as client:
        record = client.ask(sample.question, files, offline=True).record
    show(record, FOLDER, console)
    answered = len(record.answers) - len(record.missing)
    console.print(f"\nThe {record.planner} planner answered {answered} of {len(record.answers)}, with no model.")
    console.print(f"The charts are in {FOLDER.resolve()}", soft_wrap=True)
    console.print("Next, `make run` serves the API and a web page for your own files.")
    return 0 if record.status == "complete" else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ServiceError as error:
        sys.exit(str(error))
