"""Plan, with no model, a job that is plainly questions or claims over documents."""

import re

from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.documents.assignment import question_for_each
from analyst.agent.documents.fields import asks_for_evidence
from analyst.agent.documents.questions import Question, as_program, evidence, question_list, questions_in
from analyst.agent.plan import IMAGE_TYPES, Output, Plan, Step
from analyst.tools.catalog import Catalog, Table
from analyst.tools.passages.collection import Collection
from analyst.tools.passages.words import stems

_STEP = "read_documents"
_READING = "Answered from the documents alone"

_COMPUTING = re.compile(
    r"(?:^|[.?!] |\b(?:and|please|you) )(?:plot|chart|graph|draw|scrape|crawl|compute|calculate|tally)\b|"
    r"\b(?:(?:bar|line|pie|scatter) ?(?:chart|plot|graph)|histogram|correlation|regression|sum of|"
    r"count (?:the|how|all)|word count|most (?:common|frequent)|how many (?:\w+ )?(?:words|lines|times|characters))\b",
    re.I,
)
_STATISTIC = re.compile(
    r"\b(?:total|sum|count|average|mean|median|share|ratio|trend|growth|rank|distribution|variance|deviation|"
    r"percentile|rows)\b",
    re.I,
)
_EXTREME = re.compile(r"\b(?:top|most|least|fewest|highest|lowest|largest|smallest|biggest|best|worst)\b", re.I)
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
        id=_STEP,
        specialist="documents",
        program=program,
        reading=f"{_READING}{f', for each item of {listed.source}' if listed else ''}.",
    )
    nested = listed or asks_for_evidence(question)
    apart = len(asked) > 1 and not (nested or contract.slots)
    slots = contract.slots or [
        Slot(name=f"q{at + 1}" if apart else "answer") for at in range(len(asked) if apart else 1)
    ]
    outputs = [
        Output(name=slot.name, type=slot.type or ("json" if nested else "string"), step=step.id) for slot in slots
    ]
    shape = (contract.slots and contract.shape) or ("array" if len(slots) > 1 else "value")
    return Plan(shape=shape, steps=[step], outputs=outputs)


def fill_from_documents(plan: Plan, question: str, contract: Contract, catalog: Catalog) -> Plan:
    """The builtin planner's plan, with the questions that it declined sent to the documents. Blocks.

    A question that is for a table stays declined. So do all where the only documents are fetched pages beside tables,
    because a page's prose is no stand-in for a figure that its tables would have to give.
    """
    documents = evidence(catalog, None)
    if not documents or all(output.step for output in plan.outputs):
        return plan
    if catalog.tables and all("://" in document.source for document in documents):
        return plan
    whole = None if plan.steps else plan_documents(question, contract, catalog, anyway=True)
    if contract.shape == "files":
        return whole or plan

    written = [Question(number, text) for number, text in enumerate(contract.questions or [question], 1)]
    slots = contract.slots or [
        Slot(name=output.name, question=item.text) for output, item in zip(plan.outputs, written, strict=False)
    ]
    if len(slots) != len(plan.outputs):
        return whole or plan
    collection = Collection(documents)
    outputs, asked = list(plan.outputs), list[Question]()
    for at, (slot, item) in enumerate(zip(slots, question_for_each(written, slots), strict=True)):
        if not (outputs[at].step or _is_image(slot) or _is_for_tables(item.text, catalog, collection)):
            outputs[at] = Output(name=outputs[at].name, type=slot.type or "string", step=_STEP)
            asked.append(Question(at + 1, item.text))
    if not asked:
        return plan
    if whole and len(asked) == len(outputs):
        return whole
    step = Step(id=_STEP, specialist="documents", program=as_program(asked), reading=f"{_READING}.")
    return plan.model_copy(update={"steps": [*plan.steps, step], "outputs": outputs})


def _is_for_tables(question: str, catalog: Catalog, collection: Collection) -> bool:
    """Whether it asks for a computation, or names more of a data file than of any passage."""
    asked = set(stems(question))

    def named(table: Table) -> set[str]:
        cells = [cell for column in table.columns for cell in [*column.matches, *dict(column.values)] if len(cell) < 40]
        return asked.intersection(stems(" ".join([table.name, *(column.name for column in table.columns), *cells])))

    in_data = {term for table in catalog.tables if table.source not in collection.by_source for term in named(table)}
    in_prose = max((len(asked & set(stems(place.text))) for place in collection.search(question, 5)), default=0)
    if _COMPUTING.search(question) or (len(in_data) > in_prose and 3 * len(in_data) >= len(asked)):
        return True
    if any(map(named, catalog.tables)):
        return bool(_STATISTIC.search(question) or _EXTREME.search(question))
    return bool(catalog.tables and _STATISTIC.search(question)) and 2 * in_prose <= len(asked)


def _is_image(slot: Slot) -> bool:
    return slot.type in IMAGE_TYPES or (slot.file is not None and slot.file.format in ("png", "jpeg", "webp"))
