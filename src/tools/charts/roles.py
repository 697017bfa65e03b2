"""Which column plays which part in a chart."""

from collections.abc import Sequence

from analyst.tools.charts.spec import ChartKind, ChartSpec
from analyst.tools.errors import ToolError

# For each kind: the fields that it needs, and those that it may use.
_FIELDS: dict[ChartKind, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "scatter": (("x", "y"), ("series", "facet")),
    "line": (("x", "y"), ("series", "facet")),
    "bar": (("x", "y"), ("series", "facet")),
    "histogram": (("x",), ("y", "series", "facet")),
    "box": (("y",), ("x", "series", "facet")),
    "pie": (("x", "y"), ("facet",)),
    "heatmap": (("x", "y", "value"), ("facet",)),
    "network": (("x", "y"), ("value", "series")),
}
_SWITCHES: dict[str, tuple[ChartKind, ...]] = {
    "regression": ("scatter", "line"),
    "stacked": ("bar", "histogram"),
    "horizontal": ("bar", "histogram", "box"),
}


def cast(spec: ChartSpec, columns: Sequence[str]) -> dict[str, str]:
    """The table's own name for each field of the spec that this kind uses.

    >>> cast(ChartSpec(kind="bar", x="city", y="FARE"), ["City", "Fare"])
    {'x': 'City', 'y': 'Fare'}
    """
    needed, optional = _FIELDS[spec.kind]
    asked = {role: name for role in (*needed, *optional) if (name := getattr(spec, role))}
    if len(needed) == 1 and len(lone := asked.keys() & {"x", "y"}) == 1:
        asked[needed[0]] = asked.pop(lone.pop())
    options = ", ".join(map(repr, columns))
    if absent := [role for role in needed if role not in asked]:
        raise ToolError(f"A {spec.kind} chart needs a column in {' and '.join(absent)}. The columns are {options}.")
    folded = {name.strip().casefold(): name for name in reversed(columns)}
    found = {}
    for role, name in asked.items():
        if match := name if name in columns else folded.get(name.strip().casefold()):
            found[role] = match
        elif (spec.kind, role) != ("histogram", "y"):  # there, "count" only describes what a histogram shows anyway
            raise ToolError(f"The chart's {role} is {name!r}, but there is no such column. The columns are {options}.")
    return found


def in_order(spec: ChartSpec, columns: Sequence[str]) -> ChartSpec:
    """The spec with the parts that its kind needs played by the table's columns, in their order.

    >>> spec = in_order(ChartSpec(kind="bar"), ["city", "fare"])
    >>> spec.x, spec.y
    ('city', 'fare')
    """
    roles = ("x", "y") if spec.kind == "box" and len(columns) > 1 else _FIELDS[spec.kind][0]
    return spec.model_copy(update=dict(zip(roles, columns, strict=False)))


def unused(spec: ChartSpec) -> list[str]:
    """The fields that are set, and that this kind cannot show.

    >>> unused(ChartSpec(kind="pie", x="city", y="fare", series="city", regression=True))
    ['regression']
    """
    needed, optional = _FIELDS[spec.kind]
    columns = [role for role in ("series", "facet", "value") if role not in (*needed, *optional)]
    switches = [name for name, kinds in _SWITCHES.items() if spec.kind not in kinds]
    return [name for name in columns + switches if getattr(spec, name) not in (None, "", False, spec.x, spec.y)]
