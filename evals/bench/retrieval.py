"""Time lexical retrieval over generated pages, beside bare bm25s on the same text."""

import random
import time
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

import bm25s
import snowballstemmer

from analyst.tools.catalog import Document, Passage
from analyst.tools.passages.collection import Collection

_QUESTIONS = 100
_PAGES_EACH = 50
_PARAGRAPHS = 3
_SENTENCES = 8
_WORDS = 16
_COMMON = "the of and to in a is for that with on as by at from".split()  # noqa: SIM905


def measure(pages: int = 10_000) -> dict[str, float]:
    """A page has 384 words in three paragraphs, drawn from 50,000 with Zipf's frequencies."""
    documents, questions = _generate(pages)
    texts = [passage.text for document in documents for passage in document.passages]

    started = time.perf_counter()
    collection = Collection(documents)
    collection.search(questions[0], 10)
    index_seconds = time.perf_counter() - started
    question_ms = _ms_each(questions, lambda question: collection.search(question, 10))

    stemmer, bare = snowballstemmer.stemmer("english"), bm25s.BM25()
    started = time.perf_counter()
    bare.index(bm25s.tokenize(texts, stemmer=stemmer, show_progress=False), show_progress=False)
    baseline_seconds = time.perf_counter() - started
    baseline_ms = _ms_each(
        questions,
        lambda text: bare.retrieve(bm25s.tokenize(text, stemmer=stemmer, show_progress=False), show_progress=False),
    )
    return {
        "index_seconds": index_seconds,
        "question_ms": question_ms,
        "baseline_index_seconds": baseline_seconds,
        "baseline_question_ms": baseline_ms,
    }


def _ms_each(questions: list[str], search: Callable[[str], object]) -> float:
    started = time.perf_counter()
    for question in questions:
        search(question)
    return 1000 * (time.perf_counter() - started) / len(questions)


def _generate(pages: int) -> tuple[list[Document], list[str]]:
    chance = random.Random(0)
    syllables = [first + second for first in "bcdfglmnprstvz" for second in "aeiou"]
    vocabulary = _COMMON + ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(50_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def words(count: int) -> str:
        return " ".join(chance.choices(vocabulary, cum_weights=weights, k=count))

    def passage(page: int) -> Passage:
        return Passage(text=" ".join(f"{words(_WORDS).capitalize()}." for _ in range(_SENTENCES)), page=page)

    documents = [
        Document(
            source=f"report{start}.pdf",
            path=Path(),
            digest="",
            passages=[passage(n + 1) for n in range(min(_PAGES_EACH, pages - start)) for _ in range(_PARAGRAPHS)],
        )
        for start in range(0, pages, _PAGES_EACH)
    ]
    return documents, [f"What {words(8)}?" for _ in range(_QUESTIONS)]


if __name__ == "__main__":
    for name, value in measure().items():
        print(f"{name}: {value:.2f}")
