"""Run the asynchronous graph from blocking code: a script, or a notebook whose own loop is running."""

import asyncio
import copy
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Checkpointer

_END = object()


def blocking(stream: Any) -> Iterator[Any]:
    """The items of an asynchronous generator."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return _on_own_loop(stream)
    return _on_own_thread(_on_own_loop(stream))


def awaitable(saver: Checkpointer) -> Checkpointer:
    """A saver that has only blocking methods, as `SqliteSaver` has, uses those when it is awaited."""
    if not isinstance(saver, BaseCheckpointSaver):
        return saver

    async def either(name: str, *arguments: Any, **options: Any) -> Any:
        try:
            return await getattr(saver, f"a{name}")(*arguments, **options)
        except NotImplementedError:
            return getattr(saver, name)(*arguments, **options)

    wrapped = copy.copy(saver)
    for name in ("get_tuple", "put", "put_writes"):
        setattr(wrapped, f"a{name}", partial(either, name))
    return wrapped


def _on_own_loop(stream: Any) -> Generator[Any, None, None]:
    async def following() -> Any:
        return await anext(stream, _END)

    with asyncio.Runner() as runner:
        try:
            while (item := runner.run(following())) is not _END:
                yield item
        finally:
            runner.get_loop().run_until_complete(stream.aclose())


def _on_own_thread(items: Generator[Any, None, None]) -> Iterator[Any]:
    with ThreadPoolExecutor(1) as thread:
        try:
            while (item := thread.submit(next, items, _END).result()) is not _END:
                yield item
        finally:
            thread.submit(items.close).result()
