"""The child process that does the work: started on first use, shared by all threads, and ended with this one."""

import atexit
import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future, InvalidStateError
from pathlib import Path
from typing import Any

from analyst._errors import BadRequest

# -I hides the caller's own modules, and also packages installed by --user or PYTHONPATH. This puts the latter back.
_BOOTSTRAP = """
import site, sys
at = next((at for at, path in enumerate(sys.path) if path in site.getsitepackages()), len(sys.path))
sys.path[at:at] = sys.argv[1:]
from analyst.api.bridge import main
main()
"""
_SETTINGS = ("ANALYST_", "OPENAI_", "AZURE_OPENAI_", "AWS_")
_REFUSED = 2  # api.bridge.REFUSED
_SECONDS_TO_STOP = 10


class _Engine:
    def __init__(self) -> None:
        self.settings = _settings()
        self.usable = True
        self._waiting: dict[int, Future[Any]] = {}
        self._tickets = itertools.count()
        self._writing = threading.Lock()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _listen)
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-c", _BOOTSTRAP, *_package_folders()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is the caller's to handle
        )
        threading.Thread(target=self._listen, name="analyst", daemon=True).start()

    def enrol(self, reply: Future[Any]) -> int:
        self._waiting[ticket := next(self._tickets)] = reply
        return ticket

    def ask(self, ticket: int, reply: Future[Any], request: str) -> None:
        self._send(f'{{"id": {ticket}, "request": {request}}}')
        reply.add_done_callback(lambda _: self._forget(ticket, cancel=reply.cancelled()))

    def retire(self) -> None:
        """Take no more calls, and end once those under way have."""
        self.usable = False
        if not self._waiting:
            self._hang_up()

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def disown(self) -> None:
        """In a fork: holding the pipe open would keep the parent's engine alive after the parent."""
        assert self._process.stdin
        self._process.stdin.close()

    def _forget(self, ticket: int, *, cancel: bool) -> None:
        self._waiting.pop(ticket, None)
        if cancel:
            self._send(f'{{"id": {ticket}}}')
        if not self.usable:
            self.retire()

    def _send(self, line: str) -> None:
        assert self._process.stdin
        unsent = memoryview(f"{line}\n".encode())
        with self._writing, contextlib.suppress(OSError, ValueError):  # it has ended, and _listen says why
            try:
                while unsent:
                    unsent = unsent[self._process.stdin.write(unsent) :]
            except KeyboardInterrupt:  # half a line would spoil the next one
                self.usable = False
                raise

    def _hang_up(self) -> None:
        assert self._process.stdin
        with self._writing:
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    message = json.loads(line)
                    _settle(self._waiting.get(message["id"]), message)
        with _lock:
            self.usable = False
        self._hang_up()
        status = self._process.wait()
        with self._errors:
            self._errors.seek(0)
            last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        ending = f"the end of its process (status {status}). {last_words}".strip()
        for reply in list(self._waiting.values()):
            _settle(reply, {"refusal": last_words} if status == _REFUSED else {"crash": ending})


_lock = threading.Lock()
_engine: _Engine | None = None


def submit(request: dict[str, Any], reply: Future[Any]) -> None:
    """`reply` gets the result's JSON, or an error. Cancelling it stops the run."""
    global _engine
    try:
        encoded = json.dumps(request)
    except (TypeError, ValueError) as error:
        raise BadRequest(f"The plan or the schema is not JSON: {error}.") from None
    with _lock:
        if _engine and _engine.settings != _settings():  # as when a notebook sets its key after a first try
            _engine.retire()
        if _engine is None or not _engine.usable:
            _engine = _Engine()
        engine, ticket = _engine, _engine.enrol(reply)
    engine.ask(ticket, reply, encoded)


def _settle(reply: Future[Any] | None, message: dict[str, Any]) -> None:
    with contextlib.suppress(InvalidStateError):  # it was cancelled
        if reply is None:
            return
        if "result" in message:
            reply.set_result(message["result"])
        elif "refusal" in message:
            reply.set_exception(BadRequest(message["refusal"]))
        else:
            reply.set_exception(RuntimeError(f"The analyst was stopped by {message['crash']}"))


def _settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}


def _package_folders() -> list[str]:
    """This package's folder first, then the others that hold installed packages."""
    installed = (path for path in map(Path, sys.path) if path.is_absolute() and any(path.glob("*.dist-info")))
    return list(dict.fromkeys(map(str, [Path(__file__).absolute().parents[1], *installed])))


@atexit.register
def _stop() -> None:
    if _engine:
        _engine.stop()


def _start_afresh() -> None:
    global _engine, _lock
    if _engine:
        _engine.disown()
    _engine, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_start_afresh)
