"""The manual is true: its `sh` and `python` examples run, and what is generated is current. `text` is never run."""

import asyncio
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from docs.generate import generated
from tests.support.needs import need
from tests.support.service import serving

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def examples(page, language):
    return "\n".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text()))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name}-{language}")
        for page in PAGES
        for language in RUNNERS
        if examples(page, language) and page.name != "api.md"  # tests/http runs that page
    ],
)
@pytest.mark.slow
async def test_the_examples_run_and_print_what_they_show(page, language, make_services, tmp_path):
    need(shutil.which("curl"), "curl is not installed")
    (tmp_path / "src").symlink_to(ROOT / "src")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1", "ANALYST_HOME": str(tmp_path / "kept")}
    async with serving(make_services()) as service:
        script = examples(page, language).replace("http://127.0.0.1:8000", service.url)
        process = await asyncio.create_subprocess_exec(
            *RUNNERS[language], script, cwd=tmp_path, env=environment, stdout=asyncio.subprocess.PIPE
        )
        printed = (await process.communicate())[0].decode()
    assert process.returncode == 0, printed
    assert [shown for shown in re.findall(r"(?m)^# (.+)", script) if shown not in printed] == []


def test_what_is_generated_is_current():
    assert [path.name for path, text in generated().items() if path.read_text() != text] == [], "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"(?m)^#+ (.+)", linked.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
