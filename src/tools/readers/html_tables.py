"""The data tables of a page as grids, without its layout tables, navigation boxes and legends."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

from lxml.html import HtmlElement

from analyst.tools.catalog import Note
from analyst.tools.cleaning.dates import is_year
from analyst.tools.cleaning.numbers import is_number
from analyst.tools.cleaning.readings import counted
from analyst.tools.errors import ToolError
from analyst.tools.readers.html_text import heading_before, in_chrome, is_hidden, text_of
from analyst.tools.readers.parts import Grid

MAX_CELLS = 5_000_000
_MAX_COLSPAN = 1000  # as in the HTML standard
_SMALL = 5
_ARIA_TAGS = {"table": "table", "grid": "table", "row": "tr", "columnheader": "th", "rowheader": "th"}
_ARIA_TAGS |= {"cell": "td", "gridcell": "td"}
_LEGEND = re.compile(r"(colou?r )?(key|legend|colou?rs?|symbols?):?", re.I)
_MEDALS = {"gold": "1", "silver": "2", "bronze": "3"}


@dataclass(eq=False)
class _Cell:
    """A cell that spans several places is the same object in each."""

    text: str = ""
    heads: bool = False
    linked: bool = False
    pictured: bool = False


_Row = list[_Cell]


def find_tables(root: HtmlElement) -> list[Grid]:
    """The data tables in page order, then the side boxes (an infobox, a few rows without a header)."""
    for element in root.xpath("//*[@role][not(ancestor-or-self::table)]"):
        element.tag = _ARIA_TAGS.get(element.get("role"), element.tag)
    main: list[Grid] = []
    side: list[Grid] = []
    used: set[HtmlElement] = set()
    loose_header: list[_Row] = []
    for table in root.iter("table"):
        if table in used or table.get("role") in ("presentation", "none") or in_chrome(table):
            continue
        boxed = "infobox" in table.get("class", "")
        stacked = _stacked_rows(table)
        if not (stacked or boxed) and _is_layout(table):
            continue
        if stacked or boxed:
            used.update(table.iter("table"))
        own = stacked or _own_rows(table)
        shown = [
            row
            for row in own
            if not is_hidden(row) and not (row.getparent().tag == "tbody" and is_hidden(row.getparent()))
        ]
        # A table that hides all its data is waiting for a click.
        shown = shown if any(row.find("td") is not None for row in shown) else own
        rows = _expand(shown)
        if rows and _header_depth(rows) == len(rows) == 1:
            loose_header = rows  # a scrolling table keeps its header in a table of its own
            continue
        if loose_header and rows and not _header_depth(rows) and len(rows[0]) == len(loose_header[0]):
            rows = loose_header + rows
        loose_header = []
        grid = _grid(rows, table)
        if grid is None or _is_legend(grid, table):
            continue
        if stacked and any(row.getparent().find(".//table") is not None for row in stacked):
            grid.notes.append(Note(text="the tables of detail folded inside its rows were not read"))
        if hidden := sum(bool(text_of(row)) for row in set(own) - set(shown)):
            text = f"{counted(hidden, 'row')} that the page hides left out"
            grid.notes.append(Note(level="warning" if hidden > 1 else "assumption", text=text))
        small = not grid.header_rows and len(grid.rows) < _SMALL
        if not (small and _is_mostly_links(table)):
            (side if boxed or (small and not re.search(r"\d", "".join(grid.rows[-1]))) else main).append(grid)
    return main + side


def _own_rows(table: HtmlElement) -> list[HtmlElement]:
    rows = [row for row in table.iter("tr") if next(row.iterancestors("table")) is table]
    return sorted(rows, key=lambda row: {"thead": 0, "tfoot": 2}.get(row.getparent().tag, 1))


def _own_cells(row: HtmlElement) -> list[HtmlElement]:
    cells = list(row.iterchildren("td", "th"))
    return cells or [cell for cell in row.iter("td", "th") if next(cell.iterancestors("tr")) is row]


def _stacked_rows(table: HtmlElement) -> list[HtmlElement]:
    """The rows of a table that is built as a pile of little tables with the same columns, one for each entry."""
    if table.find(".//table") is None:
        return []
    outer = _own_rows(table)
    inner = [row.find("./*/table") for row in outer]
    if len(outer) < 3 or any(part is None for part in inner) or any(len(row) != 1 for row in outer):
        return []
    parts = [_own_rows(part) for part in inner]
    widths = {len(_own_cells(rows[0])) if rows else 0 for rows in parts}
    if len(widths) != 1 or min(widths) < 2:
        return []
    kept = [[row for row in rows if len(_own_cells(row)) in widths] for rows in parts]
    return [rows[0] for rows in kept] if all(len(rows) == 1 for rows in kept) else []


def _is_layout(table: HtmlElement) -> bool:
    rows = _own_rows(table)
    if len(rows) > 1 and len(rows[0].findall("th")) > 1:
        return False
    if table.xpath("boolean(.//h1 | .//form//input[@type='text' or @type='password'])") and len(rows) < _SMALL:
        return True
    nested = sum(len(inner.text_content()) for inner in table.iter("table") if _parent_table(inner) is table)
    return nested * 2 > len(table.text_content())


def _parent_table(element: HtmlElement) -> HtmlElement | None:
    return next(element.iterancestors("table"), None)


def _is_legend(grid: Grid, table: HtmlElement) -> bool:
    named = _LEGEND.fullmatch(grid.rows[0][0]) or _LEGEND.fullmatch(grid.caption)
    swatches = table.xpath("count(.//*[@bgcolor or contains(@style, 'background')])")
    figures = any(row[-1][:1].isdigit() and row[-1][-1].isdigit() for row in grid.rows)
    coloured = named and len(grid.rows[0]) <= 2 and swatches >= 2 and not figures
    return bool(coloured) or "legend" in table.get("class", "").split()


def _is_mostly_links(table: HtmlElement) -> bool:
    cells = [text for text in map(text_of, table.iter("td")) if text]
    links = {text_of(link) for link in table.iter("a")}
    return sum(text in links for text in cells) * 2 > len(cells)


def _expand(elements: list[HtmlElement]) -> list[_Row]:
    """Rows with every span filled in. Rows that show nothing are left out."""
    rows: list[_Row] = []
    hanging: dict[int, tuple[_Cell, int]] = {}  # by column: a cell from above, and the last row that it covers
    size = 0
    for number, element in enumerate(elements):
        if number and element.getparent() is not elements[number - 1].getparent():
            hanging = {}  # a span ends with its row group
        placed = {column: cell for column, (cell, last) in hanging.items() if last >= number}
        column = 0
        for source in _own_cells(element):
            while column in placed:
                column += 1
            cell = _cell(source, in_head=element.getparent().tag == "thead")
            down = _span(source, "rowspan") or len(elements)
            for _ in range(min(_span(source, "colspan") or 1, _MAX_COLSPAN)):
                placed.setdefault(column, cell)
                if down > 1:
                    hanging[column] = (cell, number + down - 1)
                column += 1
            _check_size(size + column)
        size += len(placed)
        _check_size(size)
        if any(cell.text for cell in placed.values()):
            rows.append([placed.get(at) or _Cell() for at in range(max(placed) + 1)])
    return rows


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise ToolError(f"a table has more than {MAX_CELLS:,} cells; save it as CSV")


def _span(cell: HtmlElement, attribute: str) -> int:
    value = cell.get(attribute)
    digits = re.match(r"\s*(\d{1,6})", value) if value else None
    return int(digits[1]) if digits else 1


def _cell(source: HtmlElement, *, in_head: bool) -> _Cell:
    heads = in_head or source.tag == "th"
    if text := text_of(source):
        return _Cell(text, heads, linked=bool(len(source)) and source.find(".//a") is not None)
    labels = source.xpath(".//img/@alt") or source.xpath(".//*/@aria-label") or source.xpath(".//*/@title")
    names = (re.sub(r"\.(png|svg|gif|jpe?g)$", "", " ".join(label.split())) for label in labels)
    text = "; ".join(dict.fromkeys(filter(None, names)))
    return _Cell(text, heads, pictured=bool(text))


def _is_banner(row: _Row, width: int) -> bool:
    """Whether a row is one cell across the table: a title, a section's name or a remark."""
    across = row[0] is row[-1] and len(row) > 1 and len(row) >= width - (width > 3)
    return width > 1 and (across or (len(row) == 1 and row[0].heads))


def _header_depth(rows: list[_Row]) -> int:
    def is_header(row: _Row) -> bool:
        # A row's own heading beside empty cells is data.
        return all(cell.heads or not cell.text for cell in row) and (len(row) == 1 or any(c.heads for c in row[1:]))

    depth = len(list(takewhile(is_header, rows)))
    return 1 if depth == len(rows) else depth


def _grid(rows: list[_Row], table: HtmlElement) -> Grid | None:
    width = max((len(row) for row in rows if row[0] is not row[-1]), default=1)
    _check_size(width * len(rows))
    titles = [row[0].text for row in takewhile(lambda row: _is_banner(row, width), rows)]
    rows = rows[len(titles) :]
    depth = min(_header_depth(rows), len(list(takewhile(lambda row: not _is_banner(row, width), rows))))
    header = [_texts(row, width) for row in rows[:depth]]
    body: list[_Row] = []
    sections: list[str] = []
    section = ""
    remarks: list[str] = []
    for row in rows[depth:]:
        if _is_banner(row, width):
            section = row[0].text
            remarks.append(section)
        elif not (all(cell.heads or not cell.text for cell in row) and _texts(row, width) in header):
            body.append(row)
            sections.append(section)
    if len(body) < (1 if depth else 2) or (width < 2 and not depth):
        return None

    notes = [
        Note(text=f"a row across the whole table was set aside: {remark[:200]}", shows_cells=True)
        for remark in remarks
        if remark not in sections
    ][:3]
    if _number_medals(body):
        notes.append(Note(text="pictures of medals in a column of places were read as 1, 2 and 3"))
    if _repeats_figure(body):
        text = "a figure that spans several rows stands in each of them, so a sum counts it each time"
        notes.append(Note(level="assumption", text=text))
    cells = header + [_texts(row, width) for row in body]
    if any(sections):
        notes.append(Note(text="rows that name a section became the column Section"))
        cells = [[*row, name] for row, name in zip(cells, ["Section"] * depth + sections, strict=True)]
    caption = table.find("caption")
    title = (text_of(caption) if caption is not None else "") or " ".join(titles) or heading_before(table)
    return Grid(cells, caption=title[:200], header_rows=depth or (0 if _is_all_data(body) else None), notes=notes)


def _repeats_figure(body: list[_Row]) -> bool:
    """Years, and the ranks in a first column, are labels of all the rows that they span."""
    pairs = (pair for upper, lower in pairwise(body) for pair in zip(upper[1:], lower[1:], strict=False))
    return any(cell is below and is_number(cell.text) and not is_year(cell.text) for cell, below in pairs)


def _is_all_data(rows: list[_Row]) -> bool:
    """Whether the markup shows that the first row is no header: it has a label, or links, as the others do."""
    if all(len(row) == 2 and row[0].heads for row in rows):
        return True
    links = {tuple(cell.linked for cell in row) for row in rows[:4]}
    return len(links) == 1 and {*links.pop()} == {True, False}


def _texts(row: _Row, width: int) -> list[str]:
    return [cell.text for cell in row[:width]] + [""] * (width - len(row))


def _number_medals(body: list[_Row]) -> bool:
    """Results tables often picture the first three places and print the rest, from 4."""
    places = [row[0] for row in body]
    printed = [cell.text for cell in places if cell.text.isdecimal()]
    if not printed or printed[0] not in ("4", "5"):
        return False
    changed = False
    for cell in takewhile(lambda cell: cell.pictured, places):
        if found := re.search(r"(?<!\d)[123](?!\d)|gold|silver|bronze", cell.text.lower()):
            cell.text, changed = _MEDALS.get(found[0], found[0]), True
    return changed
