"""Score the embedded reader on questions in everyday words. Usage: python -m evals.handbooks [NAME ...]

Each line of NAME.tsv is a question about NAME.md, then words of the sentence that answers it, or none.
"""

import argparse
from collections import Counter
from pathlib import Path

from analyst.agent.settings import Settings
from analyst.tools.catalog import Document
from analyst.tools.passages import embeddings, judge
from analyst.tools.passages.collection import Collection
from analyst.tools.passages.outline import with_outline
from analyst.tools.passages.reader import Reader
from analyst.tools.readers import markdown

FOLDER = Path(__file__).parent


def load(name: str) -> tuple[Collection, list[tuple[str, str]]]:
    path = FOLDER / f"{name}.md"
    *_, text = markdown.read(path, path.name, FOLDER)
    document = Document(source=path.name, path=path, digest="", passages=text.passages)
    lines = path.with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
    return Collection([with_outline(document)]), [line.partition("\t")[::2] for line in lines]


def outcome(reader: Reader, question: str, words: str) -> str:
    found = reader.read(question)
    if not words:
        return "unanswerable, answered" if found.quote else "unanswerable, refused"
    if found.quote:
        return "right" if words in found.quote.text else "wrong"
    return "refused, with the right passage" if found.closest and words in found.closest.place.text else "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(path.stem for path in FOLDER.glob("*.tsv")))
    models = Settings().home / "models"
    readers = {"without the trained reader": None} | ({"with it": found} if (found := judge.load(models)) else {})
    for name in parser.parse_args().names:
        collection, cases = load(name)
        for label, trained in readers.items():
            reader = Reader(collection, embeddings.load(models), trained)
            counts = Counter(outcome(reader, *case) for case in cases)
            print(f"{name}, {label}:", "; ".join(f"{count} {kind}" for kind, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
