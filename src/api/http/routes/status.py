"""Routes about the service itself."""

import asyncio
from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from analyst.api.http.routes import TheDispatcher

VERSION = version("data-analyst-agent")

router = APIRouter()


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    detail: str | None = None


class Info(BaseModel):
    version: str
    planner: Literal["model", "builtin"]
    model: str | None
    deadline: float
    max_upload_mb: int
    python: bool


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", openapi_extra={"security": []}, response_model_exclude_none=True)
async def health(dispatcher: TheDispatcher) -> Health:
    """Ready for requests. The port opens only once that is so, and closes as soon as the service is told to stop."""
    if problem := await asyncio.to_thread(dispatcher.services.store.problem):
        return Health(
            status="degraded", detail=f"{problem}. POST /api/ answers, but no run is kept, and /runs refuses."
        )
    return Health(status="ok")


@router.get("/info")
async def info(dispatcher: TheDispatcher) -> Info:
    """What this service can do, and its defaults."""
    settings = dispatcher.services.settings
    return Info(
        version=VERSION,
        planner="model" if settings.has_model else "builtin",
        model=settings.model if settings.has_model else None,
        deadline=settings.deadline,
        max_upload_mb=settings.max_upload_mb,
        python=dispatcher.services.workers.sandbox_problem() is None,
    )


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
