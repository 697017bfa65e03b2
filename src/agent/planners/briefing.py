"""What the model is told about a run, and the call that tells it."""

import json
import re
from typing import Any, get_args

from pydantic import BaseModel

from analyst.agent.contract.terms import Slot
from analyst.agent.model import NoVision
from analyst.agent.plan import IMAGE_TYPES
from analyst.agent.planners.wire import Offer
from analyst.agent.prompts import render
from analyst.agent.run import Run
from analyst.tools.catalog import Catalog, Document, Problem
from analyst.tools.profile import describe
from analyst.tools.results import ImageFormat
from analyst.tools.tokens import count_tokens
from analyst.tools.web import find_urls

MOST_PICTURES = 20
_MOST_DOCUMENTS_LISTED = 30
_ENGLISH = re.compile(r"\b(?:the|what|which|how)\b", re.I)
_PICTURE_WORDS = re.compile(
    r"plot|chart|gra(?:ph|f)|draw|visual|diagram|figure|image|picture|histogram|scatter|heat ?map|illustrat|display"
    r"|\b(?:show|pie|bars?|png|jpe?g|webp|base.?64|uri)\b",
    re.I,
)


def offer_for(run: Run) -> Offer:
    catalog = run.catalog
    lake = any(table.path is None for table in catalog.tables)
    return Offer(
        python=run.services.workers.sandbox_problem() is None,
        charts=_may_want_a_chart(run),
        web=not run.offline and bool(find_urls(run.job.question)) and not lake,
        documents=bool(catalog.documents),
        pictures=bool(catalog.pictures) and run.settings.send_values,
        files=run.contract.shape == "files",
        lake=lake,
        spark=lake and bool(run.settings.spark_url),
    )


def describe_data(catalog: Catalog, question: str, *, budget: int, values: bool) -> str:
    """The data as the planner sees it: table profiles, small documents whole, and the names of the rest."""
    parts = [describe(catalog, question, budget=budget, values=values)]
    room, listed = budget, []
    for document in sorted(catalog.documents, key=_length):
        fits = values and "://" not in document.source and _length(document) <= room * 6
        text = document.path.read_text(encoding="utf-8") if fits else ""
        if fits and (cost := count_tokens(text)) <= room:
            room -= cost
            parts.append(f"document {document.source}, whole:\n{text.strip()}")
        else:
            listed.append(f"document {document.source}: {_length(document):,} characters, not shown")
    parts += listed[:_MOST_DOCUMENTS_LISTED]
    if len(listed) > _MOST_DOCUMENTS_LISTED:
        parts.append(f"and {len(listed) - _MOST_DOCUMENTS_LISTED} more documents")
    for picture in catalog.pictures[:MOST_PICTURES]:
        place = f"{picture.source}, page {picture.page}" if picture.page else picture.source
        parts.append(f"image {place}: {'attached' if values else 'withheld'}")
    return "\n".join(part for part in parts if part)


def describe_slots(slots: list[Slot]) -> str:
    """Only what the request's own text does not already show."""
    return "; ".join(
        slot.name + (f" fits {json.dumps(slot.json_schema)}" if slot.json_schema else "") for slot in slots
    )


async def ask(run: Run, task: str, form: type[BaseModel], *, purpose: str, pictures: bool) -> Any:
    """One call with the planner's instructions. Pictures that the model cannot see become problems of the run."""
    assert run.model is not None
    offer = offer_for(run)
    shown = run.catalog.pictures[:MOST_PICTURES] if pictures and offer.pictures else []
    if len(run.catalog.pictures) > len(shown) > 0:
        run.warn(f"The model saw only the first {len(shown)} of {len(run.catalog.pictures)} images and scanned pages.")
    system = render("planner", offer=offer, whole_plan=purpose == "plan")
    try:
        return await run.model.ask(system, task, form, purpose=purpose, pictures=shown, repair=purpose == "repair")
    except NoVision as error:
        sources = dict.fromkeys(picture.source for picture in run.catalog.pictures)
        run.catalog.problems += [Problem(source=source, cause=f"not read: {error}") for source in sources]
        run.catalog.pictures = []
        raise


def _may_want_a_chart(run: Run) -> bool:
    """Charts are a third of the prompt. They are left out only of an English request with no word for a picture."""
    slots, question = run.contract.slots, run.job.question
    if any(slot.type in IMAGE_TYPES or (slot.file and slot.file.format in get_args(ImageFormat)) for slot in slots):
        return True
    if run.contract.shape == "files":
        return not slots
    return not _ENGLISH.search(question) or bool(_PICTURE_WORDS.search(question))


def _length(document: Document) -> int:
    return sum(len(passage.text) for passage in document.passages)
