"""Set total rows aside, so that sums do not count everything twice. A label alone is not enough: Total is a firm."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal

from analyst.tools.catalog import Note
from analyst.tools.cleaning.marks import unmarked
from analyst.tools.cleaning.numbers import amount
from analyst.tools.cleaning.readings import BLANKS, FOOTNOTES, counted, quoted
from analyst.tools.cleaning.sheet import Row, Sheet, kind_of, value_columns

_WORDS = (
    r"(?:sub-? ?)?totals?|sum|summe|gesamt(?:summe)?|insgesamt|totale|totaal|totalt|suma"
    r"|итого|всего|合计|总计|合計|小计"
)
_HINT = re.compile(_WORDS + r"|overall|\ball\b|combined|ytd|year to date|\*")
_STARS = re.compile(r"(\*{1,5})(?: .*)?")
_LOOSE_LABEL = re.compile(r"all \w+(?: \w+)?|combined|ytd|year to date")
_LABEL = re.compile(rf"(?:{_WORDS}|overall)(?:[ :(].{{0,40}})?|.{{1,40}} (?:{_WORDS}):?|all|{_LOOSE_LABEL.pattern}")
_OPENING_LABEL = re.compile(rf"(?:{_WORDS})(?:[ :].*)?")
_BARE_LABEL = re.compile(rf"(?:{_WORDS}):?")
_SURE_LABEL = re.compile(r"(?:grand total|sub-? ?totals?|totals):?|total:")
_AVERAGE = re.compile(r"(?:average|avg|mean):?")
_SUMMARY = re.compile(rf"{_AVERAGE.pattern}|(?:median|min(?:imum)?|max(?:imum)?|count):?")
_ROUNDING = Decimal("0.005")


class _Run:
    """Consecutive rows. Its sums are kept up to date on demand, so that a table full of labels stays linear."""

    def __init__(self, rows: Sequence[Row] = ()) -> None:
        self.rows = list(rows)
        self._sums: dict[tuple[int, bool], tuple[int, Decimal]] = {}

    def sum(self, column: int, comma: bool = False) -> Decimal:
        summed, total = self._sums.get((column, comma), (0, Decimal()))
        total += sum(_value(row, column, comma) for row in self.rows[summed:])
        self._sums[column, comma] = len(self.rows), total
        return total

    def adds_up_to(self, total: Row, columns: Sequence[int], wary: bool = False) -> bool:
        """Whether a third of its figures are the sums of their columns: the others may be rates or averages.

        `wary` takes one sum among several figures for a coincidence.
        """
        for comma in (False, True):
            figures = {column: value for column in columns if (value := _value(total, column, comma))}
            sums = sum(abs(self.sum(c, comma) - value) <= abs(value) * _ROUNDING for c, value in figures.items())
            if sums and 3 * sums >= len(figures) and (not wary or sums >= min(2, len(figures))):
                return True
        return False


def set_aside_totals(sheet: Sheet) -> Sheet:
    rows = sheet.body()
    labels = {row.line: label for row in rows if (label := _label(row))}
    if 2 * sum(label == "*" for label in labels.values()) > len(rows):
        labels = {line: label for line, label in labels.items() if label != "*"}  # Withheld figures.
    if not labels or 2 * sum(not label.startswith("*") for label in labels.values()) > len(rows) + 1:
        return sheet
    columns = value_columns([row for row in rows if row.line not in labels])
    numeric = [column for column, kind in columns.items() if kind == "number"]
    last = next((row for row in reversed(rows) if not _is_summary(row)), rows[-1])
    totals: list[Row] = []
    above, group = _Run(), _Run()
    for row in rows:
        label = labels.get(row.line, "")
        # Reports mark a subtotal with a star, and each level above it with one more.
        higher = label.startswith("**") and bool(totals) and not group.rows
        if higher or (
            label and above.rows and _is_total(row, label, group, above, numeric, sheet.partial and row is last)
        ):
            totals.append(row)
            group = _Run()
        else:
            above.rows.append(row)
            group.rows.append(row)
    sure = [row for row in totals if row is last or _SURE_LABEL.fullmatch(labels[row.line])]
    if not sure and (len(totals) == 1 or 2 * len(totals) < len(labels)):
        totals = []  # A match or two in mid-table is a coincidence.
    if not totals and len(rows) > 2 and (label := labels.get(rows[0].line, "")):
        wary = bool(_LOOSE_LABEL.fullmatch(label))
        totals = [rows[0]] if _Run(rows[1:]).adds_up_to(rows[0], numeric, wary) else []
    plain = all(_BARE_LABEL.fullmatch(labels[row.line]) or _SURE_LABEL.fullmatch(labels[row.line]) for row in totals)
    if last in totals:
        totals += [row for row in rows if row.line > last.line]
    elif _OPENING_LABEL.fullmatch(labels.get(last.line, "")) and _is_largest(last, rows, numeric):
        text = "the last row is labelled as a total, but is not the sum of the rows above, so it was kept as data"
        sheet = sheet.noting(Note(level="warning", text=text))
    text = f"{counted(len(totals), 'total row')} set aside: {quoted(' '.join(row.filled()) for row in totals)}"
    return sheet.without(totals, Note(level="change" if plain else "assumption", text=text, shows_cells=True))


def set_aside_parents(sheet: Sheet) -> Sheet:
    """Rows that hold the sum of the rows indented under them, which a sum of the column would count twice."""
    rows = sheet.body()
    depths: list[int] = []
    for column in (0, 1):
        cells = ["".join(row.cells[column : column + 1]) for row in rows]
        depths = [len(cell) - len(cell.lstrip(BLANKS)) for cell in cells]
        if len(set(depths)) > 1 and column not in value_columns(rows):
            break
    else:
        return sheet
    numeric = [column for column, kind in value_columns(rows).items() if kind == "number"]
    heads = [at for at in range(len(rows) - 1) if depths[at + 1] > depths[at]]
    parents, several = [], False
    for at in heads:
        end = next((other for other in range(at + 1, len(rows)) if depths[other] <= depths[at]), len(rows))
        children = [rows[other] for other in range(at + 1, end) if depths[other] <= depths[at + 1]]
        if _Run(children).adds_up_to(rows[at], numeric):
            parents.append(rows[at])
            several |= len(children) > 1
    if not several or 2 * len(parents) < len(heads):
        return sheet
    text = (
        f"{counted(len(parents), 'row')} with the sum of the rows indented under them set aside, so that nothing "
        f"is counted twice; the table as typed has them: {quoted(' '.join(row.filled()) for row in parents)}"
    )
    return sheet.without(parents, Note(level="warning", text=text, shows_cells=True))


def ends_with_total(sheet: Sheet) -> bool:
    return any(map(_label, sheet.rows[-5:]))


def set_aside_average(sheet: Sheet) -> Sheet:
    """A last row of means. Among ratings or statistics, "Average" and "mean" are data, and their figures show it."""
    rows = sheet.body()
    if len(rows) < 3 or sheet.partial or not _AVERAGE.fullmatch(rows[-1].filled()[0].lower()):
        return sheet
    *above, last = rows
    figures = [at for at in value_columns(above) if kind_of(last.text(at)) == "number"]
    alone = not any(_is_summary(row) for row in above) and len(last.filled()) == len(figures) + 1
    if figures and alone and any(all(_is_mean(last, above, at, comma) for at in figures) for comma in (False, True)):
        text = f"a last row of averages set aside: {quoted([' '.join(last.filled())])}"
        return sheet.without([last], Note(level="assumption", text=text, shows_cells=True))
    return sheet


def _is_mean(row: Row, above: Sequence[Row], column: int, comma: bool) -> bool:
    values = [value for other in above if (value := amount(other.text(column), comma)) is not None]
    mean = amount(row.text(column), comma)
    if mean is None or not values:
        return False
    return (sum(values, Decimal()) / len(values)).quantize(mean, ROUND_HALF_UP, Context(prec=MAX_PREC)) == mean


def set_aside_unlabelled_total(sheet: Sheet) -> Sheet:
    """A last row of sums, which has nothing where the others have a name, or a word where they have a year."""
    rows = sheet.body()
    if len(rows) < 4 or sheet.partial:
        return sheet
    *above, last = rows
    columns = value_columns(above)
    nameless = not last.text(0) or (kind_of(last.text(0)) == "text" and 0 in columns)
    numeric = [column for column, kind in columns.items() if column and kind == "number"]
    if not nameless or not all(row.text(0) for row in above) or _has_own_words(last, above):
        return sheet
    if not _Run(above).adds_up_to(last, numeric, wary=not last.text(0) and len(above) < 10):
        return sheet
    text = (
        f"a last row without a label, but with the sums of the others, set aside: {quoted([' '.join(last.filled())])}"
    )
    return sheet.without([last], Note(level="assumption", text=text, shows_cells=True))


def _has_own_words(row: Row, above: Sequence[Row]) -> bool:
    """Whether it fills a column of names or dates as the others do, like a record that only lacks its id."""
    words = [at for at in range(1, len(row.cells)) if kind_of(row.text(at)) in ("text", "date")]
    return not _label(row) and any(kind_of(above[-1].text(at)) == kind_of(row.text(at)) for at in words)


def _label(row: Row) -> str:
    if not _HINT.search("\t".join(row.cells).lower()):
        return ""
    texts = (FOOTNOTES.sub("", text).lower().strip("* ") for text in row.filled()[:4] if len(text) < 60)
    first, *others = row.filled()[:3]
    stars = _STARS.fullmatch(next((text for text in others[:1] if not text.strip("*")), first))
    return next((text for text in texts if _LABEL.fullmatch(text)), stars[1] if stars else "")


def _is_summary(row: Row) -> bool:
    return bool(_SUMMARY.fullmatch(row.filled()[0].lower()))


def _is_total(row: Row, label: str, group: _Run, above: _Run, columns: list[int], ends_long_table: bool) -> bool:
    # Only a group's name may stand before the label: after an id of its own, it is a value such as "total loss".
    place = next(at for at in range(len(row.cells)) if label in row.text(at).lower())
    previous = above.rows[-1]
    named = [previous, *group.rows[:1]]
    if any(kind_of(row.text(at)) != "null" and all(row.text(at) != r.text(at) for r in named) for at in range(place)):
        return False
    if _LOOSE_LABEL.fullmatch(label):
        return len(above.rows) > 1 and above.adds_up_to(row, columns, wary=True)
    if _SURE_LABEL.fullmatch(label) or group.adds_up_to(row, columns) or above.adds_up_to(row, columns):
        return True
    if not _BARE_LABEL.fullmatch(label):
        return False
    if ends_long_table:
        return any(abs(_value(row, column)) >= abs(above.sum(column)) > 0 for column in columns)
    # No firm stands in a column of dates, or is merged across columns.
    merged = row.text(place) == row.text(place + 1) and previous.text(place) != previous.text(place + 1)
    return merged or all(kind_of(other.text(place)) in ("number", "date") for other in above.rows[-5:])


def _value(row: Row, column: int, comma: bool = False) -> Decimal:
    return amount(unmarked(row.text(column)), comma) or Decimal()


def _is_largest(total: Row, rows: Sequence[Row], columns: Sequence[int]) -> bool:
    return any(all(_value(total, c) > _value(row, c) for row in rows if row is not total) for c in columns)
