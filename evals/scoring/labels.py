"""Compare an answer with a label that a question set gives as text, whatever the typography of either."""

import datetime as dt
import re
import unicodedata
from contextlib import suppress
from typing import Any

from evals.scoring.patterns import brief, is_number
from evals.task import Check, Reply

_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_FIGURE = re.compile(r"[$€£]?(-?(?:\d[\d,]*\.?\d*|\.\d+))(?:st|nd|rd|th|%| ([a-z]+))?")
_DATES = ("%Y-%m-%d", "%Y-%m-%dt00:00:00", "%Y-%m-%d 00:00:00", "%B %d, %Y", "%d %B %Y", "%b %d, %Y", "%d %b %Y")
_TRUTHS = {True: ("true", "yes"), False: ("false", "no")}


def judge_labels(labels: list[str], reply: Reply, within: float = 0) -> list[Check]:
    """No checks if nothing was answered."""
    if reply.record.status == "failed":
        return []
    got = reply.record.answer
    return [Check("answer", None if same_items(labels, got, within) else f"{brief(got)}, not {brief(labels)}")]


def same_items(labels: list[str], got: Any, within: float = 0) -> bool:
    """In any order. A table of one column counts as its values."""
    left = _items(got)
    for label in labels:
        place = next((place for place, item in enumerate(left) if same(label, item, within)), None)
        if place is None:
            return False
        del left[place]
    return not left


def same(label: str, got: Any, within: float = 0) -> bool:
    label = _plain(label)
    if isinstance(got, bool):
        return label in _TRUTHS[got]
    if is_number(got):
        figure = _figure(label)
        return figure is not None and abs(got - figure) <= within + 1e-9 * abs(figure)
    if not isinstance(got, str):
        return False
    text = _plain(got)
    if re.fullmatch(r"-?[\d,]*\.?\d+", text) and same(label, float(text.replace(",", "")), within):
        return True
    return text == label or (_date(label) is not None and _date(label) == _date(text))


def _items(got: Any) -> list[Any]:
    if isinstance(got, list):
        return [item for part in got for item in _items(part)]
    return _items(list(got.values())) if isinstance(got, dict) and len(got) == 1 else [got]


def _plain(text: str) -> str:
    text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    text = text.translate(str.maketrans("‘’“”‐–—−", "''\"\"----"))
    return " ".join(text.lower().split()).rstrip(".*†‡").strip('"')


def _figure(label: str) -> float | None:
    match = _FIGURE.fullmatch(label)
    return float(match[1].replace(",", "")) * _SCALES.get(match[2], 1) if match else None


def _date(text: str) -> dt.datetime | None:
    for form in _DATES:
        with suppress(ValueError):
            return dt.datetime.strptime(text, form)
    return None
