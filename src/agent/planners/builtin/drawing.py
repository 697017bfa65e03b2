"""Parse a request for a chart: its kind, what goes on each axis, and how it looks."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.comparisons import running
from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.measures import aggregate, count, is_measure
from analyst.agent.planners.builtin.query import Expression, Misfit, Query, Unclear
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Term, fold, of_kind, without
from analyst.tools.charts.spec import ChartSpec

_LOOKS = ("colour", "style", "regression", "option")
_JOINING = ("ask", "pause", "and", "between", "use", "by", "versus", "condition", "amount")


def asks_for_chart(terms: list[Term]) -> bool:
    words = [term for term in of_kind(terms, "kind", "draw") if term.words not in ("create", "generate")]
    if words and all(_is_a_thing(term, terms) for term in words):
        raise Misfit
    return bool(words)


def _is_a_thing(word: Term, terms: list[Term]) -> bool:
    """A question may be about a railway line, a bar or the pop chart, and want no picture."""
    questioned = terms[0].words in ("how many", "how much") or (terms[0].kind == "ask" and terms[0].value != "list")
    questioned |= any(term.value == "per" and after is word for term, after in pairwise(terms))
    return questioned and word.words in ("line", "bar", "bars", "pie", "chart", "charts", "plot", "draw")


def read_looks(terms: list[Term]) -> dict[str, Any]:
    """Colours, line styles and options, as fields of a ChartSpec. Those beside "regression line" are that line's."""
    looks: dict[str, Any] = {term.value: True for term in of_kind(terms, "option")}
    for at, term in enumerate(terms):
        if term.kind == "regression":
            looks["regression"] = True
        elif (
            term.kind == "bins"
            and at
            and terms[at - 1].kind == "number"
            and terms[at - 1].value.value in range(1, 1001)
        ):
            looks["bins"] = int(terms[at - 1].value.value)
        elif term.kind in ("colour", "style"):
            following = next((t.kind for t in without(terms[at:], "colour", "style") if t.value != "comma"), None)
            earlier = next((t.kind for t in without(terms[:at], "colour", "style", "and", "pause")[-1:]), None)
            fitted = following == "regression" or (earlier == "regression" and following not in ("decor", "kind"))
            names = ("color", "regression_color") if term.kind == "colour" else ("line_style", "regression_style")
            name = names[fitted]
            if name in looks:
                raise Misfit
            looks[name] = term.words.replace(" ", "") if term.kind == "colour" else term.value
    return looks


@dataclass
class _Parts:
    """What a request names. A role is x, y, series or facet."""

    figure: Expression | None = None
    fields: list[Field] = field(default_factory=list)
    roles: dict[str, Field | None] = field(default_factory=dict)
    grouped_by: list[Field] = field(default_factory=list)


def read_chart(terms: list[Term], base: Query, schema: Schema, clock: Field | None) -> Query:
    _check_colours(terms)
    looks = read_looks(terms)
    kinds = {term.value for term in of_kind(terms, "kind")}
    kinds -= {"bar"} if "histogram" in kinds else set()
    aims = {term.value for term in of_kind(terms, "aim")} | {
        "relation" for term in of_kind(terms, "pair") if term.value == "correlation"
    }
    if (
        len(kinds) > 1
        or (of_kind(terms, "extreme") and any(term.value in ("which", "who") for term in of_kind(terms, "ask")))
        or any(term.value != "correlation" for term in of_kind(terms, "pair"))
    ):
        raise Misfit
    kind = next(iter(kinds), None)
    if "bins" in looks:
        at = terms.index(of_kind(terms, "bins")[0])
        terms = terms[: at - 1] + terms[at + 1 :]
    rest = fold(terms, lambda term: term.kind in (*_LOOKS, *_JOINING, "kind", "aim", "pair", "draw", "decor"))
    rest = fold(rest, lambda term: term.via == "said" and term.value.is_time)
    ordering = ("timeline", "running", "sorted", *(("limit", "extreme") if of_kind(rest, "limit") else ()))
    parts = _read_parts(fold(rest, lambda term: term.kind in ordering), schema)
    timed = (
        of_kind(rest, "timeline", "running")
        or any(term.words.startswith("time") for term in of_kind(terms, "kind"))
        or (kind == "line" and len(parts.fields) < (1 if parts.figure else 2))
    )
    if timed and not any(field.is_time or field.part for field in parts.fields):
        parts.fields.append(clock or _time_axis(schema))
    if not parts.fields or (
        "trend" in aims and not any(field.is_time or field.part for field in parts.fields) and not parts.figure
    ):
        raise Misfit
    if of_kind(rest, "running") and not parts.figure:
        _default_figure(parts, "sum")
    query = _raw(parts, kind, aims, base, looks) or _aggregated(parts, kind, base, looks, rest)
    if query.chart and (
        (query.chart.regression and query.chart.kind not in ("scatter", "line"))
        or (not query.groups and of_kind(rest, "limit", "running"))
    ):
        raise Misfit
    return query


def _time_axis(schema: Schema) -> Field:
    months = [field for field in schema.columns if field.part == "month"]
    return months[0] if months and not any(field.is_time for field in schema.columns) else schema.clock()


def _check_colours(terms: list[Term]) -> None:
    """A table may have "red" among its values."""
    for at, term in enumerate(terms):
        if term.kind == "condition" and ("colour", "colour") in vocabulary.grammar().get(tuple(term.words.split()), []):
            if of_kind(terms[at + 1 : at + 2], "kind", "decor", *_LOOKS):
                raise Misfit
            if not of_kind(terms[at + 1 : at + 2], "rows"):
                raise Unclear(f'"{term.words}" could be the colour of the chart or a value of {term.value.field.text}')


def _read_parts(terms: list[Term], schema: Schema) -> _Parts:
    parts, role = _Parts(), None
    last: Field | None = None
    while terms:
        first = terms[0]
        if first.kind == "channel":
            # "Weight on the x axis" looks back; "x axis: weight" and "coloured by origin" look ahead.
            if (
                first.value in ("x", "y")
                and first.filler & {"in", "as"}
                and (parts.fields or parts.figure)
                and last not in parts.roles.values()
            ):
                parts.roles[first.value] = last
            elif role:
                raise Misfit
            else:
                role = first.value
            terms = terms[1:]
            continue
        figure, named, terms = _read_noun(terms, schema)
        if figure and parts.figure not in (None, figure):
            raise Misfit
        if figure or named:
            parts.figure, last = figure or parts.figure, named
            parts.fields += [named] if named and named not in parts.fields else []
            parts.grouped_by += [named] if named and first.filler & {"by", "versus"} else []
            if role:
                parts.roles[role], role = named, None
    if role:
        raise Misfit
    return parts


def _read_noun(terms: list[Term], schema: Schema) -> tuple[Expression | None, Field | None, list[Term]]:
    """A figure or a column from the start of the terms, and the terms after it."""
    match terms:
        case [Term("aggregate" | "extreme", function) as word, Term("count"), Term("field", named), *rest] | [
            Term("aggregate" | "extreme", function) as word,
            Term("field", named),
            *rest,
        ] if named.is_measure and function not in ("most", "fewest", "latest", "earliest") and not word.via:
            return aggregate(function, named), None, rest
        case [Term("aggregate", "sum"), Term("count"), *_]:
            return _read_noun(terms[1:], schema)
        case [Term("count") as word, Term("field", named) as noun, *rest] if (
            noun.filler <= {"of", "the", "pause"} and "by" not in noun.filler
        ):
            if is_measure(noun):
                return (
                    (aggregate("sum", named), None, rest)
                    if named.adds
                    else (None if word.words == "number of" else count(), named, rest)
                )
            if not of_kind(rest, "field"):
                return count(), named, rest
            if not named.is_entity:
                raise Unclear(f"it could count rows or the distinct values of {named.text}")
            return count(schema.identity(named)), None, rest
        case [Term("count"), Term("rows") as rows, *rest] if "by" not in rows.filler:
            return count(), None, rest
        case [Term("count"), *rest] | [Term("aggregate", "sum"), Term("rows", plural=True), *rest]:
            return count(), None, rest
        case [Term("rows", named) as rows, *rest]:
            labels = rows.filler & {"by", "versus", "limit"}
            return None, named if labels else None, rest
        case [Term("field", named) as noun, *rest] if (
            "all" in noun.filler and named.is_entity and of_kind(rest, "field")
        ):
            return None, None, rest
        case [Term("field", named), *rest]:
            return None, named, rest
    raise Misfit


def _is_discrete(field: Field) -> bool:
    return not field.is_measure or field.has_few_values


def _raw(parts: _Parts, kind: str | None, aims: set[str], base: Query, looks: dict[str, Any]) -> Query | None:
    """The charts that draw each row: scatter, histogram and box."""
    set_aside = [parts.roles.get("series"), parts.roles.get("facet")]
    fields = [field for field in parts.fields if field not in set_aside]
    numbers = [field for field in fields if field.is_measure]
    continuous = [field for field in numbers if not _is_discrete(field)]
    counted = parts.figure == count()
    if parts.figure and not (counted and (continuous or (kind == "histogram" and numbers))):
        return None
    paired = kind == "scatter" or (
        kind is None and (len(continuous) == 2 or (len(numbers) == 2 and ("relation" in aims or "regression" in looks)))
    )
    if paired and not counted:
        axes = (
            continuous
            if len(continuous) == 2
            else numbers
            if len(numbers) == 2
            else [field for field in fields if field.kind != "text"]
        )
        if len(axes) != 2:
            raise Misfit
        x, y = axes[::-1] if axes[1] in parts.grouped_by or axes[1].is_time else axes
        x, y = (y, x) if parts.roles.get("x") is y or parts.roles.get("y") is x else (x, y)
        return _chart("scatter", {"x": x, "y": y}, [field for field in fields if field not in axes], parts, base, looks)
    values = continuous or numbers
    if len(values) != 1:
        return None
    others = [field for field in fields if field is not values[0]]
    if kind == "box":
        return _chart("box", {"y": values[0], **({"x": others[0]} if others else {})}, others[1:], parts, base, looks)
    spread = "distribution" in aims and not (others and (values[0].adds or not continuous))
    if kind == "histogram" or (kind in (None, "bar") and (counted or spread)):
        return _chart("histogram", {"x": values[0]}, others, parts, base, looks)
    return None


def _default_figure(parts: _Parts, function: str | None = None) -> None:
    """With no aggregate named: a count if nothing is measured, a total of what adds up, a mean of what does not."""
    numbers = [
        field
        for field in parts.fields
        if field.is_measure and field not in (parts.roles.get("x"), parts.roles.get("series"))
    ]
    measured = [field for field in numbers if not _is_discrete(field)] or [
        field for field in numbers[:1] if field not in parts.grouped_by and len(parts.fields) > 1
    ]
    if not measured:
        parts.figure = count()
        return
    if len(measured) > 1:
        raise Misfit
    value = measured[0]
    parts.fields.remove(value)
    if not function and not value.metric and any(field.unique for field in parts.fields):
        parts.figure = replace(aggregate("max", value), text=value.text)
    elif not function and (
        value.adds is None or (_is_discrete(value) and not any(field.is_time for field in parts.fields))
    ):
        raise Unclear(f"it does not say whether to total, average or count {value.text}")
    else:
        parts.figure = aggregate(function or ("sum" if value.adds else "mean"), value)


def _aggregated(parts: _Parts, kind: str | None, base: Query, looks: dict[str, Any], terms: list[Term]) -> Query:
    if not parts.figure:
        _default_figure(parts)
    fields = [field for field in parts.fields if field not in (parts.roles.get("series"), parts.roles.get("facet"))]
    if not fields or not parts.figure or kind == "box":
        raise Misfit
    x = parts.roles.get("x") or next((field for field in fields if field.is_time or field.part), fields[0])
    others = [field for field in fields if field is not x]
    if x.is_measure and not _is_discrete(x) and kind not in ("line", "scatter"):
        raise Misfit
    figure = running(parts.figure, x.expression) if of_kind(terms, "running") else parts.figure
    if of_kind(terms, "running") and len(parts.fields) > 1:
        raise Misfit
    kind = (
        "bar"
        if kind == "histogram"
        else kind or ("line" if x.is_time or x.part in ("month", "week", "day", "quarter") else "bar")
    )
    if kind == "heatmap":
        if len(others) != 1:
            raise Misfit
        query = _chart(kind, {"x": x, "y": others[0]}, [], parts, base, looks, value=figure)
    else:
        query = _chart(kind, {"x": x}, others, parts, base, looks, y=figure)
    limits, ends = of_kind(terms, "limit"), of_kind(terms, "extreme" if of_kind(terms, "limit") else "sorted")
    if not limits and not ends:
        return query
    if len(query.groups) > 1 or len(ends) != 1 or ends[0].value in ("latest", "earliest"):
        raise Misfit
    return replace(
        query,
        order=figure,
        descending=ends[0].value in ("max", "most", "descending"),
        limit=limits[0].value if limits else None,
    )


def _chart(
    kind: str,
    axes: dict[str, Field],
    others: list[Field],
    parts: _Parts,
    base: Query,
    looks: dict[str, Any],
    **figure: Expression,
) -> Query:
    """`others` split the marks by colour, or into panels if colour is taken."""
    fields = axes | {role: named for role in ("series", "facet") if (named := parts.roles.get(role))}
    for other in others:
        role = next((role for role in ("series", "facet") if role not in fields), None)
        if not role or not _is_discrete(other) or (other.column.distinct or 0) > 30:
            raise Misfit
        fields[role] = other
    if kind == "pie" and len(fields) > 1:
        raise Misfit
    columns = {role: named.expression for role, named in fields.items()} | figure
    spec = ChartSpec.model_validate({"kind": kind, **{role: column.text for role, column in columns.items()}, **looks})
    groups = tuple(named.expression for named in fields.values()) if figure else ()
    return replace(base, shown=tuple(columns.values()), groups=groups, form="table", chart=spec)
