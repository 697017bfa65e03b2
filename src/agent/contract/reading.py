"""Read the contract from a request's own words, so that the shape is known even if no planner ever answers.

The reading is a guess, unless `certainty` finds the form stated beyond doubt.
"""

import re
from collections.abc import Sequence
from typing import Any

from analyst.agent.contract.certainty import files_are_certain, form_is_certain, speaks_of_form
from analyst.agent.contract.files import file_slots
from analyst.agent.contract.keys import find_keys
from analyst.agent.contract.lines import is_query
from analyst.agent.contract.lists import split_lines
from analyst.agent.contract.paths import wanted_paths
from analyst.agent.contract.prose import sentences, sentences_with
from analyst.agent.contract.questions import Asked, find_questions
from analyst.agent.contract.schema import schema_slots
from analyst.agent.contract.templates import Template, find_template, template_slot
from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.contract.wording import (
    describes_input,
    forbids_network,
    image_encoding,
    image_terms,
    stated_type,
    with_image_terms,
)
from analyst.agent.plan import Shape

MOST_ANSWERS = 1000
_LONGEST_ORDER = 2000

_FORM = re.compile(
    r"(?<![\w.])(?:json[ -]|(?:return|(?:respond|reply) with|answers? (?:as|in|with)) an? (?:single )?(?!list))"
    r"(?:(?P<array>array|list)|object|dict)",
    re.I,
)
_NEGATED = re.compile(r"\b(?:not|never|don't|no|than|instead of)(?: \w++){0,3} $", re.I)
_OF_OBJECTS = re.compile(r"\b(?:array|list) of (?:\w+ ){0,2}(?:objects|dict|records)", re.I)
# Keys that are those of each entry, or of an inner object, are not the answer's own.
_OF_A_PART = re.compile(
    r"\b(?:for (?:each|every)|(?:objects?|one|entry|line) per|each \w+ (?:is|has|must|should)|inside|nested)\b", re.I
)
_MAPPING = re.compile(
    r"\b(?:object|dict(?:ionary)?|json),? (?:(?:that|which) )?(?:mapping|maps|keyed by)\b"
    r"|\b(?:whose|where the|where each) keys? (?:are|is)\b(?!:)",
    re.I,
)
_AS_EXAMPLE = re.compile(r"\b(?:example|e\.g|like|such as|for instance)\b", re.I)
_GROUPED = re.compile(r"\b(?:per|each|every|by)\b", re.I)
_LABELLED = re.compile(r"`?([a-z]\w*)`?: (.+\?)", re.S)


def read_contract(request: str, inputs: Sequence[str] = (), json_schema: dict[str, Any] | None = None) -> Contract:
    """`inputs` are the attachments' names, which are never files to write. No text makes it raise.

    >>> contract = read_contract("Respond with a JSON array.\\n1. How many rows?\\n2. Which is largest?")
    >>> contract.shape, contract.questions
    ('array', ['How many rows?', 'Which is largest?'])
    """
    text = "\n".join(line.rstrip() for line in request.removeprefix("\ufeff").replace("\xa0", " ").splitlines())
    paths = wanted_paths(text, inputs)
    if paths is None:
        contract = _read_answers(text)
    else:
        binds = files_are_certain(text, paths, inputs)
        contract = Contract(shape="files", binds=binds, slots=file_slots(text, paths, inputs), context=request)
    if max(len(contract.slots), len(contract.questions)) > MOST_ANSWERS:
        contract = Contract(questions=[request])  # So long a list is pasted data.
    if json_schema is not None:
        contract = _under_schema(contract, json_schema)
    usual = image_terms(text)
    slots = {slot.name: with_image_terms(slot, usual) for slot in contract.slots}
    return contract.model_copy(update={"slots": list(slots.values()), "offline": forbids_network(text)})


def _read_answers(request: str) -> Contract:
    template = find_template(request)
    if template and isinstance(template.value, list) and re.search(r"\bkeys\b.*\s*$", template.intro, re.I):
        template = None  # It lists the keys.
    lines = split_lines(request[: template.start] + request[template.end :] if template else request)
    shape, order = _stated_form("\n".join(lines))
    slots, intro = (_template_slots(template), template.intro) if template else ([], "")
    if keys := find_keys(lines):
        lines = keys.rest
        # A template beside a key list is an example of it, unless it wraps the listed keys or has more.
        if not slots or {slot.name for slot in slots} <= {slot.name for slot in keys.slots}:
            slots, intro = keys.slots, keys.intro
    asked = find_questions(lines)
    if (in_keys := [slot.question for slot in slots if slot.question]) and not (
        asked.listed and any(map(is_query, asked.questions))
    ):
        asked = Asked(in_keys, [*asked.questions, *asked.notes], listed=False, certain=True)
    elif not (asked.questions or slots):
        asked = Asked([" ".join(asked.notes) or request.strip()], [], listed=False, certain=False)
    questions = asked.questions
    contract = Contract(shape=shape, questions=questions, context="\n".join(asked.notes))

    if whole := _one_structure(template, slots, shape, f"{order} {intro}", "\n".join(lines)):
        whole.question = questions[0] if len(questions) == 1 else ""
        return contract if len(questions) > 1 else contract.model_copy(update={"shape": "value", "slots": [whole]})
    if slots and (shape == "array" or (_OF_A_PART.search("".join(sentences(intro)[-1:])) and not in_keys)):
        return contract.model_copy(update={"shape": None})
    # A template that is not the source of the keys is a second statement of the form.
    sole = not template or bool(template.slots and not keys)
    contract.binds = bool(shape or slots) and sole and form_is_certain(request, asked, len(slots))
    if slots := slots or (_labelled_questions(questions) if shape == "object" else []):
        if len(slots) == len(questions) == 1:
            slots[0].question = questions[0]
        return contract.model_copy(update={"shape": "object", "slots": slots})
    # Orders with no question mark, beside a form of the request's own, may be the steps to one answer.
    in_lines = shape == "array" and sum(map(bool, lines)) > len(questions)
    separate = in_lines or all(map(is_query, questions)) or not any(map(speaks_of_form, asked.notes))
    if shape != "object" and separate and (len(questions) > 1 or (shape and asked.listed)):
        positions = [Slot(name=f"q{number}", question=question) for number, question in enumerate(questions, 1)]
        return contract.model_copy(update={"shape": "array", "slots": positions})
    return contract


def _stated_form(request: str) -> tuple[Shape | None, str]:
    """The first array or object that is asked for, and the sentence that asks."""
    for sentence in sentences_with(_FORM, request):
        if sentence.endswith("?") and not re.match(r"(?:can|could|would) you", sentence, re.I):
            continue
        forms = [] if describes_input(sentence) else _FORM.finditer(sentence[:_LONGEST_ORDER])
        for form in forms:
            if not _NEGATED.search(sentence[max(0, form.start() - 40) : form.start()]):
                return ("array" if form.lastgroup else "object"), sentence[:_LONGEST_ORDER]
    return None, ""


def _template_slots(template: Template) -> list[Slot]:
    """A template may also be a JSON Schema, whose own keys are not the answer's."""
    value = template.value
    if not isinstance(value, dict) or not (value.get("type") in ("object", "array") or "$schema" in value):
        return template.slots
    properties = value.get("properties")
    parts = properties.items() if isinstance(properties, dict) else ()
    return [Slot(name=name, type=stated_type(str(part.get("type")))) for name, part in parts if isinstance(part, dict)]


def _labelled_questions(questions: list[str]) -> list[Slot]:
    """Keys that stand before their questions, as in `row_count: How many rows are there?`."""
    found = [labelled for question in questions if (labelled := _LABELLED.fullmatch(question))]
    slots = {name: Slot(name=name, question=question) for name, question in (each.groups() for each in found)}
    return list(slots.values()) if len(slots) == len(questions) > 1 else []


def _shows_sample_keys(template: Template, request: str) -> bool:
    """ "Sales per town, e.g. {"Avon": 1, "Bray": 2}" shows a mapping. Its keys are not the answer's."""
    value = template.value
    if not (isinstance(value, dict) and _AS_EXAMPLE.search(template.intro[-60:]) and _GROUPED.search(request)):
        return False
    said = {word[:4] for word in re.findall(r"[^\W_]+", request.lower())}
    own = {word[:4] for word in re.findall(r"[^\W\d_]+", " ".join(value).lower())}
    like_code = any(key.islower() or re.search(r"_|[a-z][A-Z]", key) for key in value)
    return all(type(item) in (int, float) for item in value.values()) and not like_code and not said & own


def _one_structure(
    template: Template | None, slots: list[Slot], shape: Shape | None, words: str, request: str
) -> Slot | None:
    """The one slot of an answer whose length or keys come from the data: a list of rows, or a mapping."""
    if template and isinstance(template.value, list) and isinstance(template.value[0], dict | list):
        return template_slot("answer", template.value)
    if slots and shape != "object" and _OF_OBJECTS.search(words):
        return Slot(name="answer", type="json", hint=f"objects with {', '.join(slot.name for slot in slots)}")
    mapping = _MAPPING.search(words)
    if mapping and shape != "array" and not any(slot.question for slot in slots) and (template or not slots):
        return Slot(name="answer", type="json", hint="mapping")
    if template and len(slots) == len(template.value) and _shows_sample_keys(template, request):
        return Slot(name="answer", type="json", hint="mapping")
    return None


def _under_schema(contract: Contract, json_schema: dict[str, Any]) -> Contract:
    """The caller's schema decides shape and types. The request still says what each slot is about."""
    shape, slots = schema_slots(json_schema, contract)
    worded = {slot.name: slot for slot in contract.slots}
    for slot in slots:
        if same := worded.get(slot.name):
            slot.question, slot.hint = same.question, f"{same.hint} {slot.hint}".strip()
            if slot.type in (None, "string"):
                slot.type = image_encoding(same.hint) or slot.type
    if len(slots) == len(contract.questions) and (shape != "object" or len(slots) == 1):
        for slot, question in zip(slots, contract.questions, strict=True):
            slot.question = question
    return contract.model_copy(update={"shape": shape, "binds": True, "slots": slots, "json_schema": json_schema})
