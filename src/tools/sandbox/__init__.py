"""Someone else's Python, run in a confined worker on a run's tables."""

from analyst.tools.sandbox.runner import run_python

__all__ = ["run_python"]
