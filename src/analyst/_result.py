"""What a call gives back, and how a notebook shows it."""

import base64
import json
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from analyst._frames import read_frame

if TYPE_CHECKING:
    from pandas import DataFrame

_LONGEST_SHOWN = 5000


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one answer stands on."""

    name: str
    question: str
    reading: str
    """How the question was read, in a sentence."""
    program: str | None
    """The SQL or Python of its last step. `Result.plan` has every step."""
    sources: list[str]
    quotations: list[dict[str, Any]]
    """From documents: each has `source`, `page` and `quote`."""
    warnings: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    answer: Any
    """In the shape that was asked for, as plain JSON values. None stands for no answer."""
    status: Literal["complete", "partial", "failed"]
    run: str
    """The id for `analyst show` and `after`."""
    reasons: dict[str, str]
    """For each answer that is missing, by its name: why."""
    warnings: list[str]
    assumptions: list[str]
    evidence: list[Evidence]
    plan: dict[str, Any] | None
    """To pass as `plan=`, or to save as JSON. None if nothing was answered."""
    images: dict[str, bytes]
    """Each chart, by its answer's name."""
    files: dict[str, bytes]
    """Each deliverable, by its path under `out/`."""
    suggestions: list[str] = field(default_factory=list)
    """Where a question was declined: some that can be answered."""
    _parquet: dict[str, bytes] = field(default_factory=dict)

    @cached_property
    def tables(self) -> "dict[str, DataFrame]":
        """Each answer that is a table, by its name, with its columns' types."""
        return {name: read_frame(data) for name, data in self._parquet.items()}

    @property
    def table(self) -> "DataFrame | None":
        """The first of `tables`."""
        return next(iter(self.tables.values()), None)

    def export(self, path: str | PathLike[str]) -> Path:
        """Write this run and its earlier turns as .html, .pdf, .xlsx or .ipynb. Raises `BadRequest`."""
        from analyst._calls import background, path_of

        target = path_of(path, "export")
        background().call(lambda runs: runs.export(self.run, target))
        return target

    def __repr__(self) -> str:
        notes = "".join(f", {name}={value!r}" for name in ("reasons", "warnings") if (value := getattr(self, name)))
        return f"Result(status={self.status!r}, answer={_cut(repr(self._shown(self.answer)))}{notes})"

    def _repr_html_(self) -> str:
        shown = self._shown(self.answer)
        text = shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False, indent=2)
        notes = [
            *((f"No answer ({name})", reason) for name, reason in self.reasons.items()),
            *(("Warning", warning) for warning in self.warnings),
            *(("Assumed", assumption) for assumption in self.assumptions),
            *(("Try", question) for question in self.suggestions),
        ]
        parts = [f"<pre>{escape(_cut(text))}</pre>"]
        parts += [f'<img alt="{escape(name)}" src="{_data_uri(data)}">' for name, data in self.images.items()]
        parts += [f"<p><b>{escape(label)}:</b> {escape(note)}</p>" for label, note in notes]
        parts.append(f"<details><summary>Evidence for run {escape(self.run)}</summary>")
        parts += [
            f"<p><b>{escape(item.name)}:</b> {escape(item.reading)}</p><pre>{escape(item.program or '')}</pre>"
            for item in self.evidence
        ]
        # The classes keep a notebook from reading the text between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</details></div>'

    def _shown(self, value: Any) -> Any:
        """`value` with a word in place of each image's base64."""
        if isinstance(value, dict):
            return {key: self._shown(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._shown(item) for item in value]
        if isinstance(value, str) and len(value) > 100:
            for data in self.images.values():
                value = value.replace(_data_uri(data), "(image)").replace(base64.b64encode(data).decode(), "(image)")
        return value


def _data_uri(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "webp" if image.startswith(b"RIFF") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
