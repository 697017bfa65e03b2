"""The specialists. A new one is a module here, a row in this table, and its name in `SpecialistName`."""

from collections.abc import Awaitable, Callable

from analyst.agent.plan import SpecialistName, Step
from analyst.agent.run import Run
from analyst.agent.specialists import chart, documents, image, scrape, sql, stats
from analyst.tools.results import Result

Specialist = Callable[[Run, Step], Awaitable[Result]]
"""Runs one step whose needs are met. It raises `ToolError` with a cause that the model could mend."""

SPECIALISTS: dict[SpecialistName, Specialist] = {
    "scrape": scrape.perform,
    "sql": sql.perform,
    "stats": stats.perform,
    "chart": chart.perform,
    "documents": documents.perform,
    "image": image.perform,
}
