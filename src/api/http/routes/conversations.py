"""Conversations: a first run, its follow-ups and their versions."""

import asyncio
import datetime as dt

from fastapi import APIRouter
from pydantic import BaseModel

from analyst.agent.record import Summary
from analyst.api.http.refusals import documented
from analyst.api.http.routes import TheDispatcher
from analyst.api.http.routes.runs import MOST_LISTED, TheRecord, require_token

router = APIRouter(responses=documented(404, 422))


class Conversation(BaseModel):
    id: str
    runs: list[Summary]
    """Oldest first."""


class Listed(BaseModel):
    id: str
    created: dt.datetime
    question: str
    files: list[str]
    turns: int
    latest: str


@router.get("/conversations")
async def conversations(dispatcher: TheDispatcher) -> list[Listed]:
    """The conversations that were last added to. Only a service that has a token lists them."""
    require_token(dispatcher)
    grouped: dict[str, list[Summary]] = {}
    for summary in await dispatcher.summaries():
        grouped.setdefault(summary.conversation, []).append(summary)
    return [
        Listed(
            id=first,
            created=runs[-1].created,
            question=runs[-1].question,
            files=runs[0].files,
            turns=len({run.edit_of or run.id for run in runs}),
            latest=runs[0].id,
        )
        for first, runs in list(grouped.items())[:MOST_LISTED]
    ]


@router.get("/runs/{run_id}/conversation")
async def conversation(record: TheRecord, dispatcher: TheDispatcher) -> Conversation:
    """All the runs of this run's conversation."""
    first = record.conversation or record.id
    return Conversation(id=first, runs=[run for run in await dispatcher.summaries() if run.conversation == first][::-1])


@router.delete("/runs/{run_id}/conversation", status_code=204)
async def delete_conversation(record: TheRecord, dispatcher: TheDispatcher) -> None:
    """Remove all its turns, their versions, and every copy of its data."""
    runs = (await conversation(record, dispatcher)).runs
    await asyncio.gather(*(dispatcher.delete(run.id) for run in runs))
