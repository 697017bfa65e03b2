"""A request, as every way in hands it over, and the clock that it runs against."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from analyst.agent.plan import Plan
from analyst.tools.catalog import Attachment

Missing = Literal["null", "typed"]


@dataclass(frozen=True)
class Deadline:
    seconds: float
    started: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        return max(0.0, self.seconds - self.elapsed)

    def sooner(self, by: float) -> Deadline:
        return Deadline(self.seconds - by, self.started)


@dataclass(frozen=True)
class Job:
    question: str
    attachments: list[Attachment] = field(default_factory=list)
    plan: Plan | None = None
    """A saved plan, to run in place of planning."""
    json_schema: dict[str, Any] | None = None
    deadline: Deadline | None = None
    """Without one, the configured deadline starts with the run."""
    offline: bool = False
    missing: Missing = "null"
    use_model: bool = True
    """False keeps a configured model out of this run, repairs included."""
