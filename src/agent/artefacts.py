"""The files that are kept beside a record: each step's table, image and figure, and the deliverables."""

import json
import logging
from typing import Literal

from analyst.agent.deliverables.tables import csv_bytes
from analyst.agent.state import State
from analyst.tools.results import Result

log = logging.getLogger("analyst.run")

MOST_ROWS = 100_000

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


def collect_artefacts(state: State) -> dict[str, bytes]:
    """Blocks on the disk. Deliverables are kept under `out/`."""
    kept = {f"out/{path}": data for path, data in written_files(state).items()}
    state = state.updated(state.at_its_best())
    results = {} if state.is_look else {name: each.result for name, each in state.outcomes.items() if each.result}
    for step_id, result in results.items():
        names = artefact_names(step_id, result)
        if result.image:
            kept[names["image"]] = result.image.data
        if result.image and "figure" in names:
            kept[names["figure"]] = json.dumps(result.image.figure).encode()
        if result.frame and "table" in names:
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
