"""A suite is a folder. Its layout says which module reads it."""

from collections.abc import Callable
from pathlib import Path

from evals.suites import api, dabench, everyday, hard, nlv, samples, workspace, wtq
from evals.task import Suite

_LAYOUTS: tuple[tuple[Callable[[Path], bool], Callable[[Path], Suite]], ...] = tuple(
    (module.fits, module.load) for module in (samples, hard, api, workspace, dabench, everyday, wtq, nlv)
)


def load_suite(folder: Path) -> Suite | None:
    return next((load(folder) for fits, load in _LAYOUTS if fits(folder)), None)
