"""Queries that each give sentences about a table, in a column `finding`, and its charts.

The profile only chooses the columns. The queries make the sentences, so a saved overview is true of new data.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import combinations

from analyst.agent.plan import Step
from analyst.tools.catalog import Column, Table
from analyst.tools.charts.labels import humanise, mid_sentence, shorten
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.facts import statements
from analyst.tools.facts.finding import facts_of
from analyst.tools.facts.names import identified, is_amount, is_whole, says
from analyst.tools.reports.styles import currency_in

_SALES = "revenue|sale|taking|turnover|amount|profit|spend|spending|cost|charge|expense|total"
_COUNTED = "quantity|qty|unit|count|volume|passenger|visit|visitor|ticket|order|fare|report|sold|new"
_NOT_ADDED = "avg|average|mean|median|price|rate|ratio|per|pct|percent|percentage|share|score|index|max|min|balance"
_NO_MEASURE = "lat|latitude|lon|lng|longitude|unnamed|rank|hour|minute|timestamp"
_CODE = re.compile(r"(?:ID|NUM|TYPE|CODE|[_ ]type)$")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_MOST_GROUPS, _MOST_MEASURES, _MOST_COLUMNS = 12, 6, 200
_PERIODS = {"day": (92, "%-d %B %Y"), "month": (10 * 366, "%B %Y"), "year": (10**7, "%Y")}


def make_step(
    name: str, reading: str, program: str, chart: ChartSpec | None = None, needs: list[str] | None = None
) -> Step:
    """The underscore keeps the id apart from every table's name."""
    specialist = "chart" if chart else "sql"
    return Step(id=f"_{name}", specialist=specialist, reading=reading, program=program, chart=chart, needs=needs or [])


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _label(column: Column) -> str:
    return mid_sentence(shorten(humanise(column.name), 60))


def _sentence(words: str, **parts: str) -> str:
    """SQL for `words`, with each `{name}` replaced by the SQL of that name."""
    pieces = re.split(r"\{(\w+)\}", words)
    joined = " || ".join(parts[piece] if at % 2 else quoted(piece) for at, piece in enumerate(pieces) if piece)
    return f"{joined} AS finding"


def _count(sql: str, noun: str = "") -> str:
    return f"format('{{:,}}', {sql})" + (f" || ' {noun}' || repeat('s', ({sql} <> 1)::INT)" if noun else "")


def _percent(part: str, whole: str) -> str:
    share = f"100 * {part} / {whole}"
    return f"if({share} > 0 AND {share} < 0.05, 'under 0.1%', format('{{:.1f}}%', {share}))"


def _at(extreme: str, label: str) -> str:
    """The labels of the rows with the highest or lowest value: all of them, so that a tie is not hidden."""
    return f"string_agg({label}, ' and ') FILTER (value = {extreme})"


@dataclass(frozen=True)
class _Measure:
    """A column that is added up or averaged. With none, rows are counted."""

    column: Column | None = None

    @property
    def adds_up(self) -> bool:
        name = self.column.name if self.column else "count"
        return says(name, f"{_SALES}|{_COUNTED}") and not says(name, _NOT_ADDED)

    @property
    def sql(self) -> str:
        return f"{'sum' if self.adds_up else 'avg'}({_name(self.column.name)})" if self.column else "count(*)"

    @property
    def title(self) -> str:
        if self.column is None:
            return "Number of rows"
        return f"{'Total' if self.adds_up else 'Average'} {_label(self.column)}".replace("Total total", "Total")

    def shown(self, sql: str, *, mean: bool = False) -> str:
        if self.column is None:
            return _count(sql)
        largest = max(abs(float(end or 0)) for end in (self.column.min, self.column.max))
        sign, unit = currency_in(self.column.unit or ""), self.column.unit or ""
        counts = is_whole(self.column) or (largest >= 100 and says(self.column.name, "count|quantity"))
        whole = largest >= 10_000 or (counts and not mean)
        digits = ",.0f" if whole else ".3g" if largest < 1 else ",.1f" if counts else ",.2f"
        after = "" if sign or not unit else f" || {quoted(unit if unit == '%' else f' {unit}')}"
        plain = f"format('{sign}{{:{digits}}}', ({sql})::DOUBLE)"
        for size, word in ((1e9, "billion"), (1e12, "trillion")):
            if largest >= size / 100:
                plain = f"if(abs({sql}) >= {size:g}, format('{sign}{{:,.2f}} {word}', {sql} / {size:g}), {plain})"
        return plain + after


class Findings:
    """One table's columns by the part that they can play, and a query for each kind of statement."""

    def __init__(self, table: Table) -> None:
        facts, self._table, self._columns = facts_of(table), table, table.columns[:_MOST_COLUMNS]
        unsafe = {name for fact in facts for name in fact.amounts}
        unsafe |= {fact.column for fact in facts if fact.kind in ("running", "choices", "variants", "signed")}
        usable = [c for c in self._columns if c.name not in unsafe and 2 * (c.nulls or 0) < table.rows]
        usable = [column for column in usable if (column.distinct or 0) > 1]
        totals = [fact for fact in facts if fact.kind == "total"]
        parts = [f"coalesce({_name(f.column)}::VARCHAR, '') NOT IN ({', '.join(map(quoted, f.cells))})" for f in totals]
        self._whole = _name(table.name)
        self._rows = f"(FROM {self._whole} WHERE {' AND '.join(parts)})" if parts else self._whole
        self.assumptions = [f"The figures leave out the rows that are totals over {fact.column}." for fact in totals]
        self._time = next((c for c in usable if c.kind == "date" and _span(c)), None) or next(
            (c for c in usable if is_whole(c) and says(c.name, "year|time|period") and 1000 < int(c.min or 0) < 3000),
            None,
        )
        self._dates = sum(column.kind == "date" for column in table.columns)
        amounts = [column for column in usable if self._is_measure(column)]
        amounts.sort(key=self._rank)
        self._measures = [_Measure(column) for column in amounts[:_MOST_MEASURES]]
        self._main = self._measures[0] if self._measures else _Measure()
        labels = [c for c in usable if c.kind in ("text", "boolean") or (is_whole(c) and (c.distinct or 0) <= 3)]
        most_groups = min(table.rows / 2, max(_MOST_GROUPS, min(200, table.rows / 5)))
        groups = [c for c in labels if (c.distinct or 0) <= most_groups and c not in (self._time, *amounts)]
        self._groups = sorted(
            groups, key=lambda c: (c.kind != "text", max(c.distinct or 0, _MOST_GROUPS), c.distinct == 2)
        )
        self._flag = next((c for c in groups if c.kind == "boolean" or (c.min, c.max) == ("0", "1")), None)
        names = (c for c in labels if c.distinct == table.rows and identified(c.name) is None)
        self._row_name = next((c for c in names if all(len(value) < 60 for value, _ in c.values)), None)

    def _rank(self, column: Column) -> tuple[int, ...]:
        """Full columns first, then money, then counts. Where each year has a column, the latest."""
        name, is_patchy = column.name, 4 * (column.nulls or 0) > self._table.rows
        is_yearly = sum(bool(_YEAR.search(other.name)) for other in self._columns) > 2
        year = int(found[0]) if is_yearly and (found := _YEAR.search(name)) else 0
        return is_patchy, says(name, _NOT_ADDED), not says(name, _SALES), not says(name, _COUNTED), -year

    def _is_measure(self, column: Column) -> bool:
        if not is_amount(column) or says(column.name, _NO_MEASURE) or re.search("inf|nan", f"{column.min}{column.max}"):
            return False
        rows, distinct = self._table.rows, column.distinct or 0
        is_serial = rows > 9 and distinct == rows == float(column.max or 0) - float(column.min or 0) + 1
        is_clock = 1e9 < float(column.min or 0) < float(column.max or 0) < 2e9
        is_code = _CODE.search(column.name) or distinct <= min(3, rows / 4)
        return not (is_whole(column) and (is_serial or is_clock or is_code))

    def size(self, others: list[Table]) -> Step:
        table, key = self._table, self._table.primary_key or self._table.key
        words = "{source} has {rows} and {columns}{key}."
        parts = {
            "source": quoted(f"The table {table.name}" if others else table.source),
            "rows": _count("count(*)", "row"),
            "key": "''",
        }
        parts["columns"] = quoted(f"{len(table.columns):,} column{'s' * (len(table.columns) != 1)}")
        if key:
            *first, last = (mid_sentence(humanise(name)) for name in key)
            each = quoted(f", with one row for each {', '.join(first)}{' and ' * bool(first)}{last}")
            parts["key"] = f"if(count(DISTINCT ({', '.join(map(_name, key))})) = count(*), {each}, '')"
        if time := self._time:
            words += " It covers {first} to {last}" + (", by {time}." if self._dates > 1 else ".")
            shown = "strftime({}, '%-d %B %Y')" if time.kind == "date" else "{}"
            ends = {"first": f"min({_name(time.name)})", "last": f"max({_name(time.name)})"}
            parts |= {name: shown.format(sql) for name, sql in ends.items()} | {"time": quoted(_label(time))}
        if others:
            words += " Other tables, which are not described here: {others}."
            parts["others"] = quoted(", ".join(other.name for other in others[:5]) + ", and more" * (len(others) > 5))
        return make_step("size", "The size and the period", f"SELECT {_sentence(words, **parts)}\nFROM {self._whole}")

    def amounts(self) -> Step | None:
        queries = []
        for measure in self._measures[:3]:
            assert measure.column
            value, words = _name(measure.column.name), "{title}: {all}. The median row has {median}"
            parts = {name: measure.shown(f"{name}({value})") for name in ("min", "max")}
            parts["all"] = measure.shown(measure.sql, mean=not measure.adds_up)
            parts["median"], parts["top"] = measure.shown(f"median({value})", mean=True), "''"
            if self._row_name:
                names = f"if(count(*) < 3, ' (' || string_agg({_name(self._row_name.name)}, ' and ') || ')', '')"
                top = f"FROM {self._rows} WHERE {value} = (SELECT max({value}) FROM {self._rows})"
                parts["top"] = f"(SELECT {names} {top})"
            sentence = _sentence(
                words + ", and the range is {min} to {max}{top}.", title=quoted(measure.title), **parts
            )
            queries.append(f"SELECT {sentence}\nFROM {self._rows}")
        return make_step("amounts", "The main amounts", "\nUNION ALL\n".join(queries)) if queries else None

    def by_time(self) -> list[Step]:
        if not (time := self._time) or _span(time) == 1:
            return []
        main, when = self._main, _name(time.name)
        grain, period, label = "year", when, "period::VARCHAR"
        if time.kind == "date":
            grain = next(name for name, (days, _) in _PERIODS.items() if (_span(time) or 0) <= days)
            period, label = f"date_trunc('{grain}', {when})::DATE", f"strftime(period, '{_PERIODS[grain][1]}')"
        query = f"SELECT {period} AS {grain}, {main.sql} AS {_name(main.title)}\nFROM {self._rows}\n"
        query += f"WHERE {when} IS NOT NULL\nGROUP BY 1\nHAVING {main.sql} IS NOT NULL\n"
        if main.adds_up and time.kind == "date" and grain != "day":
            days = f"date_diff('day', min({when}), max({when}))"
            is_inner = f"min({when}) > min(min({when})) OVER () AND max({when}) < max(max({when})) OVER ()"
            query += f"QUALIFY {is_inner}\n  OR {days} >= 0.75 * median({days}) OVER ()\n"
            self.assumptions.append(f"Totals by {grain} leave out a first or last {grain} that is only partly covered.")
        title = f"{main.title} by {grain}"
        spec = ChartSpec(kind="line", x=grain, y=main.title, title=title)
        chart = make_step("by_time", title, query + "ORDER BY 1", spec)
        latest = main.shown("arg_max(value, period)", mean=not main.adds_up)
        more = f"' The latest, ' || arg_max({label}, period) || ', had ' || {latest} || '.'"
        more = f"if(arg_max(value, period) IN (high, low), '', {more})"
        return [chart, self._range("trend", chart, "period", label, "on" if grain == "day" else "in", more)]

    def by_group(self) -> list[Step]:
        main, group = self._main, next(iter(self._groups), self._row_name if self._main.column else None)
        if not group:
            return []
        by, title = _name(group.name), f"{main.title} by {_label(group)}"
        query = f"SELECT {by}::VARCHAR AS {by}, {main.sql} AS {_name(main.title)}\nFROM {self._rows}\n"
        query += f"WHERE {by} IS NOT NULL\nGROUP BY 1\nHAVING {main.sql} IS NOT NULL\nORDER BY 2 DESC, 1"
        spec = ChartSpec(kind="bar", x=group.name, y=main.title, title=title, horizontal=True)
        chart, more = make_step("by_group", title, query, spec), "''"
        if main.adds_up:
            share = _percent("high", f"(SELECT {main.sql} FROM {self._rows})")
            more = f"if(low >= 0, ' The highest is ' || {share} || ' of the whole.', '')"
        finding = self._range("groups", chart, "label", "label", "for", more)
        if (group.distinct or 0) > _MOST_GROUPS:
            finding.program = finding.program.replace(f"FROM {chart.id}", f"FROM ({query})")
            chart.program, spec.title = f"{query}\nLIMIT {_MOST_GROUPS}", f"{title}: the top {_MOST_GROUPS}"
        return [chart, finding]

    def _range(self, name: str, chart: Step, key: str, label: str, place: str, more: str) -> Step:
        """Where the chart's value is highest and lowest. A tie of more than three is counted, not listed."""
        parts = {end: self._main.shown(end, mean=not self._main.adds_up) for end in ("high", "low")}
        for end in ("high", "low"):
            ties = f"count(*) FILTER (value = {end})"
            parts[f"at_{end}"] = f"if({ties} > 3, {ties} || ' of them', {_at(end, label)})"
        words = f"{{title}}: highest {place} {{at_high}} ({{high}}), lowest {place} {{at_low}} ({{low}}).{{more}}"
        sentence = _sentence(words, title=quoted(chart.reading), more=more, **parts)
        ranked = f"SELECT *, max(value) OVER () AS high, min(value) OVER () AS low FROM {chart.id} AS t({key}, value)"
        program = f"SELECT {sentence}\nFROM ({ranked})\nWHERE high > low\nGROUP BY high, low"
        return make_step(name, f"{chart.reading}: the highest and the lowest", program)

    def contrasts(self) -> Iterator[Step]:
        """Between groups: of the main amount, and of a yes-or-no column, which is often an outcome."""
        if column := self._main.column:
            untold = self._groups if self._main.adds_up else self._groups[1:]
            shown = partial(self._main.shown, mean=True)
            yield from self._contrast("contrast", f"Average {_label(column)}", _name(column.name), shown, untold)
        if flag := self._flag:
            others = [group for group in self._groups if group is not flag]
            title, value = f"{humanise(flag.name)}, as a share of rows", f"{_name(flag.name)}::INT"
            yield from self._contrast("shares", title, value, lambda share: _percent(share, "1"), others)

    def _contrast(
        self, name: str, title: str, value: str, shown: Callable[[str], str], groups: list[Column]
    ) -> list[Step]:
        """The two groupings that account for most of the value's variance, if that is a tenth or more."""
        means = "\n  UNION ALL ".join(
            f"SELECT {quoted(_label(group))} AS _name, {_name(group.name)}::VARCHAR AS _label, avg({value}) AS mean, "
            f"count({value}) AS _n FROM {self._rows} WHERE _label IS NOT NULL GROUP BY ALL HAVING _n >= 5"
            for group in [group for group in groups if (group.distinct or 0) <= _MOST_GROUPS][:8]
        )
        parts = {end: shown(f"{end}(mean)") for end in ("min", "max")}
        ranked = "list(_label ORDER BY mean, _label)"
        parts |= {"top": f"{ranked}[-1]", "bottom": f"{ranked}[1]", "group": "_name"}
        words = "{title}: {max} where {group} is {top}, against {min} where it is {bottom}."
        between = "sum(_n * mean * mean) - sum(_n * mean) ** 2 / sum(_n)"
        program = (
            f"WITH means AS (\n  {means})\nSELECT {_sentence(words, title=quoted(title), **parts)}\n"
            f"FROM means\nGROUP BY _name\nHAVING {between} > 0.1 * (SELECT var_pop({value}) * count({value}) FROM "
            f"{self._rows})\nORDER BY {between} DESC\nLIMIT 2"
        )
        return [make_step(name, f"{title}: the groups that differ most", program)] if means else []

    def correlation(self) -> Step | None:
        pairs = list(combinations([measure.column for measure in self._measures if measure.column], 2))
        if not pairs or self._table.rows < 20:
            return None
        listed = ",\n  ".join(
            f"{{a: {quoted(humanise(a.name))}, b: {quoted(_label(b))}, r: corr({_name(a.name)}, {_name(b.name)})}}"
            for a, b in pairs
        )
        way, r = "if(r > 0, 'together', 'in opposite directions')", "format('{:.2f}', r)"
        sentence = _sentence("{a} and {b} move {way} (correlation {r}).", a="a", b="b", way=way, r=r)
        program = f"SELECT {sentence}\nFROM (SELECT unnest([\n  {listed}], recursive := true) FROM {self._rows})\n"
        # A nearly perfect correlation is one quantity under two names.
        program += "WHERE abs(r) BETWEEN 0.5 AND 0.98\nORDER BY abs(r) DESC\nLIMIT 1"
        return make_step("correlation", "The strongest correlation", program)

    def extremes(self) -> Step | None:
        if not (column := self._main.column):
            return None
        value = _name(column.name)
        parts = {"rows": _count("count(*)", "row"), "limit": self._main.shown("fence", mean=True)}
        parts |= {"amount": quoted(_label(column)), "max": self._main.shown("max(value)")}
        sentence = _sentence("Unusually high {amount} in {rows}: above {limit}, and up to {max}.", **parts)
        program = (
            f"WITH amounts AS (SELECT {value}::DOUBLE AS value FROM {self._rows}),\n"
            "  quartiles AS (SELECT quantile_cont(value, 0.25) AS q1, quantile_cont(value, 0.75) AS q3 FROM amounts)\n"
            f"SELECT {sentence}\nFROM amounts, (SELECT q3 + 3 * (q3 - q1) AS fence FROM quartiles WHERE q3 > q1)\n"
            "WHERE value > fence\nGROUP BY fence"
        )
        return make_step("extremes", "Values more than three interquartile ranges above the upper quartile", program)

    def gaps(self) -> Step:
        counts = f"SELECT count(*) AS _rows, count(*) - count(COLUMNS(*)) FROM {self._whole}"
        each = f"name || ' (' || {_count('empty', 'row')} || ', ' || {_percent('empty', '_rows')} || ')'"
        listed = f"array_to_string(list({each} ORDER BY empty DESC, name)[:4], ', ')"
        more = f"if(count(*) > 4, ', and in ' || {_count('count(*) - 4', 'other column')}, '')"
        program = (
            f"SELECT if(count(*) = 0, 'No cell is empty.', 'Values are missing in ' || {listed} || {more} || '.') "
            f"AS finding\nFROM ({counts}) UNPIVOT (empty FOR name IN (COLUMNS(* EXCLUDE _rows)))\nWHERE empty > 0"
        )
        return make_step("gaps", "Empty cells", program)

    def repeats(self) -> Step:
        found = f"{_count('extra', 'row')} || if(extra > 1, ' repeat', ' repeats') || ' an earlier row exactly.'"
        extra = f"SELECT count(*) - (SELECT count(*) FROM (SELECT DISTINCT * FROM {self._whole})) AS extra"
        program = f"SELECT if(extra > 0, {found}, 'No row is repeated.') AS finding\nFROM ({extra} FROM {self._whole})"
        return make_step("repeats", "Repeated rows", program)

    def cautions(self) -> Step | None:
        labels = {column.name for column in self._columns if (column.distinct or 0) <= 200}
        facts = [fact for fact in facts_of(self._table) if fact.kind not in ("name", "repeats")]
        facts = [fact for fact in facts if fact.kind != "variants" or fact.column in labels]
        facts = [fact for fact in facts if fact.kind != "signed" or says(fact.column, _SALES)]
        links = [link for link in self._table.links if link.matched not in (None, 1)]
        said = statements(self._table.model_copy(update={"facts": facts, "links": links, "key": [], "primary_key": []}))
        program = f"SELECT unnest([{', '.join(map(quoted, said[:5]))}]) AS finding"
        return make_step("cautions", "What was measured when the table was read", program) if said else None


def _span(column: Column) -> int | None:
    """In days."""
    try:
        return (date.fromisoformat((column.max or "")[:10]) - date.fromisoformat((column.min or "")[:10])).days
    except ValueError:
        return None
