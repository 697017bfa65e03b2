"""Images, made ready for a vision model: upright, opaque and no larger than it can use."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from PIL import Image, ImageOps

from analyst.tools.errors import ToolError
from analyst.tools.readers.parts import Part, Scan

LONGEST_SIDE = 1568
MAX_PIXELS = 120_000_000
MAX_SCANS = 50
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_LARGEST_PNG = 600_000


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    too_large = ToolError(f"the image has more than {MAX_PIXELS // 10**6} megapixels; scale it down")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path, formats=_FORMATS)
        with image:
            # A TIFF's frames are pages. Those of other formats are an animation.
            pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            for page in range(min(pages, MAX_SCANS)):
                image.seek(page)
                if image.width * image.height > MAX_PIXELS:
                    raise too_large
                image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
                yield save_scan(ImageOps.exif_transpose(image), folder, page + 1 if pages > 1 else None)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise ToolError("the image is damaged or cut short; save it again as PNG or JPEG") from None
    if pages > MAX_SCANS:
        raise ToolError(f"only the first {MAX_SCANS} of its {pages} pages were read; split the file")


def save_scan(image: Image.Image, folder: Path, page: int | None) -> Scan:
    """PNG keeps small print sharp. A photograph would be too large in it, and becomes a JPEG."""
    image = _opaque(image)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    image.info.clear()
    path = folder / f"scan-{uuid4().hex}.png"
    image.save(path, compress_level=3)
    if path.stat().st_size <= _LARGEST_PNG:
        return Scan(path, "image/png", page)
    path.unlink()
    path = path.with_suffix(".jpg")
    image.save(path, quality=88)
    return Scan(path, "image/jpeg", page)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # a plain conversion would clip it to white
        return image.convert("I").point(lambda level: level / 256).convert("L")
    if not image.has_transparency_data:
        return image.convert("L" if image.mode in ("1", "L") else "RGB")
    layer = image.convert("RGBA")
    paper = Image.new("RGB", image.size, "white")
    paper.paste(layer, mask=layer)
    return paper
