"""Bind a plan to the contract, so that each slot has exactly one output, in order."""

import re
from collections import Counter
from collections.abc import Sequence

from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.contract.wording import image_terms, likely_type, with_image_terms
from analyst.agent.file_rules import UNWRITABLE, FileRule, file_format
from analyst.agent.plan import IMAGE_TYPES, Output, OutputType, Plan, Shape

OVERLOOKED = "The plan has no output of this name."


def bind(contract: Contract, plan: Plan, *, saved: bool) -> tuple[Contract, Plan]:
    """The shape comes from the caller's schema, else a saved plan, else a form stated beyond doubt, else the plan.

    The arguments are not changed, and binding the result again changes nothing.
    """
    binds = contract.json_schema is not None or (contract.binds and not saved)
    found: Sequence[Output | None]
    if leads := binds and bool(contract.slots):
        shape, slots = contract.shape or plan.shape, contract.slots
        found = _match([slot.name for slot in slots], plan, shape, saved=saved)
    else:
        shape, found = plan.shape if saved else _open_shape(contract, plan), plan.outputs
        slots = _slots_of(plan, contract, saved=saved)
        if shape == "value" and contract.shape == "array" and [output.type for output in plan.outputs] == ["json"]:
            slots[0].hint = slots[0].hint or _array_words(contract)
    outputs = [_fitted(slot, output, is_file=shape == "files") for slot, output in zip(slots, found, strict=True)]
    slots = [_with_rule(slot, output) for slot, output in zip(slots, outputs, strict=True)]
    return (
        contract.model_copy(update={"shape": shape, "binds": leads, "slots": slots}),
        plan.model_copy(update={"shape": shape, "outputs": outputs}),
    )


def declined_plan(contract: Contract, reason: str) -> Plan:
    """A plan that answers nothing, in the shape that was asked for."""
    questions = contract.questions or [""]
    keyed = contract.shape == "object"
    slots = contract.slots or [
        Slot(name=question if keyed and question else f"q{number}", question=question)
        for number, question in enumerate(dict.fromkeys(questions), 1)
    ]
    outputs = [Output(name=slot.name, type=_expected_type(slot), reason=reason) for slot in slots]
    return Plan(shape=contract.shape or ("array" if len(slots) > 1 else "value"), steps=[], outputs=outputs)


def _open_shape(contract: Contract, plan: Plan) -> Shape:
    """The plan's shape, unless the request asks beyond doubt for an array or an object with no stated slots."""
    if plan.shape in ("text", "files") or (contract.slots and contract.shape == "array"):
        return plan.shape
    stated = contract.shape if contract.binds else None
    if [output.type for output in plan.outputs] == ["json"] and (plan.shape != "object" or stated == "array"):
        return "value"  # "A JSON array of names" is one list, not a list within a list.
    return stated or plan.shape


def _array_words(contract: Contract) -> str:
    """What the one array is said to hold, so that it stays an array when there is only one of those."""
    said = re.search(r"\b(?:array|list) of [^\n]{1,40}", "\n".join([contract.context, *contract.questions]), re.I)
    return said[0] if said else "array"


def _match(names: list[str], plan: Plan, shape: Shape, *, saved: bool) -> list[Output | None]:
    """By name. By position only where the counts agree and the names cannot be meant."""
    outputs = plan.outputs
    exact = {output.name: output for output in outputs}
    wanted = set(names)
    spare = [output for output in outputs if output.name not in wanted]
    # A loose spelling counts only if it stands for one name and one output.
    loose = {_loosely(output.name): output for output in spare}
    uses = Counter(map(_loosely, [*(wanted - exact.keys()), *(output.name for output in spare)]))
    found = [exact.get(name) or (loose.get(_loosely(name)) if uses[_loosely(name)] == 2 else None) for name in names]
    if all(found) or len(names) != len(outputs) or shape == "files":
        return found
    if shape == "array":
        # Outputs that are numbered from 0 agree with some names, each one place out.
        return list(outputs) if not any(found) or _loosely(outputs[0].name) == "0" else found
    # The order of one set of keys says nothing about another. A saved array and numbered outputs have only an order.
    ordered = (saved and plan.shape != "object") or all(_loosely(output.name).isdecimal() for output in outputs)
    return list(outputs) if not any(found) and (ordered or len(names) == 1) else found


def _loosely(name: str) -> str:
    return re.sub(r"^(?:q|question|answer)(?=\d+$)", "", re.sub(r"[\W_]", "", name.lower().removeprefix("out/")))


def _slots_of(plan: Plan, contract: Contract, *, saved: bool) -> list[Slot]:
    """Slots for the plan's own outputs, with whatever the request says about each."""
    worded = {slot.name: slot for slot in contract.slots}
    count, questions = len(plan.outputs), contract.questions
    ordered = plan.shape == "array" or count == 1
    names = [output.name for output in plan.outputs]
    if contract.shape in ("array", "value") and list(worded) != names:
        # These slots are positions, so they describe the outputs only if the plan has as many, in order.
        in_step = ordered and len(worded) == count and not saved
        worded = dict(zip(names, contract.slots, strict=True)) if in_step else {}
    usual = None
    slots = []
    for position, output in enumerate(plan.outputs):
        name = output.name.removeprefix("out/") if plan.shape == "files" else output.name
        if not (slot := worded.get(name)):
            usual = usual or image_terms("\n".join([contract.context, *questions]))
            question = questions[position] if ordered and count == len(questions) else ""
            slot = with_image_terms(Slot(name=name, question=question), usual).model_copy(update={"type": None})
        is_file = output.type == "file" or plan.shape == "files"
        rule = (slot.file or FileRule(format=file_format(name))) if is_file else None
        agreed = slot.type if slot.type == output.type else None
        slots.append(slot.model_copy(update={"name": name, "type": agreed, "file": rule}))
    return slots


def _with_rule(slot: Slot, output: Output) -> Slot:
    """The plan's rule for a file replaces the one that was read from the request."""
    if not (slot.file and output.rule):
        return slot
    return slot.model_copy(update={"file": output.rule.model_copy(update={"format": file_format(slot.name)})})


def _fitted(slot: Slot, output: Output | None, *, is_file: bool) -> Output:
    if slot.file and slot.file.format == "binary":
        return Output(name=slot.name, type="file", reason=UNWRITABLE)
    if output is None:
        return Output(name=slot.name, type=_expected_type(slot), reason=OVERLOOKED)
    output_type = "file" if is_file else slot.type or output.type
    if slot.type == "string" and output.type in IMAGE_TYPES:
        output_type = output.type
    return output.model_copy(update={"name": slot.name, "type": output_type})


def _expected_type(slot: Slot) -> OutputType:
    return slot.type or likely_type(slot.question or slot.name.replace("_", " "))
