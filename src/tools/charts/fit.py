"""An image in the format that was asked for, under a size limit."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from analyst.tools.errors import ToolError
from analyst.tools.results import MAX_PIXELS, ImageFormat

if TYPE_CHECKING:
    from PIL.Image import Image

SMALLEST_SIDE = 160
"""The longer side, in pixels. Below it, a chart says nothing."""


def fit_image(data: bytes, format: ImageFormat, max_bytes: int) -> bytes:
    """`data` itself if it already fits. Else the best that does: fewer colours or lower quality, then fewer pixels."""
    from PIL.Image import Resampling

    image, found = _open(data)
    if found == format and len(data) <= max_bytes:
        return data
    longest, scale = max(image.size), 1.0
    while True:
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        for encoded in _encodings(image.resize(size, Resampling.HAMMING), format):
            if len(encoded) <= max_bytes:
                return encoded
        if max(size) <= SMALLEST_SIDE:
            raise ToolError(
                f"The image cannot fit in {max_bytes:,} bytes: as {format.upper()} it takes {len(encoded):,} even at "
                f"{size[0]}×{size[1]} pixels. Allow a larger size."
            )
        # Bytes grow roughly with the area.
        step = min(max((max(max_bytes, 0) / len(encoded)) ** 0.5, 0.5), 0.85)
        scale = max(scale * step, SMALLEST_SIDE / longest)


def _open(data: bytes) -> tuple[Image, str]:
    """The picture on white, and its format. A program may have made the bytes, so they get three decoders only."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            layer = image.convert("RGBA")
            page = Image.new("RGB", image.size, "white")
            page.paste(layer, mask=layer)
            return page, str(image.format).lower()
    except Image.DecompressionBombError:
        raise ToolError(f"The image has more than {MAX_PIXELS:,} pixels. Draw it smaller, or at a lower dpi.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise ToolError("The image is damaged, or is not a PNG, JPEG or WebP.") from error


def _encodings(image: Image, format: ImageFormat) -> Iterator[bytes]:
    """From the best to the smallest."""
    from PIL.Image import Dither, Quantize

    if format == "png":
        # Median cut would spend its colours on the large areas, and lose a thin line's.
        for colors in (256, 48):
            yield _save(image.quantize(colors, Quantize.FASTOCTREE, dither=Dither.NONE), format)
    elif format == "webp":
        if max(image.size) > 16_383:
            image.thumbnail((16_383, 16_383))
        yield _save(image, format, lossless=True, quality=20, method=1)
        for quality in (88, 60):
            yield _save(image, format, quality=quality, method=3)
    else:
        # Full chroma resolution keeps thin coloured lines their colour.
        for quality in (90, 72, 50):
            yield _save(image, format, quality=quality, subsampling=0)


def _save(image: Image, format: ImageFormat, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
