"""How each task went, and the table, totals and verdict that follow."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from evals.task import Check

SAVED = "saved plan"
HEADER = f"{'task':<32} {'':<9} {'score':>7}  {'planner':<13} {'calls':>5} {'tokens':>7} {'seconds':>7}"

Verdict = Literal["right", "wrong", "partial", "abstained", "error", "skipped"]


@dataclass(frozen=True)
class Outcome:
    task: str
    question: str
    verdict: Verdict
    checks: list[Check] = field(default_factory=list)
    planner: str = "-"
    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    run: str | None = None
    notes: list[str] = field(default_factory=list)
    """How the questions were read, or why there is no answer."""

    @property
    def faults(self) -> list[str]:
        return [f"{check.name}: {check.fault}" for check in self.checks if check.fault]


def row(outcome: Outcome, *, with_faults: bool) -> str:
    score = f"{len(outcome.checks) - len(outcome.faults)}/{len(outcome.checks)}" if outcome.checks else "-"
    line = (
        f"{outcome.task[:32]:<32} {outcome.verdict:<9} {score:>7}  {outcome.planner:<13} "
        f"{outcome.calls:>5} {outcome.tokens:>7,} {outcome.seconds:>7.1f}"
    )
    details = outcome.notes if outcome.verdict in ("error", "skipped") else outcome.faults if with_faults else []
    return "\n    ".join([line, *(_line(detail) for detail in details)])


def totals(outcomes: list[Outcome]) -> dict[str, Any]:
    """The counts are the planners' alone. Runs of a saved plan are counted apart."""
    counts = Counter(outcome.verdict for outcome in outcomes if outcome.planner != SAVED)
    saved = [outcome for outcome in outcomes if outcome.planner == SAVED]
    asked, answered = counts.total() - counts["skipped"], counts["right"] + counts["wrong"]
    return {
        "asked": asked,
        "answered": answered,
        **{verdict: counts[verdict] for verdict in get_args(Verdict)},
        "precision": counts["right"] / answered if answered else None,
        "coverage": answered / asked if asked else None,
        "saved_plans": len(saved),
        "saved_plans_right": sum(outcome.verdict == "right" for outcome in saved),
        "calls": sum(outcome.calls for outcome in outcomes),
        "tokens": sum(outcome.tokens for outcome in outcomes),
    }


def passes(outcomes: list[Outcome], bar: float | None) -> bool:
    if bar is None:
        return all(outcome.verdict in ("right", "skipped") for outcome in outcomes)
    counts = totals(outcomes)
    return not counts["error"] and (counts["precision"] is None or counts["precision"] >= bar)


def summary(outcomes: list[Outcome], bar: float | None, seconds: float) -> str:
    counts = totals(outcomes)
    lines = _by_planner(outcomes) if bar is None else _by_verdict(outcomes, bar)
    lines += [f"{verdict}: {counts[verdict]}" for verdict in ("error", "skipped") if counts[verdict]]
    verdict = "Passed" if passes(outcomes, bar) else "FAILED"
    return "\n".join([*lines, f"{verdict}. {counts['calls']} calls, {counts['tokens']:,} tokens, {seconds:.1f} s."])


def _by_planner(outcomes: list[Outcome]) -> list[str]:
    lines = []
    for planner in sorted({outcome.planner for outcome in outcomes if outcome.checks}):
        own = [outcome for outcome in outcomes if outcome.planner == planner]
        right = sum(outcome.verdict == "right" for outcome in own)
        passed = [not check.fault for outcome in own for check in outcome.checks]
        aside = " (no planner's accuracy)" if planner == SAVED else ""
        lines.append(f"{planner}: {right} of {len(own)} tasks, {sum(passed)} of {len(passed)} checks{aside}")
    return lines


def _by_verdict(outcomes: list[Outcome], bar: float) -> list[str]:
    lines = []
    for outcome in outcomes:
        if outcome.verdict == "wrong":
            details = [*outcome.faults, *(f"read as: {note}" for note in outcome.notes)]
            lines += [f"Wrong, {outcome.task}: {_line(outcome.question)}", *(f"    {_line(text)}" for text in details)]
    counts = totals(outcomes)
    precision, coverage = ("-" if counts[name] is None else f"{counts[name]:.1%}" for name in ("precision", "coverage"))
    return [
        *lines,
        ", ".join(f"{name} {counts[name]}" for name in ("asked", "answered", "right", "wrong", "abstained")),
        f"precision {precision} (the bar is {bar:.0%}), coverage {coverage}",
    ]


def _line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 400 else f"{text[:400]}…"
