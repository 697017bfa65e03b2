"""Read the contract from a request's own words, so that the shape is known even if no planner ever answers."""

import re
from collections.abc import Sequence
from typing import Any

from agent.contract.files import file_slots
from agent.contract.lists import ListBlock, asks, find_lists, inline_keys, key_list, question_lists
from agent.contract.schema import schema_slots
from agent.contract.templates import find_template, template_slot
from agent.contract.terms import Contract, Slot
from agent.contract.wording import forbids_network, image_encoding, with_image_terms
from agent.plan import Shape

_FORM = r"(?:\bjson|\b(?:return|respond with|reply with|answers? (?:as|in|with)) an?(?: single)?)"
_WANTS_ARRAY = re.compile(rf"{_FORM} (?:array|list)\b", re.I)
_WANTS_OBJECT = re.compile(rf"{_FORM} (?:object|dict)", re.I)
_OTHER_FORM = re.compile(r"\b(?:format|plain text|markdown|sentences?|paragraphs?|prose|per line|csv text)\b", re.I)
# A stop after a title, an initial or a common abbreviation ends no sentence, and nor does a wrapped line.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|Mt|No|no|vs|Co)\.)(?<!\b(?:Mrs|Inc|Ltd|avg|e\.g|i\.e)\.)(?<=[.!])\s+(?![a-z\d])"
    r"|(?<=\?)\s+|(?<=\.)\s*\n\s*|(?<![\w,])\n+|\n{2,}|\n(?![a-z])"
)
_PIPE_OR_FENCE = re.compile(r"\s*(?:\|.*\||```.*)\s*")


def read_contract(request: str, inputs: Sequence[str] = (), json_schema: dict[str, Any] | None = None) -> Contract:
    """`inputs` are the attachments' names, which are never files to write.

    >>> contract = read_contract("Respond with a JSON array.\\n1. How many rows?\\n2. Which is largest?")
    >>> contract.shape, contract.questions
    ('array', ['How many rows?', 'Which is largest?'])
    """
    files = file_slots(request, list(inputs))
    contract = Contract(shape="files", slots=files, context=request) if files else _read_answers(request)
    if json_schema is not None:
        contract = _under_schema(contract, json_schema)
    slots = {slot.name: with_image_terms(slot, request) for slot in contract.slots}
    return contract.model_copy(update={"slots": list(slots.values()), "offline": forbids_network(request)})


def _read_answers(request: str) -> Contract:
    template = find_template(request)
    lines = (request[: template.start] + request[template.end :] if template else request).splitlines()
    form = template.value if template else None
    blocks = find_lists(lines)
    slots = [template_slot(*entry) for entry in form.items()] if isinstance(form, dict) else []
    if listed := key_list(blocks):
        blocks.remove(listed[0])
        lines = _without(lines, [listed[0]])
        slots = listed[1] if len(listed[1]) >= len(slots) else slots
    slots = slots or _take_inline_keys(lines)
    shape = _stated_shape(request, form)

    asked = question_lists(blocks, wants_array=shape == "array")
    questions = [item for block in asked for item in block.items] or [slot.question for slot in slots if slot.question]
    context = "\n".join(line for line in _without(lines, asked) if not _PIPE_OR_FENCE.fullmatch(line))
    if not questions:
        questions, context = _loose_questions(context, keyed=bool(slots))
    contract = Contract(shape=shape, questions=questions, context=re.sub(r"\n{3,}", "\n\n", context).strip())

    if slots and shape == "array" and re.search(r"(?:array|list) of (?:json )?objects", request, re.I):
        rows = Slot(name="answer", type="json", hint=f"objects with {', '.join(slot.name for slot in slots)}")
        return contract.model_copy(update={"shape": "value", "slots": [rows]})
    if slots:
        if len(slots) == len(questions) == 1:
            slots[0].question = questions[0]
        return contract.model_copy(update={"shape": "object", "slots": slots})
    if isinstance(form, list) and len(questions) < 2 and isinstance(form[0], dict | list):
        return contract.model_copy(update={"shape": "value", "slots": [template_slot("answer", form)]})
    if shape is None and asked and len(questions) > 1 and not _OTHER_FORM.search(context):
        shape = "array"
    if shape == "array" and (asked or len(questions) > 1):
        return contract.model_copy(update={"shape": "array", "slots": _positions(questions)})
    return contract


def _stated_shape(request: str, form: object) -> Shape | None:
    array, keyed = _WANTS_ARRAY.search(request), _WANTS_OBJECT.search(request)
    if isinstance(form, list) or (array and (not keyed or array.start() < keyed.start())):
        return "array"
    return "object" if keyed else None


def _positions(questions: list[str]) -> list[Slot]:
    return [
        Slot(name=f"q{number}", type=image_encoding(question), question=question)
        for number, question in enumerate(questions, 1)
    ]


def _take_inline_keys(lines: list[str]) -> list[Slot]:
    for number, line in enumerate(lines):
        if found := inline_keys(line):
            slots, (start, end) = found
            lines[number] = line[:start].rstrip() + line[end:]
            return slots
    return []


def _loose_questions(text: str, *, keyed: bool) -> tuple[list[str], str]:
    """Questions outside any list: the sentences that ask for something, else the whole request as one."""
    sentences = [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    questions = [sentence for sentence in sentences if asks(sentence)]
    if questions:
        return questions, "\n".join(sentence for sentence in sentences if not asks(sentence))
    return ([], text) if keyed else ([text.strip()], "")


def _without(lines: list[str], blocks: list[ListBlock]) -> list[str]:
    taken = {number for block in blocks for number in block.lines}
    return ["" if number in taken else line for number, line in enumerate(lines)]


def _under_schema(contract: Contract, json_schema: dict[str, Any]) -> Contract:
    """The caller's schema decides shape and types. The request still says what each slot is about."""
    shape, slots = schema_slots(json_schema, len(contract.questions))
    worded = {slot.name: slot for slot in contract.slots}
    for slot in slots:
        if same := worded.get(slot.name):
            slot.question, slot.hint = same.question, f"{slot.hint} {same.hint}".strip()
            if slot.type in (None, "string"):
                slot.type = image_encoding(slot.hint) or slot.type
    if len(slots) == len(contract.questions) and (shape != "object" or len(slots) == 1):
        for slot, question in zip(slots, contract.questions, strict=True):
            slot.question = question
    return contract.model_copy(update={"shape": shape, "slots": slots, "json_schema": json_schema})
