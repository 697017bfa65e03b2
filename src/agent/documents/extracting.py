"""Answer with the embedded reader, for when there is no model."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

from analyst.agent.documents.findings import Finding
from analyst.agent.documents.questions import Question
from analyst.agent.job import Deadline
from analyst.tools.errors import ToolError
from analyst.tools.passages import embeddings
from analyst.tools.passages.collection import Collection
from analyst.tools.passages.quotes import Quote
from analyst.tools.passages.reader import Reader

_TIME_TO_ASSEMBLE = 0.5
_MARKUP = re.compile(r"^[-*•>] |\*\*")
_TWO_PARTS = re.compile(r"\band (?:what|which|who|whom|when|where|why|how)\b.*", re.I)


async def extract(
    questions: list[Question], collection: Collection, home: Path, deadline: Deadline
) -> tuple[list[Finding], list[str]]:
    """A finding for each question, and warnings. One question is read at a time, so that cancelling stops it."""
    if any(question.is_claim for question in questions):
        raise ToolError("Classifying claims needs a model. Set OPENAI_API_KEY or OPENAI_BASE_URL, and run it again.")
    warnings = []
    try:
        embedder = await asyncio.to_thread(embeddings.load, home / "models")
    except ToolError as error:
        embedder = None
        warnings.append(str(error))
    reader = Reader(collection, embedder)
    findings = []
    for question in questions:
        if deadline.left > _TIME_TO_ASSEMBLE:
            findings.append(await asyncio.to_thread(_find, reader, question))
        else:
            findings.append(Finding(question, "insufficient", missing=["The deadline came before this was read."]))
            warnings.append("The deadline came before every question was read. Allow more time, or ask fewer.")
    return findings, list(dict.fromkeys(warnings))


def _find(reader: Reader, question: Question) -> Finding:
    found = reader.read(question.text)
    if found.quote is None:
        return Finding(question, "insufficient", quotes=found.related, missing=[found.missing])
    answered = Finding(question, "answered", _plain(found.quote), [found.quote])
    if found.related:
        missing = [_plain(quote) for quote in found.related]
        return replace(answered, status="partial", missing=missing)
    if _TWO_PARTS.search(question.text):
        return replace(answered, status="partial", missing=["One sentence may not answer every part of the question."])
    return answered


def _plain(quote: Quote) -> str:
    return " ".join(_MARKUP.sub("", quote.text).split())
