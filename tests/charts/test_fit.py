"""Fitting an image under a size limit."""

import io

import numpy as np
import pytest
from PIL import Image

from analyst.tools.charts.fit import fit_image
from analyst.tools.errors import ToolError


def saved(image, format="png"):
    buffer = io.BytesIO()
    image.save(buffer, format)
    return buffer.getvalue()


NOISE = saved(Image.fromarray(np.random.default_rng(0).integers(0, 256, (300, 500, 3), dtype=np.uint8)))


def test_what_fits_is_untouched():
    assert fit_image(NOISE, "png", len(NOISE)) is NOISE


@pytest.mark.parametrize("format", ["png", "webp", "jpeg"])
def test_even_noise_is_fitted_and_keeps_its_shape(format):
    data = fit_image(NOISE, format, 20_000)
    image = Image.open(io.BytesIO(data))
    assert len(data) <= 20_000
    assert image.format.lower() == format
    assert image.width / image.height == pytest.approx(5 / 3, abs=0.02)


def test_transparency_becomes_white():
    data = fit_image(saved(Image.new("RGBA", (20, 20))), "jpeg", 9000)
    assert Image.open(io.BytesIO(data)).getpixel((5, 5)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("data", "limit", "message"),
    [
        (NOISE, 50, "cannot fit in 50 bytes"),
        (NOISE[:5000], 10**6, "damaged"),
        (b"", 10**6, "damaged"),
        (saved(Image.new("L", (9, 9)), "tiff"), 10**6, "not a PNG"),
        (saved(Image.new("1", (6000, 6000))), 10**6, "more than 25,000,000 pixels"),
    ],
    ids=["limit", "cut", "empty", "tiff", "huge"],
)
def test_what_cannot_be_done_says_why(data, limit, message):
    with pytest.raises(ToolError, match=message):
        fit_image(data, "png", limit)
