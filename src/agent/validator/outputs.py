"""Judge a step's result for each output that it feeds."""

import asyncio
import base64

from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.cells import data_uri
from analyst.agent.deliverables.rendering import render_file
from analyst.agent.plan import IMAGE_TYPES, Output, Step
from analyst.agent.run import Run, Verdict
from analyst.agent.validator.coercion import NoAnswer, coerce, natural_type, pick
from analyst.agent.validator.files import file_faults
from analyst.tools.errors import ToolError
from analyst.tools.results import Result

MOST_CELLS = 5_000_000

_NO_DATA = "The program reads no data, so its answer is not computed from any."
_INSUFFICIENT = "Insufficient evidence"


async def judge(run: Run, step: Step, result: Result) -> dict[str, Verdict]:
    fed, entry = run.fed_by(step.id), run.entry(step.id)
    verdicts = {}
    for slot, output in fed:
        try:
            own = pick(result, output, shared=len(fed) > 1)
            if slot.type is None and entry.planner != "saved":
                output.type = natural_type(own, output.type)
            verdict = await asyncio.to_thread(_verdict, slot, output, own)
            if slot.json_schema and verdict.reason is None:
                await _hold_to_schema(run, slot, verdict)
        except NoAnswer as nothing:
            verdict = _no_answer(step, slot, result, str(nothing))
        except ToolError as error:
            fault = f"The output {slot.name} ({output.type}): {error}"
            verdict = Verdict(reason=fault, fault=fault)
        if not entry.sources and verdict.reason is None:
            _doubt_constant(run, verdict, by_model=entry.planner == "model", first_try=not entry.attempts)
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


def _no_answer(step: Step, slot: Slot, result: Result, why: str) -> Verdict:
    """An undefined figure is a fact about the data. No rows, or a suspect filter, is worth another look."""
    if step.specialist == "documents":
        own = result.own_warnings.get(slot.name, [])
        return Verdict(reason=" ".join(text for text in own if text.startswith(_INSUFFICIENT)) or why)
    suspect = result.warnings or (result.frame is not None and result.frame.rows == 0)
    reason = " ".join([why, *result.warnings])
    return Verdict(reason=reason, fault=reason if suspect else None)


def _doubt_constant(run: Run, verdict: Verdict, *, by_model: bool, first_try: bool) -> None:
    """With no data at all the question may hold its own figures; with unread data, the model would be guessing."""
    catalog = run.catalog
    has_data = bool(catalog.tables or catalog.documents or catalog.pictures)
    verdict.warnings.append(_NO_DATA)
    if by_model and has_data and first_try:
        verdict.fault = _NO_DATA
    if by_model and ((has_data and first_try) or (catalog.problems and not has_data)):
        verdict.reason = _NO_DATA


async def _hold_to_schema(run: Run, slot: Slot, verdict: Verdict) -> None:
    """In a worker, because a caller's pattern can take for ever."""
    payload = {"schema": slot.json_schema, "value": verdict.value}
    workers, timeout = run.services.workers, min(10, run.deadline.left)
    if fault := await workers.call(
        "analyst.tools.schemas:first_fault", payload, read=[], write=run.folder, timeout=timeout
    ):
        raise ToolError(f"It does not fit the caller's schema: {fault}")
