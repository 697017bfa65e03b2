"""What can be told from a chart's pixels alone: its colours, whether its marks are filled, its lines and its labels."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor
from scipy import ndimage

Mask = NDArray[np.bool_]

HUES = {"red": 0, "orange": 32, "yellow": 55, "green": 125, "cyan": 185, "blue": 225, "purple": 280, "pink": 335}
_FEWEST_PIXELS = 100


def family(colour: str) -> str | None:
    """The plain name nearest to a CSS colour, or None for a grey."""
    return next(iter(colours(Image.new("RGB", (10, 10), ImageColor.getrgb(colour)[:3]))), None)


def colours(image: Image.Image) -> dict[str, Mask]:
    """Where each colour is, the commonest first."""
    hue, saturation, value = np.moveaxis(np.asarray(image.convert("HSV")), 2, 0)
    apart = np.abs(np.arange(256)[:, None] * 360 / 255 - np.array(list(HUES.values())))
    nearest = np.minimum(apart, 360 - apart).argmin(axis=1)[hue]
    vivid = (saturation > 55) & (value > 110)
    masks = {name: vivid & (nearest == place) for place, name in enumerate(HUES)}
    ranked = sorted(masks.items(), key=lambda item: -int(item[1].sum()))
    return {name: mask for name, mask in ranked if mask.sum() >= _FEWEST_PIXELS}


def is_filled(mask: Mask) -> bool:
    """Whether the marks are areas, as bars are, and not strokes."""
    inner = ndimage.minimum_filter(mask, size=max(5, mask.shape[1] // 130))
    return bool(inner.sum() > 0.3 * mask.sum())


def stroke(mask: Mask) -> str:
    """Solid, dashed or dotted, by the length of the pieces."""
    pieces, _ = ndimage.label(mask, structure=np.ones((3, 3)))
    lengths = np.array([np.hypot(*pieces[box].shape) for box in ndimage.find_objects(pieces)]) / mask.shape[1]
    if lengths.max() > 0.15:
        return "solid"
    return "dashed" if np.median(lengths) > 0.0105 else "dotted"


def labelled_edges(image: Image.Image) -> set[str]:
    """Those of top, left and bottom at which the outermost ink is one line of words, as tick labels are not."""
    _, saturation, value = np.moveaxis(np.asarray(image.convert("HSV")), 2, 0)
    ink = (value < 130) & (saturation < 160)
    height, width = ink.shape
    # The title is no part of the left edge, and the year in a date axis's corner is no part of the bottom.
    edges = {"top": ink, "left": ink[height // 8 :].T, "bottom": ink[::-1, : width * 9 // 10]}
    return {name for name, turned in edges.items() if _starts_with_words(turned, max(ink.shape))}


def _starts_with_words(ink: Mask, size: int) -> bool:
    rows = np.flatnonzero(ink.any(axis=1))
    if not rows.size or rows[0] > 0.1 * size:
        return False
    line = np.split(rows, np.flatnonzero(np.diff(rows) > 2) + 1)[0]
    columns = np.flatnonzero(ink[line].any(axis=0))
    return bool(0.006 * size < len(line) < 0.04 * size and np.diff(columns).max(initial=0) < 0.02 * size)
