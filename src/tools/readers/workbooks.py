"""Excel and OpenDocument workbooks: every sheet, with its cells as a person sees them, but not rounded."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from analyst.tools.catalog import Note, Passage, Problem
from analyst.tools.cleaning.dates import is_year
from analyst.tools.cleaning.readings import counted
from analyst.tools.errors import ToolError
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers.cell_formats import MAX_GAP, Formats, read_formats
from analyst.tools.readers.limits import GB, MAX_SHEET_CELLS
from analyst.tools.readers.parts import HIDDEN, Grid, Part, Text
from analyst.tools.readers.selection import chosen_sheets

_MAX_UNPACKED_BYTES = GB
_MAX_REMARKS = 20
_LOCKED = "it is encrypted; save it again without a password"


def read(path: Path, name: str, folder: Path, options: ReadOptions) -> Iterable[Part]:
    formats = _formats(path)
    if far_flung := {each.far_flung for each in formats.values()} - {""}:
        path = _without_gaps(path, far_flung, folder / "closed-up")
        formats = _formats(path)
    try:
        # Given a path, calamine would go by its suffix.
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
    except PasswordError:
        raise ToolError(_LOCKED) from None
    remarks: list[Passage] = []
    wanted = chosen_sheets(workbook.sheet_names, options)
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.name not in wanted:
            continue
        if (sheet := _sheet(workbook, about.name)) is None:
            cause = f"sheet {about.name} spans more than {MAX_SHEET_CELLS:,} cells; clear stray ones, or save it as CSV"
            yield Problem(source=name, cause=cause)
            continue
        grid = _grid(sheet, formats.get(about.name, Formats()))
        if about.visible != SheetVisibleEnum.Visible:
            grid.notes.append(Note(text=HIDDEN))
        if len(wanted) > 1 and (lines := _prose(grid)):
            remarks += [Passage(text=line, heading=about.name) for line in lines]
        elif grid.rows:
            yield grid
    if remarks:
        yield Text("\n\n".join(remark.text for remark in remarks), remarks)


def _sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet | None:
    """None if it spans too many cells."""
    try:
        sheet = workbook.get_sheet_by_name(name)
    except CalamineError as error:
        if "Cell limit" in str(error):
            return None
        raise
    return None if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_SHEET_CELLS else sheet


def _without_gaps(path: Path, sheets: set[str], copy: Path) -> Path:
    """Calamine holds every cell up to the last, so rows far below the others are moved up, to after one empty row."""
    with ZipFile(path) as source, ZipFile(copy, "w") as target:
        for member in source.namelist():
            data = source.read(member)
            target.writestr(member, _closed_up(data) if member in sheets else data)
    return copy


def _closed_up(sheet: bytes) -> bytes:
    last = shift = 0

    def moved(place: re.Match[bytes]) -> bytes:
        nonlocal last, shift
        row = int(place[2])
        shift += row - last - 2 if row - last > MAX_GAP else 0
        last = row
        return place[1] + b"%d" % (row - shift)

    return re.sub(rb'(<(?:row|c) [^>]*?\br="[A-Z]*)([0-9]+)', moved, re.sub(rb"<dimension [^>]*/>", b"", sheet))


def _prose(grid: Grid) -> list[str]:
    """The lines of a cover or a read-me sheet, which is no table."""
    lines: list[str] = []
    for row in grid.rows:
        cells = set(row) - {""}
        if len(cells) > 1:
            return []
        lines += cells
    if len(lines) > _MAX_REMARKS and len(lines[0].split()) <= 2:
        return []  # A column of reviews, say, under its name.
    words = len(" ".join(lines).split())
    titled = 0 < len(lines) <= 5 and len(lines[0].split()) > 2
    return lines if len(lines) == 1 or titled or words > 5 * len(lines) else []


def _formats(path: Path) -> dict[str, Formats]:
    with path.open("rb") as file:
        is_old_office = file.read(2) == b"\xd0\xcf"
    if is_old_office:
        data = path.read_bytes()
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise ToolError(_LOCKED)
        if not any(stream.encode("utf-16-le") in data for stream in ("Workbook", "Book", "WORKBOOK")):
            raise ToolError("it is an old Office file that holds no workbook, or is corrupt; save it as .docx or PDF")
        return {}
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise ToolError(f"it unpacks to more than {_MAX_UNPACKED_BYTES // GB} GB; save its sheets as CSV")
        return read_formats(archive)


def _grid(sheet: CalamineSheet, formats: Formats) -> Grid:
    values = sheet.to_python(skip_empty_area=False)
    rows = [[value if type(value) is str else _text(value) for value in row] for row in values]
    for (row, column), shown in formats.shown.items():
        if row < len(rows) and column < len(rows[row]) and isinstance(value := values[row][column], int | float):
            rows[row][column] = f"{_text(value * 100)}%" if shown == "%" else rows[row][column].zfill(len(shown))
    for row, column, currency in formats.mixed_money():
        if row < len(rows) and column < len(rows[row]) and type(values[row][column]) in (int, float):
            rows[row][column] = f"{rows[row][column]} {currency}"
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]):
            if type(values[top][left]) is float and not is_year(rows[top][left]):
                continue  # A figure is counted once, however many cells it covers.
            for cells in rows[top : bottom + 1]:
                cells[left : right + 1] = [rows[top][left]] * len(cells[left : right + 1])
    typed = frozenset(at for row in values for at, value in enumerate(row) if type(value) is float and value % 1)
    grid = Grid(rows, label=sheet.name, typed=typed)
    if formats.uncomputed > 0:
        text = f"{counted(formats.uncomputed, 'formula')} with no saved value read as null; save the workbook again"
        grid.notes.append(Note(level="warning", text=text))
    if formats.hidden_rows:
        text = f"{counted(formats.hidden_rows, 'row')} that the sheet hides or filters out read like the others"
        grid.notes.append(Note(level="warning", text=text))
    return grid


def _text(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 1e18:
            return str(int(value))
        case float():
            return f"{value:.15g}"  # Spreadsheets keep 15 digits, and the rest is noise.
        case dt.datetime():
            return (value + dt.timedelta(microseconds=500)).isoformat(" ", "milliseconds").removesuffix(".000")
        case dt.timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
