"""The planners. Saved, model or builtin, each gives the same `Plan`."""

from dataclasses import dataclass, field
from typing import Protocol

from analyst.agent.context import Context
from analyst.agent.plan import Plan, PlannerName
from analyst.agent.state import State
from analyst.tools.catalog import Catalog


@dataclass(frozen=True)
class Proposal:
    plan: Plan | None = None
    """With no outputs, it is a look. With none at all, the next planner is asked."""
    planner: PlannerName = "builtin"
    warnings: list[str] = field(default_factory=list)
    catalog: Catalog | None = None
    """In place of the state's, where planning has changed it."""


class Planner(Protocol):
    async def __call__(self, state: State, context: Context) -> Proposal: ...
