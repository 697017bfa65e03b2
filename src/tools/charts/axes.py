"""Axes, and ticks that can be read."""

import math

import numpy as np

from analyst.tools.charts.columns import Column, Floats
from analyst.tools.charts.drawing import Axis
from analyst.tools.charts.labels import breadth, figure, shorten, wrap

_LETTER = 7.6
_WIDER_CAPITAL = 0.3
_LINE = 17


def quantities(label: str, values: Floats, *, log: bool = False) -> Axis:
    """Whole numbers get no fractional ticks."""
    low, high = float(values.min()), float(values.max())
    if log:
        return Axis(label=label, scale="log", ticks=_log_ticks(values[values > 0]))
    if high - low <= 10 and abs(high) < 1e15 and (values == np.round(values)).all():
        return Axis(label=label, ticks=[(tick, str(tick)) for tick in range(int(low), int(high) + 1)])
    return Axis(label=label)


def _log_ticks(values: Floats) -> list[tuple[float, str]]:
    low, high = np.log10([values.min(), values.max()])
    if high - low < 0.7:
        return []
    steps = (1, 2, 3, 5, 7) if high - low < 1.5 else (1, 2, 5) if high - low < 3 else (1,)
    powers = range(math.floor(low) - 1, min(math.ceil(high) + 1, 308), math.ceil((high - low) / 9))
    ticks = [step * 10.0**power for power in powers for step in steps]
    return [(tick, figure(tick)) for tick in ticks]


def categories(label: str, names: list[str], room: int, *, upright: bool = False, margin: float = 0.6) -> Axis:
    """Names at 0, 1, 2... along `room` pixels: wrapped, else slanted, else thinned. Upright runs downward."""
    limits = (-margin, len(names) - 1 + margin)
    step, angle = 1, 0
    if upright:
        step, limits = math.ceil(len(names) * _LINE / room), limits[::-1]
    elif len(names) > 24 and names[0][:1].isdigit() and (widest := max(map(breadth, names))) <= 10:
        step = math.ceil(len(names) * (widest + 3) * _LETTER / room)
    else:
        capitals = max(breadth(name) + _WIDER_CAPITAL * sum(map(str.isupper, name)) for name in names)
        letters = int(room / len(names) / _LETTER * max(map(breadth, names)) / (capitals or 1)) - 1
        if all(_wraps(name, letters) for name in names):
            ticks = [
                (float(place), wrap(name, letters, 3) if breadth(name) > letters else name)
                for place, name in enumerate(names)
            ]
            return Axis(label=label, scale="category", ticks=ticks, limits=limits)
        angle = 45 if room / len(names) >= 22 else 90
        step = math.ceil(len(names) * 12 / room)
    ticks = [(float(place), shorten(names[place], 36 if upright else 24)) for place in range(0, len(names), step)]
    return Axis(label=label, scale="category", ticks=ticks, angle=angle, limits=limits)


def _wraps(name: str, letters: int) -> bool:
    if breadth(name) <= letters:
        return True
    return letters >= 9 and breadth(name) <= 3 * letters - 16 and all(breadth(word) <= letters for word in name.split())


def positions(label: str, column: Column, room: int, *, log: bool, upright: bool = False) -> tuple[Axis, Floats]:
    """The axis that suits a column's type, and where each row lies on it."""
    if column.kind == "text":
        levels, places = column.levels()
        return categories(label, column.labels(levels), room, upright=upright), places.astype(float)
    if column.kind == "number":
        return quantities(label, column.values, log=log), column.values
    axis = Axis(label=label, scale="date")
    # Over a few days, or a few months, the painters' own ticks would fall between the rows.
    if len(np.unique(column.values[:100])) <= room // 100 >= len(levels := np.unique(column.values)):
        gaps = np.diff(levels)
        if not len(gaps) or gaps.min() / gaps.sum() * room >= 100:
            axis.ticks = list(zip(levels.tolist(), column.labels(levels), strict=True))
    return axis, column.values
