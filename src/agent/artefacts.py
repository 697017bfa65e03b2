"""The files that are kept beside a record: each step's table, image and figure, and the deliverables."""

import asyncio
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from analyst.agent.deliverables.tables import csv_bytes
from analyst.agent.state import State
from analyst.tools.errors import ToolError
from analyst.tools.results import Frame, Result
from analyst.tools.sql.query import make_scratch
from analyst.tools.workers import Workers

log = logging.getLogger("analyst.run")

MOST_ROWS = 100_000
_SMALL_CELLS = 20_000
_TABLE_SECONDS = 15

Kind = Literal["table", "image", "figure"]


def artefact_names(step_id: str, result: Result) -> dict[Kind, str]:
    names: dict[Kind, str] = {}
    if result.frame and result.kind != "value":
        names["table"] = f"{step_id}.csv" if result.frame.rows <= MOST_ROWS else f"{step_id}.first-{MOST_ROWS}.csv"
    if result.image:
        names["image"] = f"{step_id}.{result.image.format}"
        if result.image.figure:
            names["figure"] = f"{step_id}.figure.json"
    return names


def is_large(frame: Frame) -> bool:
    """Whether writing it out is a worker's job. A small table is in memory already."""
    return frame.rows > len(frame.head) or frame.rows * len(frame.columns) > _SMALL_CELLS


async def write_large_tables(workers: Workers, state: State) -> dict[str, Path]:
    """Each large table's CSV file, by step. One that is not ready in time is left out."""
    written = {}

    async def write(step_id: str, frame: Frame) -> None:
        try:
            target = await asyncio.to_thread(make_scratch, state.folder, "csv") / "table.csv"
            job = {"path": str(frame.path), "columns": frame.columns, "rows": min(frame.rows, MOST_ROWS)}
            await workers.call(
                "analyst.agent.deliverables.tables:write_csv",
                job | {"target": str(target)},
                read=[frame.path],
                write=target.parent,
                timeout=_TABLE_SECONDS,
            )
            written[step_id] = target
        except (ToolError, OSError) as error:
            log.warning("the table of step %s was not kept: %s", step_id, error, extra={"run": state.id})

    tables = {name: each.frame for name, each in _results(state).items() if each.frame and each.kind != "value"}
    await asyncio.gather(*(write(name, frame) for name, frame in tables.items() if is_large(frame)))
    return written


def _results(state: State) -> dict[str, Result]:
    state = state.updated(state.at_its_best())
    return {} if state.is_look else {name: each.result for name, each in state.outcomes.items() if each.result}


def collect_artefacts(state: State, large: Mapping[str, Path]) -> dict[str, bytes]:
    """Blocks on the disk. `large` is from `write_large_tables`. Deliverables are kept under `out/`."""
    kept = {f"out/{path}": data for path, data in written_files(state).items()}
    for step_id, result in _results(state).items():
        names = artefact_names(step_id, result)
        if result.image:
            kept[names["image"]] = result.image.data
        if result.image and "figure" in names:
            kept[names["figure"]] = json.dumps(result.image.figure).encode()
        if step_id in large:
            kept[names["table"]] = large[step_id].read_bytes()
        elif result.frame and "table" in names and not is_large(result.frame):
            try:
                kept[names["table"]] = csv_bytes(result.frame.columns, result.frame.all_rows(MOST_ROWS))
            except Exception:
                log.exception("the table of step %s was not kept", step_id, extra={"run": state.id})
    return kept


def written_files(state: State) -> dict[str, bytes]:
    """The deliverables that have passed validation, by their path under out/."""
    state = state.updated(state.at_its_best())
    verdicts = {output.name: state.verdict(output) for output in state.current.outputs if output.type == "file"}
    return {name: verdict.data or b"" for name, verdict in verdicts.items() if verdict and verdict.reason is None}
