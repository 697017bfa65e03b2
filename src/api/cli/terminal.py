"""The two output streams. Text from files, pages and models reaches a terminal as text, never as its commands."""

import contextlib
import re
import sys

from analyst.agent.errors import BadRequest

# Control characters but for tab and line feed, and those that reverse the direction of what follows.
_COMMANDS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_READER_LEFT = 141  # the status of a program that SIGPIPE ended


def inert(text: str) -> str:
    r"""The escapes are JSON's, so JSON stays valid and means the same.

    >>> print(inert("\x1b[2Jgone"))
    \u001b[2Jgone
    """
    return _COMMANDS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def is_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def put(text: str) -> None:
    """To standard output: exactly, as UTF-8, unless that is a terminal."""
    if sys.stdout is None:
        raise SystemExit(_READER_LEFT)
    text, encoding = (inert(text), sys.stdout.encoding) if is_terminal() else (text, "utf-8")
    try:
        sys.stdout.buffer.write(f"{text}\n".encode(encoding, errors="backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise SystemExit(_READER_LEFT) from None
    except OSError as error:
        raise BadRequest(f"Cannot write to standard output: {error.strerror}.") from None


def tell(text: str) -> None:
    """One line to standard error, if anyone is reading it."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            print(one_line(text), file=sys.stderr, flush=True)
