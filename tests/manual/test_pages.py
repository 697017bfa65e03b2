"""The manual is true: its `sh` and `python` examples run, and what is generated is current. `text` is never run.

Lines that start with `# ` are the output of the commands above them: whole lines, in order, where `…` is any text.
"""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from docs.generate import generated
from evals.lake import upload
from tests.support.databases import new_database
from tests.support.lake import server
from tests.support.needs import need
from tests.support.service import ServerProcess
from tests.support.site import Site

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "src/api/page/samples"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-uc"]}
BREAK = "--shown--"
PRINT_BREAK = {"sh": f"echo {BREAK}\n", "python": f"print('{BREAK}')\n"}
SHOWN = re.compile(r"(?m)((?:^# .*\n)+)")


def examples():
    """Each page's examples as one script for each language, but each recipe by itself."""
    for page in PAGES:
        if page.name == "api.md":  # tests/http runs that page
            continue
        text = page.read_text()
        parts = re.findall(r"(?ms)^## (.+?)\n(.*?)(?=^## |\Z)", text) if page.stem == "recipes" else [(page.stem, text)]
        for name, part in parts:
            for language in RUNNERS:
                if script := "".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", part)):
                    yield pytest.param(script, language, id=f"{name}-{language}")


def crossings():
    table = pd.read_csv(SAMPLES / "1-ferries/files/crossings.csv")
    return table.assign(takings=table["takings"].str.replace("[£,]", "", regex=True).astype(float))


@contextlib.contextmanager
def stand_ins(script, folder):
    """The script and its settings, with loopback servers of our own in place of those that it names."""
    settings = {"ANALYST_HOME": str(folder / "kept"), "ANALYST_CHROMIUM": "none", "no_proxy": "127.0.0.1"}
    with contextlib.ExitStack() as stack:
        if "curl" in script:
            need(shutil.which("curl"), "curl is not installed")
            with socket.create_server(("127.0.0.1", 0)) as free:
                script = script.replace("8080", str(free.getsockname()[1]))
        if "http://127.0.0.1:8000" in script:
            service = stack.enter_context(ServerProcess(folder, ANALYST_CHROMIUM="none"))
            script = script.replace("http://127.0.0.1:8000", service.url)
        if "https://ferries.example.org" in script:
            site = stack.enter_context(Site())
            site.add("/june", f"<h1>June's crossings</h1>{crossings().to_html(index=False)}")
            script = script.replace("https://ferries.example.org", site.url(""))
            settings["ANALYST_ALLOW_HOSTS"] = site.host
        if "s3://" in script:
            settings["AWS_ENDPOINT_URL"] = server("ANALYST_TEST_S3")
            for route, rows in crossings().groupby("route"):
                (partition := folder / "lake" / f"route={route}").mkdir(parents=True)
                rows.drop(columns="route").to_parquet(partition / "part.parquet", index=False)
            upload(folder / "lake", settings["AWS_ENDPOINT_URL"], "s3://open-ferries/crossings")
        if "FERRIES_URL" in script:
            database = stack.enter_context(new_database("postgres"))
            columns = "date date, route text, passengers int, wind real, delay int, takings numeric(8, 2)"
            database.run(f"CREATE TABLE crossings ({columns})")
            insert = "INSERT INTO crossings VALUES (%s, %s, %s, %s, %s, %s)"
            database.cursor.executemany(insert, crossings().to_numpy().tolist())
            settings["FERRIES_URL"] = database.url
        yield script.replace("/tmp/practice", str(folder / "practice")), settings


def run(command, folder, settings):
    """The exit status, and both streams as a terminal would mix them."""
    environment = os.environ | settings | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of some twenty commands compiles the source again
    with (folder / "printed").open("w") as out:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=out, start_new_session=True)
        try:
            process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # a server that a failed example left
                os.killpg(process.pid, signal.SIGTERM)
    return process.returncode, (folder / "printed").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("script", "language"), list(examples()))
def test_the_examples_run_and_print_what_they_show(script, language, tmp_path):
    (tmp_path / "src").symlink_to(ROOT / "src")
    (tmp_path / "samples").symlink_to(SAMPLES)
    for files in SAMPLES.glob("*/files"):
        shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    script = script.replace("\n# null\n", " || [ $? = 3 ]\n# null\n")  # the status when something is unanswered
    with stand_ins(script, tmp_path) as (script, settings):
        status, printed = run([*RUNNERS[language], SHOWN.sub(PRINT_BREAK[language], script)], tmp_path, settings)
    assert status == 0, printed
    for shown, output in zip(SHOWN.findall(script), printed.split(BREAK)[:-1], strict=True):
        lines = (line.strip() for line in output.splitlines())
        for line in shown.splitlines():
            pattern = ".*".join(map(re.escape, line.removeprefix("# ").strip().split("…")))
            assert any(re.fullmatch(pattern, found) for found in lines), f"{line}\nis not in:\n{output}"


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
