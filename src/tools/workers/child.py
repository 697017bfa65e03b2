"""The life of a child: read the request, give up everything else, run the target, reply."""

import json
import os
import pkgutil
import sys
import tempfile
from typing import Any

from analyst.tools.errors import ToolError
from analyst.tools.values import decode, encode
from analyst.tools.workers import limits
from analyst.tools.workers.confinement import confine
from analyst.tools.workers.kernel import Kernel
from analyst.tools.workers.limits import Limits
from analyst.tools.workers.messages import Order, Request
from analyst.tools.workers.watchdog import out_of_memory

_CHANNEL = 3
_MAX_ERROR_CHARACTERS = 600


def run(order: Order, channel: int, kernel: Kernel) -> None:
    _keep_only(channel)
    limits.current = Limits(order.memory_mb, order.disk_mb)
    with os.fdopen(_CHANNEL, "rb", closefd=False) as stream:
        request = Request(*json.load(stream))
    reply = json.dumps(_answer(order.target, request, kernel)).encode() + b"\n"
    with os.fdopen(_CHANNEL, "wb") as stream:
        stream.write(reply)


def _keep_only(channel: int) -> None:
    """Close the server's sockets, other calls' among them, and discard whatever is printed."""
    os.dup2(channel, _CHANNEL)
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    os.closerange(_CHANNEL + 1, max(map(int, os.listdir("/dev/fd"))) + 1)  # noqa: PTH208


def _answer(target: str, request: Request, kernel: Kernel) -> dict[str, Any]:
    try:
        confine(request, limits.current, kernel)
        _start_afresh(request.write)
        return {"value": encode(pkgutil.resolve_name(target)(decode(request.payload)))}
    except ToolError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": f"The work was stopped: {out_of_memory(limits.current)}."}
    except BaseException as error:
        return {"error": f"{type(error).__name__}: {error}"[:_MAX_ERROR_CHARACTERS]}


def _start_afresh(folder: str) -> None:
    tempfile.tempdir = folder
    os.environ.pop("MPLCONFIGDIR", None)
    # The standard library reseeds itself after a fork. numpy would give every child the same numbers.
    if random := sys.modules.get("numpy.random"):
        random.seed()
