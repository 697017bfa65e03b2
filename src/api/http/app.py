"""The application: its routes, its middleware, and what happens when it starts and stops."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from typing import Any

from fastapi import FastAPI

from analyst.agent.services import Services
from analyst.api import page
from analyst.api.http.dispatcher import Dispatcher
from analyst.api.http.metrics import Metrics
from analyst.api.http.middleware import RequestMiddleware
from analyst.api.http.refusals import documented, handle_refusals
from analyst.api.http.routes import answers, conversations, runs, status, uploads

log = logging.getLogger("analyst.http")

_THREADS_PER_RUN = 6
_EXPIRY_SECONDS = 3600
# The command line leaves these until they are needed. Here that would be in a first request, some of them on the loop.
_LOADED_LATE = (
    "sqlglot.dialects.duckdb",
    "sqlglot.optimizer.scope",
    "analyst.agent.planners.builtin",
    "jinja2",
    "jsonschema",
)


def create_app(services: Services) -> FastAPI:
    """The caller closes `services`, after the app has stopped."""
    metrics = Metrics()
    dispatcher = Dispatcher(services, metrics)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # With the default of a few threads, a reply could wait behind other runs' planning and storing.
        threads = ThreadPoolExecutor(_THREADS_PER_RUN * (services.settings.max_runs + 1))
        asyncio.get_running_loop().set_default_executor(threads)
        chores = [asyncio.create_task(chore(services)) for chore in (_warm, _expire_records)]
        yield
        await dispatcher.drain()
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)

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
    app.add_middleware(RequestMiddleware, settings=services.settings, metrics=metrics)
    handle_refusals(app)
    for router in (answers.router, runs.router, conversations.router, uploads.router, status.router):
        app.include_router(router, responses=documented(401, 403))
    app.include_router(page.router)
    _describe_token(app, required=services.settings.api_token is not None)
    return app


def _describe_token(app: FastAPI, *, required: bool) -> None:
    """The middleware checks the token, so no route declares it."""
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
        for module in _LOADED_LATE:
            await asyncio.to_thread(import_module, module)
    except Exception:
        log.exception("warming up failed")


async def _expire_records(services: Services) -> None:
    """The store expires records as runs end, which an idle service would never do."""
    while True:
        with suppress(OSError):
            await asyncio.to_thread(services.store.expire)
        await asyncio.sleep(_EXPIRY_SECONDS)
