"""A call's arguments as the JSON that the engine reads. Paths are made absolute, and DataFrames become files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from analyst._errors import BadRequest
from analyst._frames import is_frame, write_frame


def make_request(
    question: Any,
    data: Iterable[Any],
    plan: Any,
    schema: Any,
    deadline: Any,
    offline: bool,
    workspace: Any,
    started: float,
    folder: Path,
) -> dict[str, Any]:
    if not isinstance(question, str | os.PathLike):
        raise BadRequest(f"The question comes first, as text or a Path, not a {type(question).__name__}.")
    if deadline is not None and not isinstance(deadline, Real):
        raise BadRequest(f"The deadline is a number of seconds, not a {type(deadline).__name__}.")
    fields: dict[str, Any] = {"question": question} if isinstance(question, str) else {}
    fields |= {name: dict(given) for name, given in (("plan", plan), ("schema", schema)) if isinstance(given, Mapping)}
    others = {"question": question, "plan": plan, "schema": schema, "workspace": workspace}
    return fields | {
        "paths": {
            name: _path(given, name) for name, given in others.items() if given is not None and name not in fields
        },
        "sources": [
            _source(item, name, folder / f"{number}.parquet") for number, (item, name) in enumerate(_items(data))
        ],
        "deadline": None if deadline is None else float(deadline),
        "offline": bool(offline),
        "started": started,
    }


def _items(data: Iterable[Any]) -> Iterator[tuple[Any, str | None]]:
    for given in data:
        if isinstance(given, Mapping):
            yield from ((item, str(name)) for name, item in given.items())
        elif isinstance(given, list | tuple | Iterator):
            yield from _items(given)
        else:
            yield given, None


def _source(item: Any, name: str | None, spare: Path) -> tuple[str, str | None]:
    if isinstance(item, str | os.PathLike):
        return (item if isinstance(item, str) and "://" in item else _path(item, "data")), name
    if not is_frame(item):
        raise BadRequest(f"Data must be a path or a DataFrame, not a {type(item).__name__}.")
    write_frame(item, spare)
    return str(spare), name or "data"


def _path(given: Any, what: str) -> str:
    if not isinstance(given, str | os.PathLike):
        raise BadRequest(f"The {what} cannot be a {type(given).__name__}. Give its path.")
    if not (text := os.fsdecode(given)) or "\0" in text:
        raise BadRequest(f"The path of the {what} is empty, or holds a null character.")
    return str(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111 (never raises)
