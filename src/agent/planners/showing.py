"""Steps and their results as a model is shown them: cut to a budget, marked as data, and with no cells if so set."""

import builtins
import json
import re
from collections.abc import Sequence
from typing import Any

from analyst.agent.context import Context
from analyst.agent.conversation import earlier_steps
from analyst.agent.deliverables.conversion import as_json, as_text
from analyst.agent.plan import Step
from analyst.agent.state import Outcome, State
from analyst.tools.results import Result

_CHARS_PER_TOKEN = 3.5
_LONGEST_CELL = 300
_LONGEST_FAULT = 1500
_LONGEST_QUESTION = 1500
_LITERAL = re.compile(r"'(?:[^']|'')*'|\b\d[\d.]{2,}")
_QUERY_FAULTS = "Binder|Catalog|Conversion|Invalid Input|Not implemented|Out of Memory|Out of Range|Parser|Syntax"
# Only known kinds, since a program can name an exception after a cell.
_FAULT_KIND = re.compile(rf"(?:(?:{_QUERY_FAULTS}) Error|{'|'.join(n for n in dir(builtins) if 'Error' in n)})\b:?")


def show_result(result: Result, tokens: int) -> str:
    room = int(tokens * _CHARS_PER_TOKEN)
    if result.kind == "value" or result.frame is None:
        return "an image" if result.image else _clipped(as_text(result.value) or "null", room)
    frame = result.frame
    longest = max(_LONGEST_CELL, room // max(1, len(frame.head) * len(frame.columns)))
    lines = [_clipped(f"{frame.rows:,} row(s) of {_json(frame.columns)}", room // 2)]
    room -= len(lines[0])
    for number, row in enumerate(frame.head):
        cells = [cell if len(as_text(cell)) <= longest else _clipped(as_text(cell), longest) for cell in row]
        line = f"{number} {_json(as_json(cells))}"
        if len(line) > room and number:
            break
        lines.append(_clipped(line, room))
        room -= len(line) + 1
    left = frame.rows - len(lines) + 1
    return "\n".join([*lines, f"({left:,} more rows not shown)"] if left else lines)


def show_outcomes(
    outcomes: Sequence[Outcome], state: State, context: Context, tokens: int, *, programs: bool = True
) -> str:
    """Short results go in whole, and the long ones share what is left of `tokens`."""
    whole = {each.step.id: show_result(each.result, tokens) for each in outcomes if each.result}
    shown, room = {}, tokens
    for place, name in enumerate(sorted(whole, key=lambda name: len(whole[name]))):
        result = next(each.result for each in outcomes if each.step.id == name)
        assert result is not None
        share = max(30, room // (len(whole) - place))
        shown[name] = whole[name] if len(whole[name]) <= share * _CHARS_PER_TOKEN else show_result(result, share)
        room -= int(len(shown[name]) / _CHARS_PER_TOKEN)
    return "\n".join(_show(each, shown.get(each.step.id), state, context, programs) for each in outcomes)


def show_turns(state: State, context: Context) -> str:
    """The latest turns that fit the budget. One that does not fit whole gives its question alone."""
    room = int(context.settings.profile_tokens * _CHARS_PER_TOKEN * 2 / 3)
    usable, blocks = earlier_steps(state.turns), list[str]()
    values, known = context.settings.send_values, _seen(state, "").lower()
    for turn in reversed(state.turns):
        lines = [f"Q: {_clipped(turn.question.strip(), _LONGEST_QUESTION)}"]
        for name, value in turn.parameters.items():
            lines.append(f"parameter ${name} = {_json(value) if values or str(value).lower() in known else '…'}")
        for kept in turn.steps:
            step, is_usable = kept.step, usable.get(kept.step.id) is kept
            program = step.program if values else _without_literals(step, known)
            lines.append(f"step {step.id if is_usable else '(no id)'} ({step.specialist}): {program}")
            if values:
                lines += [step.chart.model_dump_json(exclude_defaults=True)] if step.chart else []
                lines.append(_as_data(kept.shown))
        block = "\n".join(lines)
        block = block if len(block) <= room or not blocks else lines[0]
        if blocks and len(block) > room:
            break
        blocks.insert(0, _clipped(block, room))
        room -= len(block)
    return "\n\n".join(blocks)


def show_fault(fault: str, state: State, context: Context, program: str) -> str:
    return (fault if context.settings.send_values else without_cells(fault, _seen(state, program)))[:_LONGEST_FAULT]


def without_cells(text: str, known: str) -> str:
    """An error may quote cells. Keep its kind, and the words that the model has already seen.

    >>> without_cells("Conversion Error: Could not convert 'Ann' in age", known="SELECT age")
    'Conversion Error: … age'
    """
    kind = _FAULT_KIND.match(text)
    seen = set(re.findall(r"\w+", known.lower()))
    words = (word if word.lower() in seen else "…" for word in re.findall(r"\w+", text[kind.end() if kind else 0 :]))
    return re.sub(r"(?:… )+…", "…", " ".join([*([kind[0]] if kind else []), *words]))


def _show(outcome: Outcome, shown: str | None, state: State, context: Context, with_program: bool) -> str:
    step, result, values = outcome.step, outcome.result, context.settings.send_values
    lines = [f"step {step.id} ({step.specialist}): {step.program if with_program else step.reading}"]
    lines += [step.chart.model_dump_json(exclude_defaults=True)] if step.chart and with_program else []
    if result and not values:  # Even a column's name may be a cell, as after PIVOT.
        columns = (
            [without_cells(name, _seen(state, step.program)) for name in result.frame.columns] if result.frame else []
        )
        shown = f"values withheld; columns {_json(columns[:50])}"
    lines += [_as_data(shown)] if shown is not None else []
    lines += [f"Doubt: {_escaped(str(doubt)) if values else doubt.text}" for doubt in outcome.doubts]
    lines += [f"Note: {_escaped(text)[:_LONGEST_CELL]}" for text in result.warnings[:3]] if result and values else []
    faults = [outcome.entry.error, state.faults.get(step.id), *(each.fault for each in outcome.verdicts.values())]
    lines += [f"Fault: {_escaped(show_fault(fault, state, context, step.program))}" for fault in faults if fault]
    return "\n".join(lines)


def _seen(state: State, program: str) -> str:
    names = (name for table in state.catalog.tables for name in (table.name, *(each.name for each in table.columns)))
    return " ".join([*(turn.question for turn in state.turns), state.question, program, *names])


def _without_literals(step: Step, known: str) -> str:
    """An earlier program may have been written with sight of the cells, by the builtin planner for one."""
    if not step.language:
        return without_cells(step.program, known)
    return _LITERAL.sub(lambda text: text[0] if text[0].strip("'").lower() in known else "…", step.program)


def _as_data(text: str) -> str:
    return f"<result>\n{_escaped(text)}\n</result>"


def _escaped(text: str) -> str:
    """So that no cell can end the data and pass for the prompt."""
    return re.sub(r"(?i)<(?=\s*/?\s*result)", "&lt;", text)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: max(0, longest)]}… (cut)"
