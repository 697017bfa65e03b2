"""A fork server: imports the libraries once, forks a child for each call, and watches it until it ends.

It has one thread, which is what makes forking safe, and it exits when the client's end of its socket closes.
"""

import contextlib
import gc
import os
import pkgutil
import selectors
import signal
import socket
import time
from collections import deque
from dataclasses import dataclass

from analyst.tools.workers import child, confinement, preload, watchdog
from analyst.tools.workers.kernel import Kernel
from analyst.tools.workers.limits import MAX_CHILDREN, Limits
from analyst.tools.workers.messages import ORDER_BYTES, Order, Pool

_WATCH_SECONDS = 0.02


@dataclass
class _Child:
    leash: int
    limits: Limits
    inherited_mb: int
    killed_because: str | None = None


class Server:
    def __init__(self, control: socket.socket, pool: Pool, kernel: Kernel) -> None:
        self._control = control
        self._kernel = kernel
        self._children: dict[int, _Child] = {}
        self._waiting: deque[tuple[Order, int, int]] = deque()
        self._unloaded = deque(preload.WHEN_IDLE[pool])
        self._lull = preload.LULL_SECONDS[pool]
        self._selector = selectors.PollSelector()
        self._selector.register(control, selectors.EVENT_READ)
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._selector.register(self._signals, selectors.EVENT_READ)

    def serve(self) -> None:
        last_busy = time.monotonic()
        while True:
            events = self._selector.select(_WATCH_SECONDS if self._children or self._unloaded else None)
            for key, _ in events:
                if key.fd == self._signals:
                    os.read(self._signals, 4096)
                elif key.data:
                    self._kill(key.data, "its caller gave up on it")
                elif not self._take_order():
                    return
            self._reap()
            self._watch()
            while self._waiting and len(self._children) < MAX_CHILDREN:
                self._fork(*self._waiting.popleft())
            if events or self._children:
                last_busy = time.monotonic()
            elif self._unloaded and time.monotonic() - last_busy > self._lull:
                _load(self._unloaded.popleft())

    def _take_order(self) -> bool:
        data, descriptors, _, _ = socket.recv_fds(self._control, ORDER_BYTES, 2)
        if not data:
            return False
        channel, leash = descriptors
        self._waiting.append((Order.unpack(data), channel, leash))
        return True

    def _fork(self, order: Order, channel: int, leash: int) -> None:
        _load(order.target.partition(":")[0])
        server = os.getpid()
        try:
            pid = os.fork()
        except OSError as error:
            os.close(channel)
            _report(leash, f"the machine could not start a process for it ({error.strerror})")
            return
        if pid == 0:
            try:
                signal.set_wakeup_fd(-1)
                confinement.die_with(server)
                child.run(order, channel, self._kernel)
                os._exit(0)
            finally:
                os._exit(1)
        os.close(channel)
        self._children[pid] = _Child(leash, Limits(order.memory_mb, order.disk_mb), watchdog.own_resident_mb())
        self._selector.register(leash, selectors.EVENT_READ, pid)

    def _kill(self, pid: int, reason: str) -> None:
        doomed = self._children[pid]
        if doomed.killed_because is None:
            doomed.killed_because = reason
            self._selector.unregister(doomed.leash)
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _watch(self) -> None:
        for pid, running in self._children.items():
            if (reason := watchdog.excess(pid, running.limits, running.inherited_mb)) is not None:
                self._kill(pid, reason)

    def _reap(self) -> None:
        while self._children:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            if ended := self._children.pop(pid, None):
                if ended.killed_because is None:
                    self._selector.unregister(ended.leash)
                _report(ended.leash, ended.killed_because or _describe(os.waitstatus_to_exitcode(status)))


def _describe(code: int) -> str:
    if code >= 0:
        return f"its process exited with status {code} and gave no result"
    if code == -signal.SIGKILL:
        return "its process was killed, perhaps because the machine ran out of memory"
    return f"its process crashed ({signal.strsignal(-code)})"


def _report(leash: int, reason: str) -> None:
    with contextlib.suppress(OSError):
        os.write(leash, reason.encode())
    os.close(leash)


def _load(name: str) -> None:
    # A module that does not import fails again in the child, which has a caller to tell.
    with contextlib.suppress(Exception):
        loaded = pkgutil.resolve_name(name)
        if ":" in name:
            loaded()
    # A collection in a child would touch, and so copy, every page of inherited objects.
    gc.freeze()


def main(control: int, pool: Pool, kernel: tuple[int, bool]) -> None:
    confinement.library_paths()
    for module in preload.AT_START[pool]:
        _load(module)
    Server(socket.socket(fileno=control), pool, Kernel(*kernel)).serve()
    # The client made this server the leader of a process group, which its children cannot leave.
    os.killpg(os.getpid(), signal.SIGKILL)
