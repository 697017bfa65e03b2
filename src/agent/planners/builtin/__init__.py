"""The planner that needs no model: a small semantic parser that answers what it fully understands, and nothing else.

A question is tokenised (`tokens`), linked to columns, values and operators (`linking`), parsed into a typed query
(`parsing`) and compiled (`sql`). `reader` runs those stages on one table, and `tables` chooses among the tables.
The words that they know are data, under words/.
"""

import logging
from itertools import zip_longest

from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.contract.wording import image_encoding, likely_type, stated_type
from analyst.agent.plan import IMAGE_TYPES, Output, OutputType, Plan, Step
from analyst.agent.planners.builtin.pairing import fits, pair
from analyst.agent.planners.builtin.query import Reading
from analyst.agent.planners.builtin.reader import Declined
from analyst.agent.planners.builtin.suggestions import reworded, stock_questions
from analyst.agent.planners.builtin.tables import Reader
from analyst.tools.catalog import Catalog

_MOST_QUESTIONS = 100
_MOST_SUGGESTIONS = 3
_MOST_ADVISED = 10
"""How many declined questions of one request get suggestions, which take several readings each."""


def plan(contract: Contract, catalog: Catalog) -> Plan:
    """One output for each slot of the contract, or for each question if it has none. A declined one has a reason."""
    questions = contract.questions or ([] if contract.slots else [contract.context])
    keyed = contract.shape == "object" and len(set(questions)) == len(questions)
    names = questions if keyed else [f"q{number}" for number in range(1, len(questions) + 1)]
    slots = contract.slots or [
        Slot(name="answer" if len(questions) == 1 else name, type=image_encoding(question), question=question)
        for name, question in zip(names, questions, strict=True)
    ]
    shape = contract.shape or ("value" if len(slots) == 1 else "array")
    if max(len(slots), len(questions)) > _MOST_QUESTIONS:
        reason = f"Without a model, at most {_MOST_QUESTIONS} questions are answered at once."
        return Plan(shape=shape, steps=[], outputs=[_declined(slot, reason, []) for slot in slots])
    request = "\n".join([contract.context, *questions, *(f"{slot.name} {slot.question}" for slot in slots)])
    reader = Reader(catalog, contract.context if contract.questions or contract.slots else "", request)
    steps: list[Step] = []
    outputs: list[Output] = []
    for number, (slot, answer) in enumerate(zip(slots, _answers(reader, slots, questions), strict=True), 1):
        if isinstance(answer, Declined):
            advised = len(outputs) - len(steps) < _MOST_ADVISED
            outputs.append(_declined(slot, str(answer), _suggestions(reader, answer) if advised else []))
            continue
        step_id = f"answer_{number}"
        while catalog.table(step_id):
            step_id += "_"
        steps.append(
            Step(
                id=step_id,
                specialist="chart" if answer.chart else "sql",
                program=answer.program,
                reading=answer.sentence,
                chart=answer.chart,
            )
        )
        typed = slot.type if slot.type and (not answer.chart or slot.type in IMAGE_TYPES) else answer.type
        outputs.append(Output(name=slot.name, type=typed, step=step_id))
    return Plan(shape=shape, steps=steps, outputs=outputs, assumptions=reader.assumptions)


def suggest(catalog: Catalog, limit: int = 4) -> list[str]:
    """Questions worth asking of the data, each of which this planner answers. The best connected tables come first."""
    reader = Reader(catalog)
    defined = {name for name, metrics in reader.schemas.metrics.items() if metrics}
    tables = sorted(
        reader.whole_tables(), key=lambda table: (table.name not in defined, -len(table.links), -table.rows)
    )
    schemas = [reader.schemas.of(table) for table in tables[:limit] if table.rows]
    each = [reader.answerable(stock_questions(schema), schema, limit) for schema in schemas]
    return [question for turn in zip_longest(*each) for question in turn if question][:limit]


def _answers(reader: Reader, slots: list[Slot], questions: list[str]) -> list[Reading | Declined]:
    """For each slot, its reading or the reason that it has none."""
    loose = [slot for slot in slots if not slot.question]
    free = [question for question in questions if question not in {slot.question for slot in slots}] if loose else []
    tried = [_read(reader, question, image_encoding(question)) for question in free]
    pairs = pair(loose, free, [answer if isinstance(answer, Reading) else None for answer in tried])
    paired = {loose[key].name: number for key, number in pairs.items()}
    # A question that is left over, or was not understood, may be about any key that has none.
    settled = len(pairs) == len(free) and all(isinstance(answer, Reading) for answer in tried)
    # One that no key stands for, and that is no question by itself, may be an instruction for the others.
    asides = [
        question
        for number, question in enumerate(free)
        if number not in pairs.values() and isinstance(tried[number], Declined) and len(free) > len(loose)
    ]
    answers: list[Reading | Declined] = []
    for slot in slots:
        if slot.question or slot.name in paired:
            answers.append(_read(reader, "\n".join([slot.question or free[paired[slot.name]], *asides]), slot.type))
        elif settled:
            answers.append(_read_key(reader, slot))
        else:
            unread = [answer for answer in tried if isinstance(answer, Declined) and len(free) == 1]
            cause = f"It is not clear which question the key {slot.name} stands for; name the key after its question."
            answers.append(unread[0] if unread else Declined(cause))
    return answers


def _read_key(reader: Reader, slot: Slot) -> Reading | Declined:
    """A key with no question is read from its hint, if that says more than a type, and else from its name."""
    hint = slot.hint if slot.hint.strip(" .") and not (stated_type(slot.hint) and len(slot.hint.split()) == 1) else ""
    described = _read(reader, hint, slot.type) if hint else None
    return described if isinstance(described, Reading) else _read(reader, f"{slot.name}\n{hint}", slot.type)


def _read(reader: Reader, question: str, wanted: OutputType | None) -> Reading | Declined:
    try:
        reading = reader.read(question, wanted)
    except Declined as refusal:
        refusal.question = question
        return refusal
    except Exception:
        # This planner is the last resort, so a fault in one reading must not cost the run its other answers.
        logging.getLogger(__name__).exception("The builtin planner failed on a question")
        return Declined("The builtin planner failed on this question.")
    if fits(wanted, reading.type):
        return reading
    return Declined(f"The answer would be {reading.type} where {wanted} is wanted: {reading.sentence}")


def _suggestions(reader: Reader, refusal: Declined) -> list[str]:
    if not refusal.schema:
        return []
    question = " ".join(refusal.question.split())
    try:
        near = [*reworded(question, refusal.unknown, refusal.schema), *stock_questions(refusal.schema, question)]
        return reader.answerable(near, refusal.schema, _MOST_SUGGESTIONS)
    except Exception:
        logging.getLogger(__name__).exception("The builtin planner failed on a suggestion")
        return []


def _declined(slot: Slot, reason: str, suggestions: list[str]) -> Output:
    kind = slot.type or likely_type(slot.question or slot.name)
    return Output(name=slot.name, type=kind, reason=reason, suggestions=suggestions)
