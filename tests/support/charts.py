"""Tables to draw, a chart of every kind, and a way to look at pixels."""

import datetime as dt
import io
import math
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from analyst.tools.results import HEAD_ROWS, Frame


def frame(folder, **columns):
    table = pa.table(columns)
    path = folder / f"table{len(list(folder.iterdir()))}.parquet"
    pq.write_table(table, path)
    head = [list(row.values()) for row in table.slice(0, HEAD_ROWS).to_pylist()]
    return Frame(path, table.column_names, table.num_rows, head)


def mask(data, colour):
    """Where the picture is plainly that colour."""
    red, green, blue = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), dtype=int).transpose(2, 0, 1)
    return {
        "red": (red > 170) & (green < 90) & (blue < 90),
        "green": (green > 120) & (red < 90) & (blue < 90),
        "blue": (blue > 170) & (blue - red > 80) & (blue - green > 55),
        "orange": (red > 220) & (green > 110) & (green < 190) & (blue < 80),
    }[colour]


def gallery():
    """Name to (spec, columns). Every one is mainly blue."""
    dice = random.Random(1)
    weights = [dice.gauss(50, 12) for _ in range(240)]
    parcels = {
        "weight_kg": weights,
        "cost": [weight * 1.5 + dice.gauss(0, 14) + 20 for weight in weights],
        "depot": [dice.choice(["Harbour", "Airport", "Old town"]) for _ in weights],
        "service": [dice.choice(["Express", "Standard"]) for _ in weights],
    }
    quarters = {
        "quarter": ["Q1", "Q2", "Q3", "Q4"] * 3,
        "depot": [name for name in ("Harbour", "Airport", "Old town") for _ in range(4)],
        "revenue": [Decimal(dice.randrange(800_000, 4_000_000)) / 100 for _ in range(12)],
    }
    days = {
        "day": [dt.date(2024, 1, 1) + dt.timedelta(days=3 * step) for step in range(70)],
        "parcels": [200 + 2 * step + 40 * math.sin(step / 4) for step in range(70)],
    }
    routes = {
        "from": ["Oslo", "Oslo", "Riga", "Bern", "Graz", "Riga"],
        "to": ["Riga", "Bern", "Bern", "Graz", "Lyon", "Oslo"],
    }
    odd = {
        "name": ["北京", "<b>x</b>", "$a$ & $b$", None, "A very long name of a regional office"],
        "n": [5, 3, 4, 1, -2],
    }
    bars = {"kind": "bar", "x": "quarter", "y": "revenue", "series": "depot"}
    cloud = {"kind": "scatter", "x": "weight_kg", "y": "cost", "regression": True}
    return {
        "scatter": (cloud | {"regression_style": "dotted", "regression_color": "red"}, parcels),
        "facets": (cloud | {"series": "service", "facet": "depot", "log_y": True}, parcels),
        "line": ({"kind": "line", "x": "day", "y": "parcels", "regression": True, "regression_style": "dashed"}, days),
        "bar": ({"kind": "bar", "x": "name", "y": "n", "color": "blue"}, odd),
        "grouped": (bars, quarters),
        "stacked": (bars | {"stacked": True, "horizontal": True}, quarters),
        "histogram": ({"kind": "histogram", "x": "cost"}, parcels),
        "box": ({"kind": "box", "x": "depot", "y": "cost", "series": "service"}, parcels),
        "pie": ({"kind": "pie", "x": "depot", "y": "revenue"}, quarters),
        "heatmap": ({"kind": "heatmap", "x": "quarter", "y": "depot", "value": "revenue"}, quarters),
        "network": ({"kind": "network", "x": "from", "y": "to"}, routes),
        "directed": (
            {"kind": "network", "x": "from", "y": "to", "value": "trips", "directed": True},
            routes | {"trips": [5, 1, 9, 3, 2, 4]},
        ),
    }
