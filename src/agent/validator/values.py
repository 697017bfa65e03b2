"""A result as one output's value: a file, an image or JSON. All that grows with the data is done in a worker."""

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.conversion import data_uri
from analyst.agent.deliverables.rendering import render_file, sheets_of
from analyst.agent.file_rules import FileRule
from analyst.agent.plan import IMAGE_TYPES, OutputType
from analyst.agent.record import Record, StepRecord
from analyst.agent.validator.coercion import NoAnswer, coerce
from analyst.agent.validator.files import file_faults
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.errors import ToolError
from analyst.tools.reports import FORMATS
from analyst.tools.results import Frame, Image, Result

MOST_BYTES = 128 * 2**20
_REPORT_ROWS = 100_000
_BINARY = {name: FORMATS[name] for name in ("pdf", "xlsx")} | {
    name: f"image/{name}" for name in ("png", "jpeg", "webp")
}


@dataclass
class Setting:
    """What a report or a workbook is made from, beside its own step's result."""

    request: str = ""
    currency: str = ""
    record: str | None = None
    """For a report: the run's record as JSON, with this output as its one answer."""
    needs: dict[str, Result] = field(default_factory=dict)
    """The results that it may show, by step. Its own is among them."""
    specs: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By step, the specs of those that are charts, and of charts that are drawn from its own table."""
    has_other_charts: bool = False


def pack(result: Result) -> dict[str, Any]:
    frame, image = result.frame, result.image
    return {
        "kind": result.kind,
        "value": result.value,
        "frame": frame and [str(frame.path), frame.columns, frame.rows, frame.head],
        "image": image and [base64.b64encode(image.data).decode(), image.format],
    }


def _unpack(packed: dict[str, Any]) -> Result:
    frame, image = packed["frame"], packed["image"]
    return Result(
        packed["kind"],
        packed["value"],
        frame and Frame(Path(frame[0]), *frame[1:]),
        image and Image(base64.b64decode(image[0]), image[1]),
    )


def make_in_worker(job: dict[str, Any]) -> dict[str, Any]:
    """Writes the bytes of the file, image or JSON to `target`, and replies with what there is to say of them."""
    slot, result = Slot.model_validate(job["slot"]), _unpack(job["result"])
    reply: dict[str, Any] = {"faults": [], "warnings": []}
    if slot.file:
        needs = {name: _unpack(need) for name, need in job["setting"].pop("needs").items()}
        setting = Setting(needs=needs, **job["setting"])
        data, reply["warnings"] = make_file(slot.file, result, setting)
        fatal, reply["faults"] = ([], []) if setting.record else file_faults(slot.file, data)
        if fatal:
            raise ToolError(" ".join(fatal))
    elif job["type"] in IMAGE_TYPES:
        from analyst.tools.charts.fit import fit_image

        if result.image is None:
            raise ToolError("It needs a chart or a matplotlib figure.")
        data = fit_image(result.image.data, slot.image_format, image_bytes(slot, job["type"]))
    else:
        try:
            data = json.dumps(coerce(result, job["type"], slot), ensure_ascii=False).encode()
        except NoAnswer as nothing:
            return {"nothing": str(nothing)}
    if len(data) > MOST_BYTES:
        raise ToolError(f"It is larger than an answer may be ({MOST_BYTES // 2**20} MB). Aggregate.")
    if slot.json_schema:
        from analyst.tools.schemas import first_fault

        if fault := first_fault({"schema": slot.json_schema, "value": value_of(data, slot, job["type"])}):
            raise ToolError(f"It does not fit the caller's schema: {fault}")
    Path(job["target"]).write_bytes(data)
    return reply


def image_bytes(slot: Slot, output_type: OutputType) -> int:
    """The most that an image may have. The limit counts the whole string, and "under" excludes the limit itself."""
    prefix = data_uri(b"", f"image/{slot.image_format}") if output_type == "data_uri" else ""
    return (slot.max_chars - 1 - len(prefix)) // 4 * 3


def value_of(data: bytes, slot: Slot, output_type: OutputType) -> Any:
    """The bytes as they stand in a JSON answer."""
    if slot.file:
        return data_uri(data, _BINARY[slot.file.format]) if slot.file.format in _BINARY else data.decode()
    if output_type == "data_uri":
        return data_uri(data, f"image/{slot.image_format}")
    return base64.b64encode(data).decode() if output_type == "png_base64" else json.loads(data)


def make_file(rule: FileRule, result: Result, setting: Setting) -> tuple[bytes, list[str]]:
    """The file, and warnings about what was asked of it and not done."""
    if setting.record:
        return _report(rule.format, setting.record, setting)
    return _workbook(rule, result, setting) if rule.format == "xlsx" else (render_file(rule, result), [])


def _report(format: str, record: str, setting: Setting) -> tuple[bytes, list[str]]:
    from analyst.agent.deliverables.workbooks import not_done
    from analyst.agent.reports.building import Material, build_report, write_report

    def material(step: StepRecord) -> Material:
        frame, image = setting.needs[step.id].frame, setting.needs[step.id].image
        table = Material(frame.columns, frame.all_rows(_REPORT_ROWS), frame.rows) if frame else Material()
        return table._replace(image=image.data if image else None)

    report = build_report([(Record.model_validate_json(record), material)])
    tables = [exhibit.table for exhibit in report.turns[0].exhibits if exhibit.table]
    data = write_report(report, format)
    if format == "pdf" and report.one_page:
        from pypdfium2 import PdfDocument

        if (pages := len(PdfDocument(data))) > 1:
            return data, [f"The report takes {pages} pages: its text, charts and tables do not fit on one."]
    return data, list(not_done(setting.request, tables)) if format == "xlsx" else []


def _workbook(rule: FileRule, result: Result, setting: Setting) -> tuple[bytes, list[str]]:
    from analyst.agent.deliverables.workbooks import Wishes, make_workbook
    from analyst.agent.reports.building import make_table
    from analyst.tools.charts.fit import fit_image
    from analyst.tools.charts.labels import humanise
    from analyst.tools.reports.model import Exhibit

    specs, drawn = {name: ChartSpec(**spec) for name, spec in setting.specs.items()}, []
    for name, need in setting.needs.items():
        if need.image:
            chart = Exhibit(humanise(name), png=fit_image(need.image.data, "png", MOST_BYTES), chart=specs.get(name))
            if (frame := need.frame) and frame != result.frame:
                rows = frame.all_rows(_REPORT_ROWS)
                chart.table = make_table(frame.columns, rows, frame.rows, setting.request, setting.currency)
            drawn.append(chart)
    others = [spec for name, spec in specs.items() if name not in setting.needs]
    wishes = Wishes(setting.request, setting.currency, others, setting.has_other_charts)
    return make_workbook(sheets_of(result, rule), rule.decimals, drawn, wishes)
