"""The examples of docs/api.md, run as they stand."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from tests.support.needs import need

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "api.md").read_text()


async def test_the_examples_run_and_give_what_is_shown(service, tmp_path):
    need(shutil.which("curl"), "curl is not installed")
    script = "\n".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.S)).replace("http://127.0.0.1:8000", service.url)
    process = await asyncio.create_subprocess_exec(
        "sh", "-ec", script, cwd=tmp_path, env=os.environ | {"no_proxy": "127.0.0.1"}, stdout=asyncio.subprocess.PIPE
    )
    printed = (await process.communicate())[0].decode()
    assert process.returncode == 0, printed
    assert printed == "".join(re.findall(r"(?m)^# (.+)", script))


async def test_every_route_and_metric_is_in_the_manual(service):
    paths = (await service.client.get("/openapi.json")).json()["paths"]
    routes = [f"{method.upper()} {path.replace('run_id', 'id')}" for path in paths for method in paths[path]]
    metrics = re.findall(r"# TYPE (analyst_\w+)(?<!_created) ", (await service.client.get("/metrics")).text)
    pages = MANUAL + (DOCS / "deploy.md").read_text()
    assert [name for name in routes + metrics if f"`{name}`" not in pages] == []
