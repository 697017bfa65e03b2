"""A report as a notebook: each finding, then a cell for each program, then one that gives the answers again."""

import base64
import pprint
import re
from collections.abc import Iterator
from typing import Any

from analyst.tools.reports.model import Block, Exhibit, Replay, Report, Turn
from analyst.tools.reports.pages import printed_table

_MOST_ROWS, _MOST_COLUMNS = 20, 12
_HOW = (
    "The cells below compute this again, with no model. They need the `analyst` package, and the same files in "
    "`FOLDER`. Change a program and run its cell to see what it gives."
)
_SETUP = '''\
from pathlib import Path

import pandas as pd

import analyst

FOLDER = Path(".")


def show(name, type):
    """Run one step of the plan, after those that it needs."""
    wanted = [name]
    for each in wanted:
        wanted += [need for need in steps[each].get("needs", []) if need not in wanted]
    part = {"shape": "value", "checks": [], "outputs": [{"name": name, "type": type, "step": name}]}
    result = analyst.ask("Run this step.", files, plan=plan | part | {"steps": [steps[each] for each in wanted]})
    return pd.DataFrame(result.answer) if isinstance(result.answer, list) else result'''


def write(report: Report) -> bytes:
    import nbformat

    v4: Any = nbformat.v4
    notes = [
        f"### {_plain(heading)}\n\n" + "\n".join(f"- {_plain(line)}" for line in lines)
        for heading, lines in report.notes.items()
    ]
    cells = [v4.new_markdown_cell(f"# {_plain(report.title)}\n\n{_plain(report.subtitle)}")]
    for turn in report.turns:
        cells.append(v4.new_markdown_cell("\n\n".join(_finding(turn))))
        for exhibit in turn.exhibits:
            png = {"chart.png": {"image/png": base64.b64encode(exhibit.png).decode()}} if exhibit.png else {}
            cells.append(v4.new_markdown_cell(_exhibit(exhibit), attachments=png))
    cells += map(v4.new_markdown_cell, [*notes, f"## How it was computed\n\n{_HOW}"])
    cells.append(v4.new_code_cell(_SETUP))
    for replay in (turn.replay for turn in report.turns if turn.replay):
        cells += map(v4.new_code_cell, _code(replay))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=[cell for cell in cells if cell.source], metadata={"kernelspec": kernel})
    return str(v4.writes(notebook)).encode(errors="replace")


def _plain(text: str) -> str:
    """Text that Markdown prints as it is. A notebook would read what stands between two dollars as mathematics."""
    text = re.sub(r"[\\`*_\[\]<>&|~#!$]|^[-+=]|(?<=\d)[.)](?= )|:(?=//)", lambda mark: f"&#{ord(mark[0])};", text)
    return re.sub(r"\s+", " ", text).replace("&#36;", "<span>&#36;</span>")


def _finding(turn: Turn) -> Iterator[str]:
    if turn.question:
        yield f"## {_plain(turn.question)}"
    yield from (_block(part) if isinstance(part, Block) else _exhibit(part) for part in turn.prose)
    for answer in turn.answers:
        yield f"{_plain(answer.label)}: <b>{_plain(answer.text)}</b>"
        yield from (f"> {_plain(quotation)}" for quotation in answer.quotations)


def _block(block: Block) -> str:
    text = "".join(f"<b>{_plain(span.text)}</b>" if span.bold else _plain(span.text) for span in block.spans)
    if block.kind == "item":
        return f"{'    ' * (block.level - 1)}{block.marker.replace('•', '-')} {text}"
    return f"{'#' * max(2, block.level)} {text}" if block.kind == "heading" else text


def _exhibit(exhibit: Exhibit) -> str:
    if exhibit.png or not exhibit.table:
        return f"![{_plain(exhibit.title)}](attachment:chart.png)"
    table = printed_table(exhibit.table, _MOST_ROWS, _MOST_COLUMNS)
    header, *rows = (f"| {' | '.join(map(_plain, cells))} |" for cells in [table["headers"], *table["rows"]])
    rule = "".join("|--:" if right else "|:--" for right in table["right"]) + "|"
    return "\n".join([exhibit.title and f"### {_plain(exhibit.title)}\n", header, rule, *rows, "", table["note"]])


def _code(replay: Replay) -> Iterator[str]:
    rest = {name: part for name, part in replay.plan.items() if name != "steps"}
    yield (
        f"question = {_literal(replay.question)}\n"
        f"files = {{name: FOLDER / name for name in {_literal(replay.files)}}}\n"
        f"plan = {_literal(rest)}\nsteps = {{}}"
    )
    for step in replay.plan["steps"]:
        fields = "".join(f"    {name}={_literal(value)},\n" for name, value in step.items())
        shown = f"\nshow({step['id']!r}, {replay.shown[step['id']]!r})" if step["id"] in replay.shown else ""
        yield f"steps[{step['id']!r}] = dict(\n{fields}){shown}"
    yield 'result = analyst.ask(question, files, plan=plan | {"steps": list(steps.values())})\nresult'


def _literal(value: Any) -> str:
    """Python for the value. Text of several lines keeps them, where no character of it could end the string."""
    if not isinstance(value, str):
        return pprint.pformat(value, width=110, sort_dicts=False)
    is_safe = value.replace("\n", "").isprintable() and not re.search(r'\\|"""|"$|(?m:^\s*(?:>>>|\.\.\.|In \[))', value)
    return f'"""{value}"""' if is_safe and ("\n" in value or "'" in value) else repr(value)
