"""`analyst doctor`: try each part for real, and say what to do about one that does not work."""

import asyncio
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from analyst.agent.call import Call
from analyst.agent.deadline import Deadline
from analyst.agent.errors import BadRequest
from analyst.agent.model import ModelError
from analyst.agent.model.quirks import Quirk
from analyst.agent.project import Project, read_project
from analyst.agent.services import Services
from analyst.api.cli.setup import WITHOUT_EMBEDDINGS
from analyst.api.cli.terminal import one_line, put
from analyst.api.inputs import cause_of, count
from analyst.api.local.startup import LOG_NAME
from analyst.tools.charts.fonts import missing_glyphs
from analyst.tools.chromium import find_chromium, is_root
from analyst.tools.database import Databases
from analyst.tools.errors import ToolError
from analyst.tools.passages import embeddings, judge
from analyst.tools.sandbox import run_python

_SECONDS = 60
_LITTLE_SPACE_MB = 200


@dataclass(frozen=True)
class Finding:
    """`absent` is an optional part that was never set up. `FAILED` is one that was, and does not work."""

    state: Literal["ok", "absent", "FAILED"]
    text: str
    remedy: str = ""


class _Echo(BaseModel):
    word: str


async def run_doctor(services: Services) -> int:
    failed = False
    for name, check in CHECKS.items():
        finding = await check(services)
        put(f"{finding.state:<7}{name:<12}{one_line(finding.text)}")
        if finding.remedy:
            put(f"{'':<19}{finding.remedy}")
        failed |= finding.state == "FAILED"
    return int(failed)


async def check_model(services: Services) -> Finding:
    settings = services.settings
    if settings.planner == "builtin":
        return Finding("absent", "ANALYST_PLANNER is builtin, so no model is called.", "Unset it to use a model.")
    if not settings.has_model:
        remedy = "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local model."
        if settings.planner == "model":
            return Finding("FAILED", "ANALYST_PLANNER is model, and there is none.", remedy)
        return Finding("absent", "None is set, so the builtin planner answers.", remedy)
    remedy = "Check OPENAI_API_KEY, OPENAI_BASE_URL and ANALYST_MODEL."
    calls: list[Call] = []
    model = services.provider.for_run(Deadline(_SECONDS / 2), calls)
    try:
        await model.ask("Reply in JSON.", 'Set "word" to "ready".', _Echo, purpose="doctor")
    except ModelError as error:
        return Finding("FAILED", str(error), remedy)
    if model.fell_back:
        return Finding("FAILED", f"{settings.model} gave no reply; the fallback model did.", remedy)
    text = f"{calls[-1].model} replied in {calls[-1].seconds:.1f} s."
    quirks = (await services.provider.connect()).memory.of(settings.model)
    if settings.reasoning_effort and Quirk.NO_REASONING_EFFORT in quirks:
        remedy = "Change or unset ANALYST_REASONING_EFFORT."
        return Finding("ok", f"{text} It refuses the reasoning effort {settings.reasoning_effort}.", remedy)
    return Finding("ok", text)


async def check_contact(services: Services) -> Finding:
    contact = services.settings.web_contact or ""
    if "@" in contact or "://" in contact:
        return Finding("ok", f"Sites that are fetched are given {contact}.")
    text = "Sites that are fetched are given no address or URL, and some, such as Wikipedia, may answer 403."
    return Finding("absent", text, "Set ANALYST_CONTACT to your email address or URL.")


async def check_browser(services: Services) -> Finding:
    setting, without = services.settings.chromium, "matplotlib draws the charts, and pages' scripts are not run."
    if (path := find_chromium(setting)) is None:
        if setting and setting.strip().lower() != "none":
            return Finding("FAILED", f"ANALYST_CHROMIUM names no program: {setting}", "Correct or unset it.")
        remedy = "Unset ANALYST_CHROMIUM." if setting else "Install Chromium or Chrome (Debian: apt install chromium)."
        return Finding("absent", f"There is no Chromium: {without}", remedy)
    if await _draws(services) and await _opens_pages(services):
        return Finding("ok", f"{path} draws charts and opens pages.")
    remedy = f"Run `{path} --headless {'--no-sandbox ' if is_root() else ''}--dump-dom about:blank` to see why."
    if not is_root():
        remedy += " Its own sandbox needs user namespaces, which many containers deny: see docs/deploy.md."
    return Finding("FAILED", f"{path} does not start: {without}", remedy)


async def _draws(services: Services) -> bool:
    browser = services.charts.browser
    return bool(browser and await browser.render({"data": [{"type": "bar", "y": [1, 2]}]}))


async def _opens_pages(services: Services) -> bool:
    try:
        browser = await services.web.browser()
        async with asyncio.timeout(_SECONDS), await services.web.fetcher() as fetcher, browser.tab(fetcher):
            return True
    except (ToolError, TimeoutError):
        return False


async def check_sandbox(services: Services) -> Finding:
    if problem := services.workers.sandbox_problem():
        return Finding("absent", problem)
    try:
        with tempfile.TemporaryDirectory(prefix="analyst-doctor-") as folder:
            await run_python(
                services.workers, "result = 1", tables={}, steps={}, texts={}, folder=Path(folder), timeout=_SECONDS
            )
    except (ToolError, OSError) as error:
        return Finding("FAILED", f"A program did not run: {error}", "Check TMPDIR and ANALYST_MEMORY_MB, or reinstall.")
    if services.settings.unconfined_python:
        text = "A Python program ran. ANALYST_UNCONFINED_PYTHON lets it run even where it cannot be confined."
        return Finding("ok", text, "Unset that unless you trust every caller and every input.")
    return Finding("ok", "A Python program ran, confined by Landlock and seccomp.")


async def check_fonts(_: Services) -> Finding:
    if not shutil.which("fc-list"):
        return Finding("absent", "There is no fontconfig to ask.", "On Linux, install fontconfig and fonts-liberation.")
    if missing := await asyncio.to_thread(missing_glyphs, "ЖΩ北京か한"):
        remedy = "Install fonts-liberation and fonts-noto-cjk (Debian's names)."
        return Finding("absent", f"Chart labels such as {missing} would be drawn as boxes.", remedy)
    return Finding("ok", "Greek, Cyrillic, Chinese, Japanese and Korean labels can be drawn.")


async def check_embeddings(services: Services) -> Finding:
    try:
        model = await asyncio.to_thread(embeddings.load, services.settings.home / "models")
    except (ToolError, OSError) as error:
        return Finding("FAILED", str(error))
    if model is None:
        return Finding("absent", f"The model is not downloaded. {WITHOUT_EMBEDDINGS}", "Run `analyst setup` (90 MB).")
    return Finding("ok", f"{embeddings.MODEL} loads.")


async def check_reader(services: Services) -> Finding:
    try:
        model = await asyncio.to_thread(judge.load, services.settings.home / "models")
    except (ToolError, OSError) as error:
        return Finding("FAILED", str(error))
    if model is None:
        text = "The trained reader is not downloaded. With no model, documents are read by their words alone."
        return Finding("absent", text, "Run `make setup-reader`.")
    return Finding("ok", "The trained reader's models load.")


async def check_project(services: Services) -> Finding:
    try:
        project = await asyncio.to_thread(read_project, services.settings.project, Path())
        urls = project.urls()
    except BadRequest as error:
        return Finding("FAILED", str(error))
    if project == Project():
        return Finding("absent", "There are no notes, metrics or databases.", "`analyst init FILE…` starts a project.")
    found = [count(len(project.metrics), "metric"), f"options for {count(len(project.files), 'file name')}"]
    tried = await asyncio.gather(*(_try_database(services, name, url) for name, url in urls.items()))
    if failures := [finding.text for finding in tried if finding.state == "FAILED"]:
        return Finding("FAILED", " ".join(failures))
    return Finding("ok", f"It has {', '.join([*found, *(finding.text for finding in tried)])}.")


async def _try_database(services: Services, name: str, url: str) -> Finding:
    with tempfile.TemporaryDirectory(prefix="analyst-doctor-") as folder:
        databases = Databases(services.workers, Path(folder), memory_mb=services.settings.memory_mb)
        try:
            catalog = await databases.open(url, name, question="", timeout=_SECONDS / 2)
        except ToolError as error:
            return Finding("FAILED", f"databases.{name}: {error}")
        finally:
            await databases.aclose()
    return Finding("ok", f"the database {name} with {count(len(catalog.tables), 'table')}")


async def check_home(services: Services) -> Finding:
    home, remedy = services.settings.home, "Set ANALYST_HOME to a folder that you can write. Answers do not need it."
    try:
        services.store.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=services.store.folder).close()
        free_mb = shutil.disk_usage(home).free // 2**20
    except OSError as error:
        return Finding("FAILED", f"Run records cannot be kept in {home}: {cause_of(error)}.", remedy)
    if free_mb < _LITTLE_SPACE_MB:
        return Finding("FAILED", f"{home} has only {free_mb} MB free.", "Free some space, or set ANALYST_HOME.")
    return Finding("ok", f"{home} takes the run records and {LOG_NAME}; {free_mb / 1024:,.1f} GB are free.")


CHECKS: dict[str, Callable[[Services], Awaitable[Finding]]] = {
    "data folder": check_home,
    "model": check_model,
    "contact": check_contact,
    "sandbox": check_sandbox,
    "browser": check_browser,
    "fonts": check_fonts,
    "embeddings": check_embeddings,
    "reader": check_reader,
    "project": check_project,
}
