"""The process that holds Kaleido and its Chromium: `python -m analyst.tools.charts.renderer CHROMIUM FOLDER`.

It writes the line `ready`, then answers each line `ID FIGURE` with `ID PNG` (in base64; empty if it failed).
It leads a process group that holds the whole browser. When its input closes, because the server has stopped or
been killed, or when the browser or a tab dies, it kills that group and removes the folder.
"""

import asyncio
import base64
import contextlib
import json
import os
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

from choreographer.browsers import Chromium
from kaleido import Kaleido, PageGenerator

from analyst.tools.chromium import is_root, launch_flags

TABS = 2
_COLLECT_EVERY = 10
_RELOAD_EVERY = 100
_POLICY = "default-src 'none'; script-src file:; style-src 'unsafe-inline'; img-src data: blob:"
_UNSAFE_FLAGS = ("--disable-web-security", "--allow-file-access-from-files")
_LEAN_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-crash-reporter",
    "--disable-lcd-text",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess",
    "about:blank",
)


class _Offline(Chromium):  # type: ignore[misc]
    def get_cli(self) -> list[str]:
        return [*(flag for flag in super().get_cli() if flag not in _UNSAFE_FLAGS), *launch_flags(), *_LEAN_FLAGS]

    def get_env(self) -> dict[str, str]:
        # Relative, because Chromium puts a socket there, and does not start if its path passes 108 bytes.
        return {**os.environ, "TMPDIR": "."}

    def get_popen_args(self) -> dict[str, Any]:
        return {**super().get_popen_args(), "start_new_session": False}


class _Page(PageGenerator):  # type: ignore[misc]
    header = f'{PageGenerator.header}<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'


class _Warm(Kaleido):  # type: ignore[misc]
    """Kaleido reloads plotly.js after every figure, which costs more than the figure. A rare reload bounds memory.

    Kaleido has no option for this, so a private method is replaced: its version is bounded, and a test checks the hook.
    """

    def __init__(self, chromium: str) -> None:
        options = {"browser_cls": _Offline, "enable_sandbox": not is_root(), "enable_extensions": False}
        super().__init__(n=TABS, timeout=None, page_generator=_Page(mathjax=False), path=chromium, **options)
        self._uses: Counter[Any] = Counter()

    async def _return_kaleido_tab(self, tab: Any) -> None:
        self._uses[tab] += 1
        if self._uses[tab] % _RELOAD_EVERY == 0:
            await tab.reload()
        if self._uses[tab] % _COLLECT_EVERY == 0:
            await tab.tab.send_command("HeapProfiler.collectGarbage")
        await self.tabs_ready.put(tab)


async def _serve(chromium: str, folder: Path) -> None:
    requests = asyncio.StreamReader(limit=2**26)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(requests), sys.stdin)
    kaleido = _Warm(chromium)

    async def answer(line: bytes) -> None:
        ticket, _, figure = line.partition(b" ")
        png = b""
        with contextlib.suppress(Exception):  # the empty reply says so, and matplotlib takes over
            png = await kaleido.calc_fig(json.loads(figure), {"format": "png"})
        _say(ticket + b" " + base64.b64encode(png))

    async def listen() -> None:
        while line := await requests.readline():
            tasks.create_task(answer(line))
        _leave(folder)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(listen())
        await kaleido.open()
        sample = {
            "data": [{"type": kind, "y": [1, 2]} for kind in ("bar", "scatter")],
            "layout": {"title": {"text": "A"}},
        }
        await asyncio.gather(*(kaleido.calc_fig(sample, {"format": "png"}) for _ in range(TABS)))

        async def crashed(_: Any) -> None:
            _leave(folder)

        for tab in kaleido.tabs.values():
            tab.subscribe("Inspector.targetCrashed", crashed)
            await tab.send_command("Inspector.enable")
        _say(b"ready")
        await asyncio.to_thread(kaleido.subprocess.wait)
        _leave(folder)


def _say(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def _leave(folder: Path) -> NoReturn:
    """Kill the group first and then remove the folder, from outside the group, so that nothing writes there again."""
    group = os.getpid()
    if os.fork() == 0:
        os.setsid()
        os.killpg(group, signal.SIGKILL)
        for _ in range(3):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)
    while True:
        signal.pause()


async def _main(chromium: str, folder: Path) -> None:
    try:
        await _serve(chromium, folder)
    finally:
        _leave(folder)


if __name__ == "__main__":
    asyncio.run(_main(sys.argv[1], Path(sys.argv[2])))
