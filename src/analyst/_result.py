"""What a call gives back, and how a notebook shows it."""

import base64
import json
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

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
    """The id for `analyst show`."""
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


def parse_result(fields: dict[str, Any]) -> Result:
    decoded: dict[str, Any] = {
        kind: {name: base64.b64decode(text) for name, text in fields[kind].items()} for kind in ("images", "files")
    }
    decoded["evidence"] = [Evidence(**item) for item in fields["evidence"]]
    return Result(**fields | decoded)


def _data_uri(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "webp" if image.startswith(b"RIFF") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
