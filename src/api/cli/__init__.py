"""The `analyst` command."""

import contextlib
import os
import sys
import time


def main() -> None:
    started = time.monotonic()
    try:
        from analyst.api.cli.commands import run_command

        status = run_command(sys.argv[1:], started)
    except KeyboardInterrupt:
        status = 130
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, AttributeError):
            stream.flush()
    # Each command has closed what it opened. Taking the interpreter apart would add a fifth to a short run.
    os._exit(status)
