"""The specialists. Each is the one module of its name here, which defines `SPECIALIST`."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from analyst.agent.specialists.base import Specialist

SpecialistName = Literal["sql", "stats", "chart", "scrape", "documents", "image", "look", "write"]
NAMES: tuple[SpecialistName, ...] = get_args(SpecialistName)


@cache
def specialist(name: str) -> "Specialist":
    found: Specialist = import_module(f"{__name__}.{name}").SPECIALIST
    return found
