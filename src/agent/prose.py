"""Fill the references of a text with figures from results, and refuse any other figure that nothing bears out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from analyst.agent.deliverables.conversion import as_decimal, as_text, with_places
from analyst.agent.record import Figure

_REFERENCE = re.compile(r"\{\{(.*?)\}\}")
_PARTS = re.compile(
    r"\s*([\w-]+)((?:\[-?\d+\]|\.[^.\[\]|:]+)*)\s*(\|\s*abs\s*)?(?::\s*(\+?)(,?)(?:\.(\d))?([fd%]?)\s*)?"
)
_NUMBER = re.compile(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
_LIST_MARK = re.compile(r"^[#*\s]*\d+[.)]\s")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+(?![^{]*\}\})")
_MOST_ROWS = 20


@dataclass
class Prose:
    text: str = ""
    figures: list[Figure] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Why sentences were left out."""


def numbers_in(text: str) -> set[Decimal]:
    return {Decimal(number.replace(",", "")) for number in _NUMBER.findall(text)}


def fill(template: str, results: Mapping[str, Any], request: str) -> Prose:
    """`results` are plain values by step, a table as its rows. A typed figure must stand in one, or in `request`.

    >>> prose = fill("It fell by {{gap[0].share|abs:.1%}}. That is 40 orders.", {"gap": [{"share": -0.1234}]}, "")
    >>> prose.text, prose.faults
    ('It fell by 12.3%.', ['40 is in no result.'])
    """
    prose, lines, asked = Prose(), [], numbers_in(request)
    known = {step: set(_numbers(value)) for step, value in results.items()}

    def filled(sentence: str) -> str:
        figures = []

        def figure(reference: re.Match[str]) -> str:
            step, text = _resolved(reference[1], results)
            figures.extend([] if "\n" in text else [Figure(text=text, step=step)])
            return text

        try:
            text = _REFERENCE.sub(figure, sentence)
            for typed in _NUMBER.findall(_REFERENCE.sub(" ", _LIST_MARK.sub("", sentence))):
                number = Decimal(typed.replace(",", ""))
                if number not in asked:
                    step = next((step for step, numbers in known.items() if _is_among(number, numbers)), None)
                    if step is None:
                        raise ValueError(f"{typed} is in no result.")
                    figures.append(Figure(text=typed, step=step))
        except ValueError as fault:
            prose.faults.append(str(fault))
            return ""
        prose.figures += figures
        return text

    for line in template.splitlines():
        if (text := " ".join(filter(None, map(filled, _SENTENCE_END.split(line))))) or not line.strip():
            lines.append(text)
    prose.text = "\n".join(lines).strip()
    return prose


def plain_findings(results: Mapping[str, Any], readings: Mapping[str, str]) -> Prose:
    """What is true whatever the figures are: each step's reading, with its result."""
    parts = {step: _formatted(value) for step, value in results.items() if value is not None}
    text = "\n\n".join(
        (readings[step] or step).rstrip(".") + (":\n\n" if "\n" in part else ": ") + part
        for step, part in parts.items()
    )
    return Prose(text, [Figure(text=part, step=step) for step, part in parts.items() if "\n" not in part])


def _resolved(reference: str, results: Mapping[str, Any]) -> tuple[str, str]:
    """The step and the text of a reference. Raises `ValueError` with what to tell its writer."""
    parts = _PARTS.fullmatch(reference)
    if not parts or parts[1] not in results:
        raise ValueError(f"{{{{{reference}}}}} is not a step's id, a place in its result and a format.")
    step, path, absolute, sign, comma, places, kind = parts.groups()
    value = results[step]
    try:
        for row, key in re.findall(r"\[(-?\d+)\]|\.([^.\[]+)", path):
            value = value[int(row)] if row else (value[0] if isinstance(value, list) else value)[key.strip()]
    except (LookupError, TypeError):
        raise ValueError(f"{{{{{reference}}}}} is no row or column of that result.") from None
    value = _lone_cell(value)
    if value is None:
        raise ValueError(f"{{{{{reference}}}}} is null.")
    if isinstance(value, str) or (number := as_decimal(value)) is None:
        return step, _formatted(value)
    number = abs(number) if absolute else number
    if places is None and not kind:
        return step, _formatted(number) if not (sign or comma) else f"{_short(number):{sign}{comma}f}"
    number = with_places(number * 100 if kind == "%" else number, int(places or 0))
    return step, f"{number or abs(number):{sign}{comma}f}{'%' * (kind == '%')}"


def _lone_cell(value: Any) -> Any:
    is_one = isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict) and len(value[0]) == 1
    return next(iter(value[0].values())) if is_one else value


def _formatted(value: Any) -> str:
    value = _lone_cell(value)
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        rows = [list(value[0]), ["---"] * len(value[0]), *(list(row.values()) for row in value[:_MOST_ROWS])]
        cells = [[" ".join(_formatted(cell).split()).replace("|", r"\|") for cell in row] for row in rows]
        more = f"\n\nOnly the first {_MOST_ROWS} rows are shown." if len(value) > _MOST_ROWS else ""
        return "\n".join(f"| {' | '.join(row)} |" for row in cells) + more
    if isinstance(value, list):
        return ", ".join(map(_formatted, value)) or "none"
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_formatted(item)}" for key, item in value.items())
    number = None if isinstance(value, str) else as_decimal(value)
    # A whole number may be a year or an id, so it gets no separators unless they are asked for.
    return as_text(value) if number is None or isinstance(value, int) else f"{_short(number):f}"


def _short(number: Decimal) -> Decimal:
    """At most two decimals, or three significant digits if that is more."""
    places = max(2, 2 - number.adjusted())
    return with_places(number, places) if -int(number.as_tuple().exponent) > places else number


def _numbers(value: Any) -> Iterator[Decimal]:
    if isinstance(value, dict | list):
        if isinstance(value, list):
            yield Decimal(len(value))
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _numbers(item)
    elif (number := as_decimal(value)) is not None:
        yield abs(number)
    else:
        yield from numbers_in(as_text(value).replace("_", " "))


def _is_among(typed: Decimal, numbers: set[Decimal]) -> bool:
    """As it is, or rounded, or a share as a percentage."""
    half = Decimal("0.5").scaleb(int(typed.as_tuple().exponent))
    return any(abs(typed - number) <= half or (number <= 1 and abs(typed - number * 100) <= half) for number in numbers)
