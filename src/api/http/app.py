"""The application: its routes, its door, and what happens when it starts and stops."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI

from agent.services import Services
from api import page
from api.http.dispatcher import Dispatcher
from api.http.door import Door
from api.http.metrics import Metrics
from api.http.refusals import documented, handle_refusals
from api.http.routes import answers, runs, status

log = logging.getLogger("analyst.http")

_THREADS_PER_RUN = 6


def create_app(services: Services) -> FastAPI:
    """The caller closes `services`, after the app has stopped."""
    metrics = Metrics()
    dispatcher = Dispatcher(services, metrics)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # With the default of a few threads, a reply could wait behind other runs' planning and storing.
        threads = ThreadPoolExecutor(_THREADS_PER_RUN * (services.settings.max_runs + 1))
        asyncio.get_running_loop().set_default_executor(threads)
        warming = asyncio.create_task(_warm(services))
        yield
        await dispatcher.drain()
        warming.cancel()
        await asyncio.wait([warming])

    app = FastAPI(
        title="Analyst",
        summary="Questions and files in, typed answers with evidence out.",
        version=status.VERSION,
        lifespan=lifespan,
        docs_url=None,  # Both pages would load scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.dispatcher, app.state.metrics = dispatcher, metrics
    app.add_middleware(Door, settings=services.settings, metrics=metrics)
    handle_refusals(app)
    for router in (answers.router, runs.router, status.router):
        app.include_router(router, responses=documented(401, 403))
    app.include_router(page.router)
    _describe_token(app, required=services.settings.api_token is not None)
    return app


def _describe_token(app: FastAPI, *, required: bool) -> None:
    """The door checks the token, so no route declares it."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}] if required else []
        return document

    app.openapi = openapi  # type: ignore[method-assign]


async def _warm(services: Services) -> None:
    """A request that comes sooner starts what it needs itself."""
    try:
        await services.warm()
    except Exception:
        log.exception("warming up failed")
