"""What the model is told about a run, and the call that tells it."""

import asyncio
import json
import re
from functools import partial
from typing import Any

from analyst.agent.context import Context
from analyst.agent.contract.terms import Slot
from analyst.agent.limits import may_look
from analyst.agent.planners.showing import show_outcomes, show_turns
from analyst.agent.planners.wire import PromptScope, lone_step, plan_form, step_form
from analyst.agent.prompts import render
from analyst.agent.specialists import NAMES, specialist
from analyst.agent.state import State
from analyst.tools.catalog import Catalog, Document
from analyst.tools.profile import describe
from analyst.tools.tokens import count_tokens

MOST_PICTURES = 20
_MAY_WANT_A_REPORT = re.compile(
    r"\b(?:(?:an?|the) (?:[\w-]+ ){0,3}report|report on|pager|dashboard"
    r"|html?|pdf|xlsx|excel|workbook|ipynb|notebook)\b",
    re.I,
)
_MOST_DOCUMENTS_LISTED = 30
_LEAST_DOCUMENT_TOKENS = 150


def describe_data(catalog: Catalog, question: str, *, budget: int, values: bool) -> str:
    """Table profiles, small documents whole, and of longer ones the outline and the sections that bear."""
    parts = [describe(catalog, question, budget=budget, values=values)]
    # A page's prose is seldom what is asked about, and a look can have it.
    shown = sorted((each for each in catalog.documents if values and "://" not in each.source), key=_length)
    listed, room = [each for each in catalog.documents if not (values and "://" not in each.source)], budget
    for place, document in enumerate(shown):
        from analyst.tools.passages.sight import describe_document

        share = max(
            room // (len(shown) - place), min(room, _length(document) // 3) if _length(document) < 4 * room else 0
        )
        if share < min(_LEAST_DOCUMENT_TOKENS, _length(document) // 3):
            listed.append(document)
        else:
            parts.append(f"document {document.source}:\n{describe_document(document, question, budget=share)}")
            room -= count_tokens(parts[-1])
    parts += [
        f"document {each.source}: {_length(each):,} characters, not shown" for each in listed[:_MOST_DOCUMENTS_LISTED]
    ]
    if len(listed) > _MOST_DOCUMENTS_LISTED:
        parts.append(f"and {len(listed) - _MOST_DOCUMENTS_LISTED} more documents")
    for picture in catalog.pictures[:MOST_PICTURES]:
        where = f"{picture.source}, page {picture.page}" if picture.page else picture.source
        parts.append(f"image {where}: {'attached' if values else 'withheld'}")
    return "\n".join(part for part in parts if part)


def describe_slots(slots: list[Slot]) -> str:
    """Only what the request's own text does not already show."""
    return "; ".join(
        slot.name + (f" fits {json.dumps(slot.json_schema)}" if slot.json_schema else "") for slot in slots
    )


async def describe_situation(state: State, context: Context, catalog: Catalog, about: str = "") -> str:
    """What every call is told: the earlier turns, the request, the data and the looks. `about` ranks the data too."""
    settings = context.settings

    def situation() -> str:
        words = "\n".join([*(turn.question for turn in state.turns[-1:]), state.question, about]).strip()
        looks, seen = [], []
        for draft in state.drafts:
            new = [each for each in draft.outcomes.values() if each.step not in seen]
            if not draft.plan.outputs:
                looks.append(show_outcomes(new, state, context, settings.profile_tokens))
                seen += [each.step for each in new]
        return render(
            "situation",
            earlier=show_turns(state, context),
            request=state.question,
            notes=state.job.notes,
            data=describe_data(catalog, words, budget=settings.profile_tokens, values=settings.send_values),
            looks="\n".join(filter(None, looks)),
        )

    return await asyncio.to_thread(situation)


def instructions(state: State, context: Context, *, whole_plan: bool) -> tuple[str, PromptScope]:
    guides = {name: guide for name in NAMES if (guide := specialist(name).guide(state, context))}
    if not whole_plan:
        guides = {name: guide for name, guide in guides.items() if name != "look" and not specialist(name).late}
    lake = any(table.origin == "lake" for table in state.catalog.tables)
    looks = whole_plan and context.settings.send_values and may_look(state, context)
    offer = PromptScope(
        specialists=tuple(guides),
        files=state.contract.shape == "files",
        lake=lake,
        spark=lake and bool(context.settings.spark_url),
        looks=looks,
        rereads=whole_plan and bool(state.drafts and state.attachments),
        reports=whole_plan and bool(_MAY_WANT_A_REPORT.search(state.question)),
    )
    plain = {name: " ".join(guide.split()) for name, guide in guides.items()}
    return render("planner", offer=offer, guides=plain, whole_plan=whole_plan), offer


async def ask(state: State, context: Context, task: str, *, purpose: str, pictures: bool, step_id: str = "") -> Any:
    """One call with the planner's instructions: for a plan, a review, or one step."""
    model, whole_plan = context.model(state), purpose in ("plan", "review")
    assert model is not None
    system, offer = instructions(state, context, whole_plan=whole_plan)
    shown = state.catalog.pictures[:MOST_PICTURES] if pictures and context.settings.send_values else []
    form = plan_form(offer) if whole_plan else step_form(offer.specialists)
    unwrap = None if whole_plan else partial(lone_step, step_id)
    return await model.ask(
        system, task, form, purpose=purpose, pictures=shown, repair=purpose == "repair", unwrap=unwrap
    )


def _length(document: Document) -> int:
    return sum(len(passage.text) for passage in document.passages)
