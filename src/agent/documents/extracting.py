"""Answer with the embedded reader, for when there is no model."""

import asyncio
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from analyst.agent.deadline import Deadline
from analyst.agent.documents.findings import Finding
from analyst.agent.documents.questions import Question
from analyst.tools.errors import ToolError
from analyst.tools.passages import embeddings, judge
from analyst.tools.passages.collection import Collection
from analyst.tools.passages.reader import Extract, Reader

T = TypeVar("T")

_TIME_TO_ASSEMBLE = 1.0
_MOST_SHOWN = 500
_MARKUP = re.compile(r"^[-*•>] |\*\*")
_TWO_PARTS = re.compile(r"\band (?:what|which|who|whom|when|where|why|how)\b.*", re.I)
_UNCONFIRMED = "It is the closest sentence, and nothing has checked that it answers the question."
_NO_JUDGE = "The trained reader, which tells whether a sentence answers, is not installed. Run `make setup-reader`."
_NARROWED = "Only passages that share words with a question were read, so an answer in other words may be missed."
_LATE = "The deadline came before every question was read. Allow more time, or ask fewer."


async def extract(
    questions: list[Question], collection: Collection, home: Path, deadline: Deadline
) -> tuple[list[Finding], list[str]]:
    """A finding for each question, and warnings."""
    if any(question.is_claim for question in questions):
        raise ToolError("Classifying claims needs a model. Set OPENAI_API_KEY or OPENAI_BASE_URL, and run it again.")
    warnings: list[str] = []
    findings: list[Finding] = []
    ended = False

    def seconds_left() -> float:
        return 0 if ended else deadline.left - _TIME_TO_ASSEMBLE

    try:
        async with asyncio.timeout(seconds_left()):
            embedder = await _loaded(embeddings.load, home, warnings)
            trained = await _loaded(judge.load, home, warnings)
            reader = await asyncio.to_thread(Reader, collection, embedder, trained, seconds_left)
            warnings += [_NARROWED] * reader.narrows + [_NO_JUDGE] * (trained is None)
            for question in questions:
                found = await asyncio.to_thread(reader.read, question.text)
                findings.append(_finding(question, found, judged=trained is not None))
    except TimeoutError:
        warnings.append(_LATE)
    finally:
        ended = True  # a thread cannot be cancelled, so the reader stops itself at its next batch
    late = ["The deadline came before this was read."]
    return findings + [Finding(item, "insufficient", missing=late) for item in questions[len(findings) :]], warnings


async def _loaded(load: Callable[[Path], T | None], home: Path, warnings: list[str]) -> T | None:
    try:
        return await asyncio.to_thread(load, home / "models")
    except ToolError as error:
        warnings.append(str(error))
        return None


def _finding(question: Question, found: Extract, *, judged: bool) -> Finding:
    if found.quote is None:
        missing = (
            f'The reader found no sentence that answers "{question.text}"'
            if judged
            else f'No answer to "{question.text}" was confirmed, though the documents may give one in other words'
        )
        if found.closest and not found.notes:
            place = found.closest.place  # the closest sentence is often beside the one that answers
            closest = _plain(place.text if len(place.text) <= _MOST_SHOWN else found.closest.text)
            missing += f". The closest passage is in {place.source}: {textwrap.shorten(closest, _MOST_SHOWN)}"
        return Finding(question, "insufficient", quotes=found.notes, missing=[missing])
    gaps = [_plain(note.text) for note in found.notes]
    if _TWO_PARTS.search(question.text):
        gaps.append("One sentence may not answer every part of the question.")
    finding = Finding(
        question, "answered", _plain(found.quote.text), [found.quote], gaps + [_UNCONFIRMED] * (not judged)
    )
    return replace(finding, status="partial") if finding.missing else finding


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())
