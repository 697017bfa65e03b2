"""A call's arguments, checked in the caller's thread, as work for the background thread."""

from __future__ import annotations

import asyncio
import atexit
import json
import os
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analyst._frames import is_frame, write_frame
from analyst._result import Evidence, Result
from analyst.agent.errors import BadRequest, describe_crash
from analyst.api.local.background import Background

if TYPE_CHECKING:
    from analyst.api.local.report import Report
    from analyst.api.local.request import Source
    from analyst.api.local.runs import Runs

# A forked process has no thread but its own, so it adds another. The parent's stays, so that nothing of it is closed.
_backgrounds = [Background()]
os.register_at_fork(after_in_child=lambda: _backgrounds.append(Background()))
atexit.register(lambda: background().stop())


def background() -> Background:
    return _backgrounds[-1]


def prepare(
    question: Any,
    data: Iterable[Any],
    plan: Any,
    schema: Any,
    deadline: Any,
    offline: Any,
    workspace: Any,
    after: Any,
    effort: Any,
    parameters: Any,
    project: Any,
    keep: Any,
) -> Callable[[Runs], Awaitable[Result]]:
    if not isinstance(question, str | os.PathLike):
        raise BadRequest(f"The question comes first, as text or a Path, not a {type(question).__name__}.")
    if deadline is not None and not isinstance(deadline, Real):
        raise BadRequest(f"The deadline is a number of seconds, not a {type(deadline).__name__}.")
    if not isinstance(after, Result | str | None):
        raise BadRequest(f"after is an earlier result or its run, not a {type(after).__name__}.")
    if effort not in (None, "quick", "auto", "thorough"):
        raise BadRequest(f"The effort is quick, auto or thorough, not {effort!r:.40}.")
    if not isinstance(parameters, Mapping | None) or any(value is None for value in (parameters or {}).values()):
        raise BadRequest('The parameters are a dict of names and values, such as {"month": "2025-04"}.')
    items = list(_items(data))
    fields: dict[str, Any] = {
        "started": time.monotonic(),
        "question": question if isinstance(question, str) else path_of(question, "question"),
        "plan": _document(plan, "plan"),
        "schema": _document(schema, "schema"),
        "deadline": None if deadline is None else float(deadline),
        "offline": bool(offline),
        "workspace": None if workspace is None else path_of(workspace, "workspace"),
        "after": after.run if isinstance(after, Result) else after,
        "effort": effort,
        "parameters": {str(name): str(value) for name, value in (parameters or {}).items()},
        "project": None if project is None else path_of(project, "project file"),
        "keep": bool(keep),
    }

    async def work(runs: Runs) -> Result:
        from analyst.api.local.request import Request

        copies = Path(tempfile.mkdtemp(prefix="analyst-frames-")) if any(is_frame(item) for item, _ in items) else None
        try:
            sources = await asyncio.to_thread(_sources, items, copies or Path())
        except BaseException:
            if copies:
                shutil.rmtree(copies, ignore_errors=True)
            raise
        try:
            return _result(await runs.answer(Request(**fields, sources=sources, copies=copies)))
        except BadRequest:
            raise
        except Exception as error:
            raise RuntimeError(f"The analyst was stopped by {describe_crash(error)}") from error

    return work


def path_of(given: Any, what: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise BadRequest(f"The {what} cannot be a {type(given).__name__}. Give its path.")
    if not (text := os.fsdecode(given)) or "\0" in text:
        raise BadRequest(f"The path of the {what} is empty, or holds a null character.")
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (never raises)


def _document(given: Any, what: str) -> Any:
    if not isinstance(given, Mapping):
        return None if given is None else path_of(given, what)
    try:
        return json.loads(json.dumps(dict(given)))
    except (TypeError, ValueError) as error:
        raise BadRequest(f"The {what} is not JSON: {error}.") from None


def _items(data: Iterable[Any]) -> Iterator[tuple[Any, str | None]]:
    for given in data:
        if isinstance(given, Mapping):
            yield from ((_checked(item), str(name)) for name, item in given.items())
        elif isinstance(given, list | tuple | Iterator):
            yield from _items(given)
        else:
            yield _checked(given), None


def _checked(item: Any) -> Any:
    if isinstance(item, str | os.PathLike):
        return item if isinstance(item, str) and "://" in item else str(path_of(item, "data"))
    if not is_frame(item):
        raise BadRequest(f"Data must be a path or a DataFrame, not a {type(item).__name__}.")
    return item


def _sources(items: list[tuple[Any, str | None]], copies: Path) -> list[Source]:
    from analyst.api.local.request import Source

    sources = []
    for number, (item, name) in enumerate(items):
        if is_frame(item):
            write_frame(item, copies / f"{number}.parquet")
            item, name = str(copies / f"{number}.parquet"), name or "data"
        sources.append(Source(item, name))
    return sources


def _result(report: Report) -> Result:
    fields = report.summary()
    fields["evidence"] = [Evidence(**item) for item in fields["evidence"]]
    return Result(
        **fields,
        plan=json.loads(plan.to_json()) if (plan := report.plan) else None,
        images={name: image.data for name, image in report.images.items()},
        files=report.files,
        _parquet=report.tables,
    )
