"""The caller's side: hand a call to a fork server, and trust nothing that comes back."""

import asyncio
import contextlib
import json
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from analyst.tools.errors import ToolError
from analyst.tools.values import decode, encode
from analyst.tools.workers import kernel, limits
from analyst.tools.workers.launcher import ServerProcess
from analyst.tools.workers.messages import Order, Pool, Request

_PROGRAM_DISK_MB = 1024
_PROGRAM_REPLY_BYTES = 16 * limits.MB
_LARGE_REPLY_BYTES = 256 * 1024
_DEATH_SECONDS = 0.25


class _ServerLost(Exception):
    pass


class Workers:
    """Two fork servers, each started when first needed and replaced if it dies. Every call gets a fresh child."""

    def __init__(self, *, memory_mb: int = 2048, unconfined_python: bool = False) -> None:
        self._memory_mb = memory_mb
        self._unconfined_python = unconfined_python
        self._kernel = kernel.probe()
        self._servers: dict[Pool, ServerProcess] = {}
        self._closings = 0
        self._starting = threading.Lock()

    def start(self, *pools: Pool) -> None:
        """Returns at once: the servers import their libraries while the caller gets on with something else."""
        for pool in pools:
            self._server(pool)

    def sandbox_problem(self) -> str | None:
        """Why Python programs are refused here, or None."""
        lacking = self._kernel.lacks()
        if not lacking or self._unconfined_python:
            return None
        return (
            f"Python programs are refused because this system has no {' or '.join(lacking)} to confine them. "
            "Use SQL, run on Linux 5.13 or newer with Landlock enabled, or set ANALYST_UNCONFINED_PYTHON=true "
            "if you trust every caller and every input."
        )

    async def call(
        self,
        target: str,
        payload: Any,
        *,
        read: Sequence[Path],
        write: Path,
        timeout: float,
        pool: Pool = "data",
        program: bool = False,
    ) -> Any:
        """Run "package.module:function" on `payload` in a child that sees only `read` and the folder `write`.

        With `program`, the target runs someone else's Python: it is refused where it cannot be confined, has less
        disk and a shorter reply, and is dead by the time that this returns. Every failure is a ToolError.
        """
        if program and (problem := self.sandbox_problem()):
            raise ToolError(problem)
        order = Order(target, self._memory_mb, _PROGRAM_DISK_MB if program else limits.current.disk_mb)
        paths = [str(path.absolute()) for path in read]
        request = Request(encode(payload), paths, str(write.absolute()), timeout, program)  # noqa: ASYNC240 (no I/O)
        try:
            async with asyncio.timeout(timeout):
                reply = await self._ask(pool, order, request)
        except TimeoutError:
            raise ToolError(f"The work was stopped: it timed out after {max(timeout, 0):.3g} s.") from None
        except OSError as error:
            raise ToolError(f"No worker could be started: {error}.") from error
        return await asyncio.to_thread(_parse, reply) if len(reply) > _LARGE_REPLY_BYTES else _parse(reply)

    async def aclose(self) -> None:
        self._closings += 1
        await asyncio.to_thread(self._stop_servers)

    def _server(self, pool: Pool, *, lost: ServerProcess | None = None) -> ServerProcess:
        """The pool's server, which is started if there is none, or if it is the one that was `lost`."""
        with self._starting:
            if lost and self._servers.get(pool) is lost:
                self._servers.pop(pool).stop()
            if pool not in self._servers:
                self._servers[pool] = ServerProcess(pool, self._kernel)
            return self._servers[pool]

    def _stop_servers(self) -> None:
        with self._starting:
            while self._servers:
                self._servers.popitem()[1].stop()

    async def _ask(self, pool: Pool, order: Order, request: Request) -> bytearray:
        closings = self._closings
        server = self._servers.get(pool) or await asyncio.to_thread(self._server, pool)
        with contextlib.suppress(_ServerLost):
            return await _exchange(server, order, request)
        if self._closings != closings:
            raise ToolError("The work was stopped: the service is shutting down.")
        try:
            return await _exchange(await asyncio.to_thread(self._server, pool, lost=server), order, request)
        except _ServerLost:
            raise ToolError("The worker's server died, and so did its replacement. The log may say why.") from None


async def _exchange(server: ServerProcess, order: Order, request: Request) -> bytearray:
    channel, their_channel = socket.socketpair()
    with channel, their_channel:
        leash, their_leash = socket.socketpair()
        with leash, their_leash:
            channel.setblocking(False)
            leash.setblocking(False)
            await _hand_over(server, order, their_channel, their_leash)
            try:
                reply = await _converse(channel, request)
            except BaseException:
                await _stop(leash)
                raise
            # A child that was cut short leaves no reply, or half of one.
            if reply.endswith(b"\n") and not request.program:
                return reply
            ending = await _receive(leash, 1024)
            if not ending:
                raise _ServerLost
            if not reply.endswith(b"\n"):
                raise ToolError(f"The work was stopped: {ending.decode()}.")
            return reply


async def _hand_over(server: ServerProcess, order: Order, *ends: socket.socket) -> None:
    while True:
        try:
            socket.send_fds(server.control, [order.pack()], [end.fileno() for end in ends])
            break
        except BlockingIOError:
            await asyncio.sleep(0.01)
        except OSError as error:
            if isinstance(error, ConnectionError) or server.control.fileno() < 0:
                raise _ServerLost from None
            raise
    for end in ends:
        end.close()


async def _converse(channel: socket.socket, request: Request) -> bytearray:
    with contextlib.suppress(OSError):  # the child is gone, and the leash will say why
        await asyncio.get_running_loop().sock_sendall(channel, json.dumps(request).encode())
        channel.shutdown(socket.SHUT_WR)
    return await _receive(channel, _PROGRAM_REPLY_BYTES if request.program else limits.MAX_REPLY_BYTES)


async def _receive(source: socket.socket, limit: int) -> bytearray:
    data = bytearray()
    with contextlib.suppress(ConnectionError):
        while chunk := await asyncio.get_running_loop().sock_recv(source, 1 << 18):
            data += chunk
            if len(data) > limit:
                raise ToolError(f"The result is larger than {limit // limits.MB} MB. Aggregate it, or return less.")
    return data


async def _stop(leash: socket.socket) -> None:
    """Have the child killed, and give it a moment to die: the caller is about to remove its folder."""
    with contextlib.suppress(OSError):  # TimeoutError is one
        leash.shutdown(socket.SHUT_WR)
        async with asyncio.timeout(_DEATH_SECONDS):
            await _receive(leash, 1024)


def _parse(reply: bytearray) -> Any:
    try:
        message = json.loads(reply)
        if "error" not in message:
            return decode(message["value"])
        error = str(message["error"])[:4000]
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
        error = "The worker's reply could not be read."
    raise ToolError(error)
