"""Judge a step's result for each output that it feeds."""

import asyncio
from pathlib import Path
from typing import Any

from analyst.agent.artefacts import is_large
from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.conversion import as_text
from analyst.agent.plan import IMAGE_TYPES, Output
from analyst.agent.prose import numbers_in
from analyst.agent.specialists.base import Task
from analyst.agent.state import Verdict
from analyst.agent.validator.coercion import NoAnswer, coerce, natural_type, pick
from analyst.agent.validator.setting import setting_of
from analyst.agent.validator.values import image_bytes, pack, value_of
from analyst.tools.errors import ToolError
from analyst.tools.results import Doubt, Result
from analyst.tools.sql.query import make_scratch

MOST_CELLS = 5_000_000
_SCHEMA_SECONDS = 10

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
            verdict = await _verdict(task, slot, output, own)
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


async def _verdict(task: Task, slot: Slot, output: Output, result: Result) -> Verdict:
    frame, image = result.frame if result.kind == "table" else None, result.image
    cells = frame.rows * len(frame.columns) if frame else 0
    if frame and cells > MOST_CELLS:
        raise ToolError(f"{frame.rows:,} rows are more than an answer holds ({MOST_CELLS:,} cells). Aggregate.")
    # A caller's schema may hold a pattern that takes for ever, so it is a worker's job too.
    if slot.file or slot.json_schema:
        return await _from_worker(task, slot, output, result)
    if output.type in IMAGE_TYPES:
        is_own_chart = image and image.figure and image.format == slot.image_format
        if image and is_own_chart and len(image.data) <= image_bytes(slot, output.type):
            return Verdict(value_of(image.data, slot, output.type), image.data)
    elif not (frame and output.type == "json" and is_large(frame)):
        return Verdict(await asyncio.to_thread(coerce, result, output.type, slot))
    return await _from_worker(task, slot, output, result)


async def _from_worker(task: Task, slot: Slot, output: Output, result: Result) -> Verdict:
    def prepared() -> tuple[dict[str, Any], list[Path], Path]:
        setting, target = setting_of(task, slot, result), make_scratch(task.state.folder, "output") / "output"
        job = {"slot": slot.model_dump(), "type": output.type, "result": pack(result), "target": str(target)}
        job["setting"] = vars(setting) | {"needs": {name: pack(need) for name, need in setting.needs.items()}}
        return job, [each.frame.path for each in (result, *setting.needs.values()) if each.frame], target

    job, read, target = await asyncio.to_thread(prepared)
    timeout = task.context.deadline.left
    if slot.json_schema and not (result.frame and is_large(result.frame)):
        timeout = min(timeout, _SCHEMA_SECONDS)
    reply = await task.context.workers.call(
        "analyst.agent.validator.values:make_in_worker", job, read=read, write=target.parent, timeout=timeout
    )
    if "nothing" in reply:
        raise NoAnswer(reply["nothing"])
    data = await asyncio.to_thread(target.read_bytes)
    return Verdict(
        await asyncio.to_thread(value_of, data, slot, output.type),
        data if slot.file or output.type in IMAGE_TYPES else None,
        warnings=reply["faults"] + reply["warnings"],
        fault=" ".join(reply["faults"]) or None,
    )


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
