"""Judge a step's result for each output that it feeds."""

import asyncio
import base64

from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.cells import as_text, data_uri
from analyst.agent.deliverables.rendering import render_file
from analyst.agent.plan import IMAGE_TYPES, Output
from analyst.agent.prose import numbers_in
from analyst.agent.specialists.base import Task
from analyst.agent.state import Verdict
from analyst.agent.validator.coercion import NoAnswer, coerce, natural_type, pick
from analyst.agent.validator.files import file_faults
from analyst.tools.errors import ToolError
from analyst.tools.results import Doubt, Result

MOST_CELLS = 5_000_000

_NO_DATA = "The program reads no data, so its answer is not computed from any."
_INSUFFICIENT = "Insufficient evidence"


async def judge(task: Task, result: Result, doubts: list[Doubt]) -> dict[str, Verdict]:
    fed, planner = task.state.fed_by(task.step.id), task.entry.planner
    verdicts = {}
    for slot, output in fed:
        try:
            own = pick(result, output, shared=len(fed) > 1)
            if slot.type is None and planner != "saved":
                output = output.model_copy(update={"type": natural_type(own, output.type)})
            verdict = await asyncio.to_thread(_verdict, slot, output, own)
            if slot.json_schema and verdict.reason is None:
                await _hold_to_schema(task, slot, verdict)
        except NoAnswer as nothing:
            verdict = _no_answer(slot, result, str(nothing))
        except ToolError as error:
            fault = f"The output {slot.name} ({output.type}): {error}"
            verdict = Verdict(reason=fault, fault=fault)
        if verdict.reason is None and doubts and planner == "builtin":
            verdict = Verdict(reason=str(doubts[0]))
        if verdict.reason is None and not task.entry.sources:
            _doubt_constant(task, verdict)
        verdict.type = output.type
        verdicts[slot.name] = verdict
    return verdicts


def _verdict(slot: Slot, output: Output, result: Result) -> Verdict:
    if result.kind == "table" and result.frame and result.frame.rows * len(result.frame.columns) > MOST_CELLS:
        raise ToolError(f"{result.frame.rows:,} rows are more than an answer holds ({MOST_CELLS:,} cells). Aggregate.")
    if slot.file:
        data = render_file(slot.file, result)
        fatal, doubts = file_faults(slot.file, data)
        if fatal:
            raise ToolError(" ".join(fatal))
        binary = slot.file.format in ("xlsx", "png", "jpeg", "webp")
        value = data_uri(data, _mime(slot)) if binary else data.decode()
        return Verdict(value, data, warnings=doubts, fault=" ".join(doubts) or None)
    if output.type in IMAGE_TYPES:
        return _image(slot, output, result)
    return Verdict(coerce(result, output.type, slot))


def _image(slot: Slot, output: Output, result: Result) -> Verdict:
    from analyst.tools.charts.fit import fit_image

    if result.image is None:
        raise ToolError("It needs a chart or a matplotlib figure.")
    prefix = f"data:image/{slot.image_format};base64," if output.type == "data_uri" else ""
    # The limit counts the whole string, and "under" excludes the limit itself.
    data = fit_image(result.image.data, slot.image_format, (slot.max_chars - 1 - len(prefix)) // 4 * 3)
    return Verdict(prefix + base64.b64encode(data).decode(), data)


def _mime(slot: Slot) -> str:
    if slot.file and slot.file.format == "xlsx":
        return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    return f"image/{slot.file.format if slot.file else slot.image_format}"


def _no_answer(slot: Slot, result: Result, why: str) -> Verdict:
    """An undefined figure is a fact about the data. No rows, or a suspect filter, is worth another try."""
    if own := [text for text in result.own_warnings.get(slot.name, []) if text.startswith(_INSUFFICIENT)]:
        return Verdict(reason=" ".join(own))
    suspect = bool(result.doubts) or (result.frame is not None and result.frame.rows == 0)
    reason = " ".join([why, *map(str, result.doubts)])
    return Verdict(reason=reason, fault=reason if suspect else None)


def _doubt_constant(task: Task, verdict: Verdict) -> None:
    """A model's step that reads no data gives no figure, unless it computes one from the request's own."""
    catalog, question = task.state.catalog, task.state.question
    verdict.warnings.append(_NO_DATA)
    if task.entry.planner != "model":
        return
    figures = numbers_in(as_text(verdict.value)) - numbers_in(question)
    if catalog.tables or catalog.documents or catalog.pictures:
        is_guess = bool(figures) or not task.entry.attempts
        verdict.fault = None if task.entry.attempts else _NO_DATA
    else:
        typed = numbers_in(task.step.program)
        is_guess = bool(catalog.problems or figures & typed or (figures and typed and not numbers_in(question)))
    if is_guess:
        verdict.reason = _NO_DATA


async def _hold_to_schema(task: Task, slot: Slot, verdict: Verdict) -> None:
    """In a worker, because a caller's pattern can take for ever."""
    payload = {"schema": slot.json_schema, "value": verdict.value}
    workers, timeout = task.context.workers, min(10, task.context.deadline.left)
    target = "analyst.tools.schemas:first_fault"
    if fault := await workers.call(target, payload, read=[], write=task.state.folder, timeout=timeout):
        raise ToolError(f"It does not fit the caller's schema: {fault}")
