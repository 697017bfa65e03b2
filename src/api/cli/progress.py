"""A run's progress on standard error: a plain line for each stage, and on a terminal the steps as they run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from analyst.agent.record import Record
from analyst.agent.run import Event, Run
from analyst.api.cli.terminal import count, one_line, tell

if TYPE_CHECKING:
    from rich.live import Live

_MOST_SOURCES = 5
_MOST_STEPS = 12
_MARKS = {"waiting": ("·", "dim"), "running": ("›", "cyan"), "done": ("✓", "green"), "failed": ("✗", "red")}


@contextmanager
def showing_progress(run: Run) -> Iterator[None]:
    def announce(event: Event, _: str | None) -> None:
        if event == "step":
            return
        record = run.record
        if event == "sources" and record.sources:
            tell(f"read {_sources(record)}")
        elif event == "plan" and run.state.sent_back:
            if not run.state.is_look:
                tell(f"reviewing the plan: {count(len(record.reviews[-1]), 'doubt')}")
        elif event == "plan" and run.state.is_look:
            tell(f"looking at the data: {count(len(run.state.current.steps), 'step')}")
        elif event == "plan":
            tell(f"{record.planner} plan: {count(len(run.state.current.steps), 'step')}")

    run.listeners.append(announce)
    with _live(run) if sys.stderr is not None and sys.stderr.isatty() else nullcontext():
        yield


def _sources(record: Record) -> str:
    named = [item.name + ("" if item.rows is None else f" ({count(item.rows, 'row')})") for item in record.sources]
    more = f" and {len(named) - _MOST_SOURCES} more" if len(named) > _MOST_SOURCES else ""
    return ", ".join(named[:_MOST_SOURCES]) + more


def _live(run: Run) -> "Live":
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")

    def picture() -> Group:
        record = run.record
        stage = "Running" if record.plan else "Planning" if record.sources else "Reading"
        spinner.update(text=Text(f"{stage}, {run.deadline.elapsed:.0f} s of {record.deadline:g}"))
        steps = list(record.steps)
        if len(steps) > _MOST_STEPS:
            steps = sorted(steps, key=lambda step: step.status != "running")[:_MOST_STEPS]
        lines = [
            Text.assemble(
                _MARKS[step.status], " ", one_line(step.reading or step.id), no_wrap=True, overflow="ellipsis"
            )
            for step in steps
        ]
        return Group(*lines, spinner)

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    return Live(console=console, get_renderable=picture, transient=True, redirect_stdout=False, refresh_per_second=8)
