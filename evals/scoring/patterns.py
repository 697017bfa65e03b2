"""Expected values, and how an answer differs from one.

A plain value expects itself: a number is not its text or a boolean, and lists and keys keep their order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Near:
    value: float
    within: float


@dataclass(frozen=True)
class Mentions:
    """Text with each of `terms` and none of `never`, in any letter case."""

    terms: Sequence[str]
    never: Sequence[str] = ()


@dataclass(frozen=True)
class Having:
    """An object with these entries in any order, and with others too unless `only`."""

    entries: dict[str, Any]
    only: bool = False


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def differences(expected: Any, got: Any, where: str = "") -> Iterator[str]:
    at = f"{where}: " if where else ""
    match expected:
        case Near(value, within):
            if not (is_number(got) and abs(got - value) <= within):
                yield f"{at}{brief(got)} is not within {within:g} of {value}"
        case Mentions(terms, never) if isinstance(got, str):
            yield from (f"{at}{brief(got)} lacks {term!r}" for term in terms if term.lower() not in got.lower())
            yield from (f"{at}{brief(got)} has {term!r}" for term in never if term.lower() in got.lower())
        case Having(entries, only) if isinstance(got, dict):
            yield from (f"{at}no key {key!r}" for key in entries if key not in got)
            yield from (f"{at}an extra key {key!r}" for key in got if only and key not in entries)
            for key in filter(got.__contains__, entries):
                yield from differences(entries[key], got[key], f"{where}.{key}".lstrip("."))
        case dict() if isinstance(got, dict):
            if set(got) == set(expected) and list(got) != list(expected):
                yield f"{at}the keys are in the order {list(got)}"
            yield from differences(Having(expected, only=True), got, where)
        case list() if isinstance(got, list):
            if len(got) != len(expected):
                yield f"{at}{len(got)} items, not {len(expected)}"
            for position, pair in enumerate(zip(expected, got, strict=False)):
                yield from differences(*pair, where=f"{where}[{position}]")
        case _ if got != expected or isinstance(got, bool) != isinstance(expected, bool):
            yield f"{at}{brief(got)}, not {brief(expected)}"


def brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 100 else f"{text[:100]}…"
