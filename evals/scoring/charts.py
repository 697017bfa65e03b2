"""Judge a chart twice over: by the spec and figure that it was drawn from, and by its pixels.

An image from a Python program has no spec, and is judged by its pixels alone.
"""

import base64
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from PIL import Image

from analyst.tools.charts.spec import ChartSpec
from evals.scoring import pixels
from evals.scoring.patterns import Mentions, Near, differences
from evals.task import Check

Figure = dict[str, Any]
Colours = dict[str, pixels.Mask]

_FILLED = {"bar": True, "histogram": True, "pie": True, "line": False}
_WITHOUT_AXES = ("pie", "network")


@dataclass(frozen=True)
class Chart:
    """What was asked for. Whatever is None was left open."""

    kind: str | None = None
    color: str | None = None
    line_style: str | None = None
    regression: bool = False
    regression_color: str | None = None
    regression_style: str | None = None
    x: str = ""
    """A word of the horizontal axis's label."""
    y: str = ""
    values: list[float] | None = None
    """The heights of the bars or points, in any order."""
    nodes: list[str] | None = None
    format: str = "png"
    data_uri: bool = False
    max_chars: int = 100_000


def judge_chart(wanted: Chart, text: Any, spec: ChartSpec | None, figure: Figure | None) -> list[Check]:
    try:
        image = _decode(wanted, text)
    except (ValueError, OSError) as error:
        return [Check("image", str(error))]
    seen = pixels.colours(image)
    checks = [
        Check(
            "size", f"{len(text):,} characters, over {wanted.max_chars:,}" if len(text) >= wanted.max_chars else None
        ),
        Check.of("kind", _kind_faults(wanted, spec, seen)),
        Check.of("labels", _label_faults(wanted, figure, image)),
    ]
    if wanted.color or wanted.regression_color:
        checks.append(Check.of("colour", _colour_faults(wanted, spec, seen)))
    if wanted.line_style or wanted.regression_style:
        checks.append(Check.of("line style", _style_faults(wanted, spec, seen)))
    if wanted.values and figure:
        checks.append(Check.of("data", _data_faults(wanted.values, figure)))
    return checks


def _decode(wanted: Chart, text: Any) -> Image.Image:
    prefix = f"data:image/{wanted.format};base64," if wanted.data_uri else ""
    if not isinstance(text, str) or not re.fullmatch(rf"{prefix}[A-Za-z0-9+/]+=*", text):
        raise ValueError(f"{str(text)[:30]!r}… is not {prefix or 'raw '}base64")
    image = Image.open(io.BytesIO(base64.b64decode(text.removeprefix(prefix))))
    if image.format != wanted.format.upper():
        raise ValueError(f"it is {image.format}, not {wanted.format.upper()}")
    return image.convert("RGB")


def _kind_faults(wanted: Chart, spec: ChartSpec | None, seen: Colours) -> Iterator[str]:
    if spec and wanted.kind and spec.kind != wanted.kind:
        yield f"the spec says {spec.kind}, not {wanted.kind}"
    if spec and wanted.regression and not spec.regression:
        yield "the spec has no regression line"
    if not seen:
        yield "the image shows no coloured marks"
    elif wanted.kind in _FILLED and pixels.is_filled(next(iter(seen.values()))) != _FILLED[wanted.kind]:
        yield f"the image's marks are not those of a {wanted.kind} chart"


def _label_faults(wanted: Chart, figure: Figure | None, image: Image.Image) -> Iterator[str]:
    has_axes = wanted.kind not in _WITHOUT_AXES
    edges = {"top", "left", "bottom"} if has_axes else {"top"}
    yield from (f"the image has no label at the {edge}" for edge in sorted(edges - pixels.labelled_edges(image)))
    if not figure:
        return
    layout = figure["layout"]
    if not layout.get("title", {}).get("text"):
        yield "the figure has no title"
    for axis, word in (("x", wanted.x), ("y", wanted.y)) if has_axes else ():
        titles = (
            part.get("title", {}).get("text", "") for key, part in layout.items() if key.startswith(f"{axis}axis")
        )
        label = " ".join(titles).strip()
        yield from differences(Mentions([word]), label, f"the {axis} label") if label else [f"no {axis} label"]
    if wanted.kind == "network":
        names = {name for trace in figure["data"] if trace.get("mode") == "text" for name in trace["text"]}
        yield from (f"the node {node} has no label" for node in wanted.nodes or () if node not in names)
        yield from () if names else ["the nodes have no labels"]


def _colour_faults(wanted: Chart, spec: ChartSpec | None, seen: Colours) -> Iterator[str]:
    for part, colour in (("color", wanted.color), ("regression_color", wanted.regression_color)):
        stated = getattr(spec, part, None)
        if colour and stated and colour not in stated.lower() and _family(stated) != colour:
            yield f"the spec's {part} is {stated}, not {colour}"
        if colour and colour not in seen:
            yield f"the image has no {colour}: it has {', '.join(seen) or 'no colour'}"
    marks = [name for name in seen if name != wanted.regression_color]
    if wanted.color in marks[1:] and not wanted.regression:
        yield f"the image is mostly {marks[0]}, not {wanted.color}"


def _family(colour: str) -> str | None:
    try:
        return pixels.family(colour)
    except ValueError:
        return None


def _style_faults(wanted: Chart, spec: ChartSpec | None, seen: Colours) -> Iterator[str]:
    lines = (
        ("line_style", wanted.line_style, wanted.color or next(iter(seen), None)),
        ("regression_style", wanted.regression_style, wanted.regression_color),
    )
    for part, style, colour in lines:
        if style and spec and getattr(spec, part) != style:
            yield f"the spec's {part} is {getattr(spec, part)}, not {style}"
        if style and colour in seen and (drawn := pixels.stroke(seen[colour])) != style:
            yield f"the image's {colour} line is {drawn}, not {style}"


def _data_faults(values: list[float], figure: Figure) -> Iterator[str]:
    trace = figure["data"][0]
    drawn = trace.get("values") or trace.get("x" if trace.get("orientation") == "h" else "y", [])
    expected = [Near(value, 1e-6 * max(1, abs(value))) for value in sorted(values)]
    return differences(expected, sorted(value for value in drawn if value is not None), "drawn")
