"""The services of a local process, from the environment, with its log in a file and not on the caller's screen."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from analyst.agent.errors import BadRequest
from analyst.agent.services import Services
from analyst.agent.settings import Settings
from analyst.api.http.logs import JsonFormatter

LOG_NAME = "analyst.log"

T = TypeVar("T")


def load_settings() -> Settings:
    try:
        settings = Settings()
    except ValidationError as error:
        faults = (f"{_variable(str(fault['loc'][0]))} is not valid: {fault['msg']}." for fault in error.errors())
        raise BadRequest(f"{' '.join(faults)} Correct or unset it.") from None
    settings.home = settings.home.absolute()  # A program that imports us may change its working folder.
    return settings


class _LogFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A data folder that cannot be written costs only the log."""


def log_to_file(settings: Settings, logger: str | None = None) -> None:
    """Without a `logger`, every library's records go there too."""
    handler = _LogFile(settings.home / LOG_NAME, maxBytes=2**20, backupCount=1, delay=True)
    handler.setFormatter(JsonFormatter(settings))
    handler.setLevel(logging.WARNING)
    log = logging.getLogger(logger)
    for earlier in [each for each in log.handlers if isinstance(each, _LogFile)]:
        log.removeHandler(earlier)
        earlier.close()
    log.addHandler(handler)


def run_with_services(work: Callable[[Services], Awaitable[T]], project: Path | None = None) -> T:
    """Ctrl-C, SIGTERM and SIGHUP cancel `work`, and raise `SystemExit` once every process and folder is gone."""
    services = Services(load_settings())
    services.settings.project = project or services.settings.project
    log_to_file(services.settings)
    logging.captureWarnings(True)
    received: list[int] = []

    async def guarded() -> T:
        async with services:
            task = asyncio.ensure_future(work(services))

            def stop(number: int) -> None:
                if received:  # The second one does not wait. The workers end when this process does.
                    signal.signal(number, signal.SIG_DFL)
                    signal.raise_signal(number)
                received.append(number)
                task.cancel()

            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    loop.add_signal_handler(number, stop, number)
            return await task

    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(guarded())
    except asyncio.CancelledError:
        raise SystemExit(128 + received[0]) from None
    finally:
        loop.close()  # Unlike asyncio.run, this does not wait for a thread that has outlived the deadline.


def _variable(field: str) -> str:
    return f"ANALYST_{field.upper()}" if field in Settings.model_fields else field
