"""Draws a chart: with the warm browser if it can, and with matplotlib if not."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analyst.tools.charts import roles
from analyst.tools.charts.browser import Browser
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.errors import ToolError
from analyst.tools.results import Frame, Image, Result

if TYPE_CHECKING:
    from analyst.tools.charts.drawing import Drawing
    from analyst.tools.workers import Workers

FALLBACK_SECONDS = 4.0
"""What is kept back from the browser, so that matplotlib can still finish."""
_BROWSER_SECONDS = 20.0


class Charts:
    """One for the process. `chromium` is the path that `find_chromium` gives; with None, matplotlib draws."""

    def __init__(self, workers: Workers, *, chromium: str | None) -> None:
        self._workers = workers
        self.browser = Browser(chromium) if chromium else None

    def start(self) -> None:
        """Begin to warm the browser in the background. Needs a running loop."""
        if self.browser:
            self.browser.start()

    async def draw(self, spec: ChartSpec, frame: Frame, folder: Path, *, timeout: float) -> Result:
        """A full-quality PNG and its plotly figure. Raises ToolError if the spec does not fit the table."""
        end = time.monotonic() + timeout
        roles.cast(spec, frame.columns)
        if not frame.rows:
            raise ToolError("The chart's query returned no rows, so there is nothing to draw. Check its filters.")
        if timeout > FALLBACK_SECONDS:
            self.start()
        drawing = await self._prepare(spec, frame, folder, timeout)
        figure, missing = await asyncio.to_thread(_plotly, drawing)
        engine, png = "kaleido", await self._render(figure, end - time.monotonic() - FALLBACK_SECONDS)
        if png is None:
            painted = await self._workers.call(
                "analyst.tools.charts.fallback:paint",
                drawing.model_dump_json(),
                read=[],
                write=folder,
                timeout=max(end - time.monotonic(), 0.1),
                pool="science",
            )
            engine, png, missing = "matplotlib", base64.b64decode(painted["png"]), painted["missing"]
        warnings = list(drawing.warnings)
        if missing:
            warnings.append(
                f"A font is missing for {missing[:12]!r} in the chart's labels. Install one that has them, "
                "such as Noto Sans (Debian: fonts-noto-cjk, fonts-noto-core)."
            )
        return Result("image", frame=frame, image=Image(png, "png", engine, figure), warnings=warnings)

    async def aclose(self) -> None:
        browser, self.browser = self.browser, None
        if browser:
            await browser.aclose()

    async def _prepare(self, spec: ChartSpec, frame: Frame, folder: Path, timeout: float) -> Drawing:
        if frame.rows <= len(frame.head):
            return await asyncio.to_thread(_prepare_here, spec, frame)
        payload = {"spec": spec.model_dump(), "path": str(frame.path), "columns": frame.columns}
        target = "analyst.tools.charts.prepare:prepare_file"
        drawn = await self._workers.call(target, payload, read=[frame.path], write=folder, timeout=timeout)
        return await asyncio.to_thread(_parse, drawn)

    async def _render(self, figure: dict[str, Any], seconds: float) -> bytes | None:
        if self.browser and seconds > 0:
            with contextlib.suppress(TimeoutError):
                return await asyncio.wait_for(self.browser.render(figure), min(seconds, _BROWSER_SECONDS))
        return None


# These run in threads and import there, so that neither a run without charts nor the loop pays for the imports.


def _prepare_here(spec: ChartSpec, frame: Frame) -> Drawing:
    from analyst.tools.charts.prepare import prepare

    return prepare(spec, frame.columns, frame.head)


def _parse(drawn: str) -> Drawing:
    from analyst.tools.charts.drawing import Drawing

    return Drawing.model_validate_json(drawn)


def _plotly(drawing: Drawing) -> tuple[dict[str, Any], str]:
    from analyst.tools.charts.figure import to_figure
    from analyst.tools.charts.fonts import missing_glyphs

    return to_figure(drawing), missing_glyphs(drawing.characters())
