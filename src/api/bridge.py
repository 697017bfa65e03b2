"""The engine behind `import analyst`, in a process of its own.

Each line of input is `{"id", "request"}`, or `{"id"}` to cancel one. Each line of output has that `id`, and a
`result`, a `refusal` or a `crash`. The end of input stops whatever is running, and the process.
"""

import asyncio
import base64
import gc
import json
import logging
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from analyst.agent.errors import BadRequest, describe_crash
from analyst.agent.services import Services
from analyst.api.local.report import Report, answer_request, plan_worth_saving
from analyst.api.local.request import Request, Source
from analyst.api.local.startup import run_with_services

log = logging.getLogger("analyst.bridge")

REFUSED = 2
"""The exit status when a setting is not valid. Standard error says which."""


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a library prints can pass for a reply
    status = 0
    try:
        run_with_services(lambda services: _serve(services, replies))
    except BadRequest as error:
        print(error, file=sys.stderr, flush=True)
        status = REFUSED
    os._exit(status)


async def _serve(services: Services, replies: BinaryIO) -> None:
    services.workers.start("data")
    gc.disable()  # imports make many objects and no garbage
    import analyst.agent.engine  # noqa: F401

    gc.freeze()
    gc.enable()
    requests = asyncio.StreamReader(limit=2**30)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(requests), sys.stdin)
    running: dict[int, asyncio.Task[None]] = {}
    turns, writing = asyncio.Semaphore(services.settings.max_runs), asyncio.Lock()

    def write(reply: dict[str, Any]) -> None:
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()

    async def respond(ticket: int, fields: dict[str, Any]) -> None:
        reply = await _reply(services, fields, turns)
        async with writing:
            await asyncio.to_thread(write, {"id": ticket} | reply)

    def begin(ticket: int, fields: dict[str, Any]) -> None:
        running[ticket] = asyncio.create_task(respond(ticket, fields))
        running[ticket].add_done_callback(lambda _: running.pop(ticket))

    try:
        while (line := await requests.readline()).endswith(b"\n"):
            message = json.loads(line)
            if "request" in message:
                begin(message["id"], message["request"])
            elif task := running.get(message["id"]):
                task.cancel()
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)


async def _reply(services: Services, fields: dict[str, Any], turns: asyncio.Semaphore) -> dict[str, Any]:
    try:
        paths = {name: Path(path) for name, path in fields.pop("paths").items()}
        given: dict[str, Any] = fields | paths | {"sources": [Source(*source) for source in fields["sources"]]}
        return {"result": _result(await answer_request(services, Request(**given), turns))}
    except BadRequest as error:
        return {"refusal": str(error)}
    except Exception as error:
        log.exception("a request failed")
        return {"crash": describe_crash(error)}


def _result(report: Report) -> dict[str, Any]:
    plan = plan_worth_saving(report.record)
    return asdict(report.summary()) | {
        "plan": json.loads(plan.to_json()) if plan else None,
        "images": {name: base64.b64encode(image.data).decode() for name, image in report.images.items()},
        "files": {name: base64.b64encode(data).decode() for name, data in report.files.items()},
    }
