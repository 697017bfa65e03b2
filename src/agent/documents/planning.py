"""Plan, with no model, a job that is plainly questions or claims over documents."""

import re

from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.documents.fields import asks_for_evidence
from analyst.agent.documents.questions import Question, as_program, evidence, question_list, questions_in
from analyst.agent.plan import IMAGE_TYPES, Output, Plan, Step
from analyst.tools.catalog import Catalog, Table

_COMPUTING = re.compile(
    r"(?:^|[.?!] |\b(?:and|please|you) )(?:plot|chart|graph|draw|scrape|crawl|compute|calculate|tally)\b|"
    r"\b(?:(?:bar|line|pie|scatter) ?(?:chart|plot|graph)|histogram|correlation|regression|sum of|"
    r"count (?:the|how|all)|word count|most (?:common|frequent)|how many (?:\w+ )?(?:words|lines|times|characters))\b",
    re.I,
)
_WORKS_THROUGH = re.compile(
    r"\b(?:answer|check|verify|classify|judge|assess|evaluate|respond|each|every|all)\b[^\n]{0,80}"
    r"(?:question|claim|statement|assertion|quer[yi])|(?:question|claim)s\b[^\n]{0,80}\banswer",
    re.I,
)


def plan_documents(question: str, contract: Contract, catalog: Catalog, *, anyway: bool = False) -> Plan | None:
    """None when the job is, or may be, of another kind. `anyway` plans whatever tables stand beside the documents."""
    listed = question_list(catalog)
    sources = {document.source for document in evidence(catalog, listed)}
    if listed and not (_WORKS_THROUGH.search(question) or listed.source in question):
        listed = None
    if not sources or any(map(_is_image, contract.slots)):
        return None
    if listed and contract.shape != "files" and questions_in(question):
        listed = None  # the request asks its own questions, perhaps about that list
    written = questions_in(question) if contract.shape == "files" or not contract.questions else []
    claims = [item for item in questions_in(question) if item.is_claim]
    asked = written or claims or [Question(number, text) for number, text in enumerate(contract.questions, 1)]
    if not (listed or asked or (contract.slots and contract.shape != "files")):
        return None

    # Beside a list of questions, a table inside one of the documents is only part of that document.
    data = [table for table in catalog.tables if not (listed and table.source in {*sources, listed.source})]
    if not anyway and (data or catalog.pictures):
        return None
    if not listed and any(_COMPUTING.search(item.text) for item in asked):
        return None

    if listed:
        program = listed.name if isinstance(listed, Table) else listed.source
    else:
        program = asked[0].text if len(asked) == 1 and not written else as_program(asked) if asked else ""
    step = Step(
        id="read_documents",
        specialist="documents",
        program=program,
        reading=f"Answered from the documents alone{f', for each item of {listed.source}' if listed else ''}.",
    )
    slots = contract.slots or [Slot(name="answer")]
    nested = listed or asks_for_evidence(question) or (len(asked) > 1 and not contract.slots)
    outputs = [
        Output(name=slot.name, type=slot.type or ("json" if nested else "string"), step=step.id) for slot in slots
    ]
    return Plan(shape=contract.shape if contract.shape and contract.slots else "value", steps=[step], outputs=outputs)


def _is_image(slot: Slot) -> bool:
    return slot.type in IMAGE_TYPES or (slot.file is not None and slot.file.format in ("png", "jpeg", "webp"))
