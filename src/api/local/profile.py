"""Read files and URLs as a run does, and describe them as the planner is told of them."""

import asyncio
from dataclasses import dataclass

from analyst.agent.errors import BadRequest
from analyst.agent.job import Job
from analyst.agent.nodes.intake import surveyed
from analyst.agent.planners.briefing import describe_data
from analyst.agent.run import Run
from analyst.agent.services import Services
from analyst.api.inputs import brief
from analyst.api.local.request import Source, find_attachments, is_url
from analyst.tools.lake import find_locations
from analyst.tools.web import find_urls


@dataclass(frozen=True)
class Profile:
    text: str
    complete: bool
    """Whether every source could be read."""


async def profile_sources(services: Services, sources: list[str], question: str = "") -> Profile:
    """Raises `BadRequest`. No model is called and no record is kept."""
    urls = [source for source in sources if is_url(source)]
    for url in urls:
        if not (find_urls(url) or find_locations(url)):
            raise BadRequest(f"{brief(url)} cannot be fetched. Give an http(s) URL, or Parquet files under s3://.")
    files = [Source(source) for source in sources if not is_url(source)]
    # A run fetches the URLs of its question, and has to have a question.
    asked = "\n".join([question, *(url for url in urls if url not in question)]).strip() or "?"
    run = Run(services, Job(asked, await asyncio.to_thread(find_attachments, files), use_model=False))
    async with surveyed(run) as state:
        settings = services.settings
        text = await asyncio.to_thread(
            describe_data, state.catalog, asked, budget=settings.profile_tokens, values=settings.send_values
        )
        return Profile(text, complete=not state.catalog.problems)
