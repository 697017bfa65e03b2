"""What every suite is made of: tasks, the service's replies, and the checks that a judge makes of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analyst.agent.record import Record


@dataclass(frozen=True)
class Check:
    name: str
    fault: str | None = None
    answered: bool = True

    @classmethod
    def of(cls, name: str, faults: Iterable[str]) -> "Check":
        return cls(name, "; ".join(list(faults)[:4]) or None)


@dataclass(frozen=True)
class Reply:
    record: Record
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The plotly figure of each chart step, by the step's id."""


@dataclass(frozen=True)
class Task:
    """The expected answers live in `judge` alone, so they cannot reach the service."""

    name: str
    question: str
    files: dict[str, Path]
    judge: Callable[[Reply], list[Check]]
    """In a suite with a bar, it returns no checks for an abstention."""
    pages: Path | None = None
    """A folder of saved pages, which stand in for the question's URLs."""
    plan: Path | None = None


@dataclass(frozen=True)
class Suite:
    tasks: list[Task]
    bar: float | None = None
    """The share of answered questions that must be right. Without one, every check of every task must pass."""


def files_under(folder: Path, prefix: str = "") -> dict[str, Path]:
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return {prefix + path.relative_to(folder).as_posix(): path for path in paths}
