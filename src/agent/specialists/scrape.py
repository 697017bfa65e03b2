"""The scrape specialist: one table from a page, its later pages, or the pages that it links to."""

from typing import Any, Literal

from pydantic import BaseModel

from analyst.agent.context import Context
from analyst.agent.plan import ScrapeSpec, Step
from analyst.agent.specialists.base import Specialist, Task
from analyst.agent.state import State
from analyst.tools.errors import ToolError
from analyst.tools.lake import find_locations
from analyst.tools.results import Result
from analyst.tools.web import find_urls

_GUIDE = """only for data beyond the pages profiled, or a page that was too slow to answer. `program` is a URL;
`scrape` (null on other steps) has follow: none, next (all pages of a listing, this one included) or links (each link
whose address contains `links`); table: some of the wanted column names; pages: a cap, up to 500. The result is one
table over all the pages, cleaned like the profiled ones. A step that reads columns you have not seen gets the program
""; you will write it once they are known."""


class Crawl(BaseModel):
    follow: Literal["none", "next", "links"] = "none"
    links: str = ""
    table: str = ""
    pages: int = 20


class Scrape(Specialist):
    form = Crawl

    def guide(self, state: State, context: Context) -> str | None:
        asked = "\n".join([*(turn.question for turn in state.turns), state.question])
        return _GUIDE if not state.job.offline and find_urls(asked) and not find_locations(asked) else None

    def completed(self, step: Step, form: Any, state: State, context: Context) -> Step:
        step.scrape = ScrapeSpec(**dict(form) | {"pages": max(1, form.pages)}) if form else None
        return step

    def sources(self, task: Task) -> list[str]:
        return [task.step.id]

    async def perform(self, task: Task) -> Result:
        state, step = task.state, task.step
        url, spec = step.program.strip(), step.scrape or ScrapeSpec()
        if state.job.offline:
            raise ToolError(f"{url} was not fetched, because this run is offline.")
        table, warnings = await task.context.services.web.scrape(
            task.context.workers,
            url,
            state.folder,
            name=step.id.lower(),
            question=state.question,
            timeout=task.timeout,
            **dict(spec),
        )
        return await task.adopt_table(table, warnings)


SPECIALIST = Scrape()
