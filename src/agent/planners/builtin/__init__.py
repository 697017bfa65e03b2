"""The planner that needs no model: a small semantic parser that answers what it fully understands, and nothing else.

A question is tokenised (`tokens`), linked to columns, cells and operators (`linking`), parsed into a typed query
(`parsing`) and compiled (`sql`). `reader` runs those stages; the words that they know are data, under words/.
"""

import logging

from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.contract.wording import image_encoding, likely_type, stated_type
from analyst.agent.plan import IMAGE_TYPES, Output, OutputType, Plan, Step
from analyst.agent.planners.builtin.pairing import fits, pair
from analyst.agent.planners.builtin.query import Reading
from analyst.agent.planners.builtin.reader import Declined, Reader
from analyst.agent.planners.builtin.schema import Schema
from analyst.tools.catalog import Catalog

_MOST_QUESTIONS = 100
_MODEL = "For other questions, configure a model: set OPENAI_API_KEY, or OPENAI_BASE_URL for a local one."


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
    if not catalog.tables or max(len(slots), len(questions)) > _MOST_QUESTIONS:
        limit = (
            f"at most {_MOST_QUESTIONS} questions at once"
            if catalog.tables
            else "questions about tables, and there is none"
        )
        reason = f"The builtin planner answers {limit}. {_MODEL}"
        return Plan(shape=shape, steps=[], outputs=[_declined(slot, reason) for slot in slots])
    request = "\n".join([contract.context, *questions, *(f"{slot.name} {slot.question}" for slot in slots)])
    reader = Reader(catalog.tables, contract.context if contract.questions or contract.slots else "", request)
    steps, outputs = [], []
    for number, (slot, answer) in enumerate(zip(slots, _answers(reader, slots, questions), strict=True), 1):
        if isinstance(answer, str):
            outputs.append(_declined(slot, answer))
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


def _answers(reader: Reader, slots: list[Slot], questions: list[str]) -> list[Reading | str]:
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
        if number not in pairs.values() and isinstance(tried[number], str) and len(free) > len(loose)
    ]
    answers: list[Reading | str] = []
    for slot in slots:
        if slot.question or slot.name in paired:
            answers.append(_read(reader, "\n".join([slot.question or free[paired[slot.name]], *asides]), slot.type))
        elif settled:
            answers.append(_read_key(reader, slot))
        else:
            unread = [answer for number, answer in enumerate(tried) if isinstance(answer, str) and len(free) == 1]
            answers.append(
                unread[0]
                if unread
                else f"The builtin planner could not tell which question the key {slot.name} stands for. "
                f"Name the key after its question. {_MODEL}"
            )
    return answers


def _read_key(reader: Reader, slot: Slot) -> Reading | str:
    """A key with no question is read from its hint, if that says more than a type, and else from its name."""
    hint = slot.hint if slot.hint.strip(" .") and not (stated_type(slot.hint) and len(slot.hint.split()) == 1) else ""
    described = _read(reader, hint, slot.type) if hint else ""
    return described if isinstance(described, Reading) else _read(reader, f"{slot.name}\n{hint}", slot.type)


def _read(reader: Reader, question: str, wanted: OutputType | None) -> Reading | str:
    try:
        reading = reader.read(question, wanted)
    except Declined as refusal:
        return (
            f"The builtin planner declined, because {refusal}. It would understand {_example(refusal.schema)}. {_MODEL}"
        )
    except Exception:
        # This planner is the last resort, so a fault in one reading must not cost the run its other answers.
        logging.getLogger(__name__).exception("The builtin planner failed on a question")
        return f"The builtin planner could not read this question. {_MODEL}"
    if fits(wanted, reading.type):
        return reading
    return (
        f"The builtin planner declined, because its reading gives {reading.type} where {wanted} is wanted: "
        f"{reading.sentence} {_MODEL}"
    )


def _example(schema: Schema | None) -> str:
    columns = schema.columns if schema else []
    measure = next((field.text for field in columns if field.is_measure), None)
    label = next(
        (field.text for field in columns if field.kind == "text" and not field.unique and not field.truth), None
    )
    if measure and label:
        return f'"Which {label} has the highest average {measure}?"'
    return (
        f'"What is the average {measure}?"'
        if measure
        else f'"What is the most common {label}?"'
        if label
        else '"How many rows are there?"'
    )


def _declined(slot: Slot, reason: str) -> Output:
    return Output(name=slot.name, type=slot.type or likely_type(slot.question or slot.name), reason=reason)
