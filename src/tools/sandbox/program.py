"""The worker's side of a Python program: give it its helpers, run it, and hand back its result or its error."""

import errno
import traceback
import warnings
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analyst.tools.errors import ToolError
from analyst.tools.sandbox.helpers import Inputs, div_round
from analyst.tools.sandbox.outputs import to_reply
from analyst.tools.workers import limits
from analyst.tools.workers.watchdog import out_of_memory

_FILE = "<program>"
_MAX_CHARACTERS = 400


def run(payload: dict[str, Any]) -> dict[str, Any]:
    code = payload["code"]
    inputs = Inputs(payload["tables"], payload["frames"], payload["values"], payload["texts"])
    names: dict[str, Any] = {"__name__": "__main__", "pd": pd, "np": np, "Decimal": Decimal, "div_round": div_round}
    names |= {"table": inputs.table, "value": inputs.value, "text": inputs.text, "parameters": payload["parameters"]}
    warnings.simplefilter("ignore")
    try:
        exec(compile(code, _FILE, "exec"), names)
    except BaseException as error:
        finished_early = isinstance(error, SystemExit) and not error.code
        if not finished_early:
            raise ToolError(_explain(error, code, inputs)) from None
    if "result" not in names:
        raise ToolError("The program did not set `result`. End it with `result = ...`; what it prints is discarded.")
    return to_reply(names["result"], Path(payload["result"]))


def _explain(error: BaseException, code: str, inputs: Inputs) -> str:
    numbers = [number for frame, number in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == _FILE]
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename == _FILE:
        numbers, message = [error.lineno or 1], f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, ToolError):
        message = str(error)
    elif isinstance(error, MemoryError):
        message = f"MemoryError: {out_of_memory(limits.current)}"
    message = " ".join(message.split())[:_MAX_CHARACTERS].rstrip(".")
    lines = code.split("\n")
    if numbers and 0 < numbers[-1] <= len(lines):
        message += f" (line {numbers[-1]}: {lines[numbers[-1] - 1].strip()[:160]})"
    return f"{message}. {_advice(error, inputs)}".strip()


def _advice(error: BaseException, inputs: Inputs) -> str:
    if isinstance(error, OSError) and error.errno in (errno.EPERM, errno.EACCES, errno.ENOENT):
        return "The sandbox has no other files, network or processes: read data with table(), value() and text()."
    if isinstance(error, TypeError | AttributeError) and "Decimal" in str(error):
        return "For floats in place of Decimal, use table(name, exact=False) or float(x)."
    if isinstance(error, KeyError | AttributeError) and inputs.loaded:
        loaded = "; ".join(f"{name}({', '.join(columns)})" for name, columns in inputs.loaded.items())
        return f"It loaded {loaded[: 2 * _MAX_CHARACTERS]}."
    return ""
