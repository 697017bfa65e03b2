"""A run's progress on standard error: a plain line for each stage, and on a terminal the steps as they run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from analyst.agent.run import Run
from analyst.api.cli.terminal import one_line, tell
from analyst.api.local.progress import narrated

if TYPE_CHECKING:
    from rich.live import Live

_MOST_STEPS = 12
_MARKS = {"waiting": ("·", "dim"), "running": ("›", "cyan"), "done": ("✓", "green"), "failed": ("✗", "red")}


@contextmanager
def showing_progress(run: Run, *, only_looks: bool = False) -> Iterator[None]:
    watched = sys.stderr is not None and sys.stderr.isatty()
    with narrated(run, tell, only_looks=only_looks), _live(run) if watched else nullcontext():
        yield


def _live(run: Run) -> "Live":
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")

    def picture() -> Group:
        record = run.record
        state = run.state
        stage = "Planning" if record.sources else "Reading"
        stage = "Thinking" if state.sent_back else "Looking" if state.is_look else "Running" if record.plan else stage
        spinner.update(text=Text(f"{stage}, {run.deadline.elapsed:.0f} s of {record.deadline:g}"))
        steps = [step for step in record.steps if not step.look or step.status in ("waiting", "running")]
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
