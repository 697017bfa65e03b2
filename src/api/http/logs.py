"""Logs as lines of JSON, with no secret and nothing that a caller wrote."""

import datetime as dt
import json
import logging
import traceback
from collections.abc import Iterator

from pydantic import SecretStr

from analyst.agent.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
# These describe the code. The message of any other error may quote a question or a cell.
_QUOTABLE = (AttributeError, ImportError, NameError, TypeError)


class JsonFormatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        secrets = (value.get_secret_value().strip() for _, value in settings if isinstance(value, SecretStr))
        self._secrets = [secret for secret in secrets if secret]

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": dt.datetime.fromtimestamp(record.created, dt.UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD and value is not None},
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = "\n".join(_trace(record.exc_info[1]))
        return json.dumps({name: self._masked(value) for name, value in line.items()})

    def _masked(self, value: object) -> object:
        if isinstance(value, int | float):
            return value
        text = str(value)
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def configure_logs(settings: Settings) -> None:
    """To standard error. Libraries are heard from warnings up, since below that they log URLs."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("analyst").setLevel(logging.INFO)
    logging.captureWarnings(True)


def _trace(error: BaseException, depth: int = 0) -> Iterator[str]:
    for frame in traceback.extract_tb(error.__traceback__):
        yield f"{frame.filename}:{frame.lineno} in {frame.name}"
    detail = error.strerror if isinstance(error, OSError) else str(error) if isinstance(error, _QUOTABLE) else None
    yield f"{type(error).__name__}: {detail}" if detail else type(error).__name__
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    for cause in causes:
        if cause and depth < 3:
            yield "caused by:"
            yield from _trace(cause, depth + 1)
