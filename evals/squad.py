"""Measure the embedded reader and the evidence check on a file in the SQuAD 2.0 format.

Each article is a document, and every question is asked of the whole collection.
Usage: python -m evals.squad FILE [--models FOLDER] [--articles TITLE ...] [--sample N]
"""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from analyst.agent.settings import Settings
from analyst.tools.catalog import Document, Passage
from analyst.tools.passages import embeddings, judge
from analyst.tools.passages.collection import Collection, Place
from analyst.tools.passages.quotes import Quote
from analyst.tools.passages.reader import Reader
from analyst.tools.passages.sentences import sentence_spans
from analyst.tools.passages.support import check_answer, check_topic


@dataclass(frozen=True)
class Case:
    article: str
    question: str
    paragraph: str
    answers: list[tuple[str, int]]
    """Each accepted answer with its offset in the paragraph. None at all for an unanswerable question."""


def load(path: Path) -> tuple[Collection, list[Case]]:
    documents, cases = [], []
    for article in json.loads(path.read_text(encoding="utf-8"))["data"]:
        title = article["title"]
        passages = [Passage(text=item["context"], heading=title.replace("_", " ")) for item in article["paragraphs"]]
        documents.append(Document(source=title, path=path, digest="", passages=passages))
        for paragraph in article["paragraphs"]:
            for item in paragraph["qas"]:
                answers = [(answer["text"], answer["answer_start"]) for answer in item["answers"]]
                cases.append(Case(title, item["question"].strip(), paragraph["context"], answers))
    return Collection(documents), cases


def score_reader(reader: Reader, cases: list[Case]) -> dict[str, str]:
    """An answer is right when its sentence is from the right article and contains an accepted answer."""
    given = [(case, reader.read(case.question).quote) for case in cases]
    answerable = [(case, quote) for case, quote in given if case.answers]
    right = [
        quote.place.source == case.article and any(text in quote.text for text, _ in case.answers)
        for case, quote in answerable
        if quote
    ]
    abstained = [quote is None for case, quote in given if not case.answers]
    return {
        "precision": _share(sum(right), len(right) + abstained.count(False)),
        "precision on answerable questions": _share(sum(right), len(right)),
        "coverage of answerable questions": _share(len(right), len(answerable)),
        "abstention on unanswerable questions": _share(sum(abstained), len(abstained)),
    }


def score_check(collection: Collection, cases: list[Case]) -> dict[str, str]:
    """How the check on a model's evidence treats the accepted answer, quoting its own or another paragraph."""
    scores = {}
    for name, own in (("right evidence", True), ("evidence from the next paragraph", False)):
        objections = [
            check_answer(answer, case.question, [quote]) or check_topic(case.question, [quote], collection)
            for case, answer, quote in _evidence(collection, cases, own=own)
        ]
        certain = [objection.certain for objection in objections if objection]
        scores[f"{name}: rejected"] = _share(sum(certain), len(objections))
        scores[f"{name}: second look"] = _share(certain.count(False), len(objections))
    return scores


def _evidence(collection: Collection, cases: list[Case], *, own: bool) -> Iterator[tuple[Case, str, Quote]]:
    """The wrong evidence comes with an answer made of its own words, so only its topic can give it away."""
    by_text: dict[str, Place] = {place.text: place for place in collection.places}
    for case in cases:
        if case.answers and (place := by_text.get(case.paragraph)):
            text, start = case.answers[0]
            if own:
                yield case, text, Quote(place, start, start + len(text)).widened()
            else:
                article = collection.by_source[case.article]
                other = article[(article.index(place) + 1) % len(article)]
                quote = Quote(other, *sentence_spans(other.text)[0])
                yield case, quote.text, quote


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--models", type=Path, default=Settings().home / "models", help="where the model was put")
    parser.add_argument("--articles", nargs="+", help="ask only these articles' questions")
    parser.add_argument("--sample", type=int, help="ask the reader only this many questions, chosen with a fixed seed")
    arguments = parser.parse_args()
    collection, cases = load(arguments.file)
    cases = [case for case in cases if not arguments.articles or case.article in arguments.articles]
    asked = random.Random(0).sample(cases, min(len(cases), arguments.sample or len(cases)))
    trained = judge.load(arguments.models)
    reader = Reader(collection, embeddings.load(arguments.models), trained)
    reports = {
        "Evidence check": score_check(collection, cases),
        "With the trained reader" if trained else "Without the trained reader": score_reader(reader, asked),
    }
    for name, report in reports.items():
        print(name, *(f"  {measure}: {value}" for measure, value in report.items()), sep="\n")


if __name__ == "__main__":
    main()
