"""`analyst ask`."""

import asyncio
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from agent.contract.schema import parse_schema
from agent.deliverables.workspace import attachments_of, write_files
from agent.job import Deadline, Job
from agent.plan import parse_plan
from agent.run import Run
from agent.services import Services
from api.inputs import checked_seconds, decode_question
from tools.files import write_whole


@dataclass(frozen=True)
class Options:
    questions: str
    files: list[Path]
    workspace: Path | None
    plan: Path | None
    save_plan: Path | None
    schema: Path | None
    deadline: float | None
    offline: bool


def run_ask(options: Options) -> int:
    services = Services()
    seconds = services.settings.deadline if options.deadline is None else checked_seconds(options.deadline)
    given = Path(options.questions)
    job = Job(
        question=decode_question(given.read_bytes(), given.name) if os.path.isfile(given) else options.questions,
        attachments=attachments_of(options.files, options.workspace),
        plan=parse_plan(options.plan.read_bytes(), services.settings.max_steps) if options.plan else None,
        json_schema=parse_schema(options.schema.read_bytes()) if options.schema else None,
        deadline=Deadline(seconds),
        offline=options.offline,
    )
    run = Run(services, job)
    services.workers.start("data")
    return asyncio.run(_answer(run, options))


async def _answer(run: Run, options: Options) -> int:
    from agent.artefacts import written_files
    from agent.engine import execute

    async with run.services, execute(run) as record:
        write_files(written_files(run), (options.workspace or Path()) / "out", run.job.attachments)
        if options.save_plan and record.plan:
            write_whole(options.save_plan, record.plan.to_json().encode())
        print(record.answer if record.shape == "text" else json.dumps(record.answer, ensure_ascii=False), flush=True)
        for answer in record.answers:
            print(f"{answer.name}: {answer.reason or answer.reading}", file=sys.stderr)
        for warning in record.all_warnings:
            print(f"warning: {warning}", file=sys.stderr)
        print(f"run {record.id}", file=sys.stderr)
    return 0 if record.status == "complete" else 3
