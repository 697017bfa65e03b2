"""Read files, URLs and databases as a run does, with no model and no record."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from analyst.agent.errors import BadRequest
from analyst.agent.project import Project
from analyst.agent.run import Run
from analyst.agent.services import Services
from analyst.api.inputs import brief
from analyst.api.local.request import Request, Source, is_url, make_job
from analyst.tools.catalog import Catalog
from analyst.tools.database import is_database_url


@dataclass(frozen=True)
class Profile:
    text: str
    complete: bool
    """Whether every source could be read."""


def request_for(sources: list[str], question: str = "") -> Request:
    """A run fetches the pages and lakes that its question names, and has to have a question. Raises `BadRequest`."""
    from analyst.tools.lake import find_locations
    from analyst.tools.web import find_urls

    urls = [source for source in sources if is_url(source) and not is_database_url(source)]
    for url in urls:
        if not (find_urls(url) or find_locations(url)):
            raise BadRequest(
                f"{brief(url)} cannot be fetched. Give an http(s), s3://, postgresql:// or mysql:// URL, or a file."
            )
    asked = "\n".join([question, *(url for url in urls if url not in question)]).strip() or "?"
    return Request(asked, time.monotonic(), [Source(source) for source in sources if source not in urls])


@asynccontextmanager
async def opened(services: Services, request: Request) -> AsyncIterator[Catalog]:
    """Its tables' rows and its documents' text last as long as the block. Raises `BadRequest`."""
    services.workers.start("data")
    from analyst.agent.nodes.intake import surveyed

    job = await asyncio.to_thread(make_job, request, services.settings)
    async with surveyed(Run(services, replace(job, use_model=False))) as state:
        yield state.catalog


async def read_catalog(services: Services, request: Request) -> Catalog:
    async with opened(services, request) as catalog:
        return catalog


async def profile_sources(
    services: Services, sources: list[str], question: str = "", project: Path | Project | None = None
) -> Profile:
    """The data as the planner is told of it. Raises `BadRequest`."""
    from analyst.agent.planners.briefing import describe_data

    request, settings = replace(request_for(sources, question), project=project), services.settings
    async with opened(services, request) as catalog:
        text = await asyncio.to_thread(
            describe_data, catalog, str(request.question), budget=settings.profile_tokens, values=settings.send_values
        )
    if not sources and catalog == Catalog(metrics=catalog.metrics):
        raise BadRequest("There is nothing to profile. Name a file, a folder or a URL, or a database in analyst.toml.")
    return Profile(text, complete=not catalog.problems)
