"""The service as the evals see it: a process on a free loopback port, and a client for it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import httpx

from analyst.agent.record import Record
from analyst.agent.settings import Settings
from evals.task import Reply

_START_SECONDS = 120
_GRACE_SECONDS = 30


class ServiceError(Exception):
    """The service did not start, did not reply, or refused a request."""


def without_model() -> dict[str, str]:
    """This process's environment, less whatever configures a model."""
    prefixes = ("OPENAI_", "AZURE_OPENAI_", "ANALYST_PLANNER")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


@contextmanager
def serve(environment: Mapping[str, str]) -> Iterator[str]:
    """Run `analyst serve`, and give its URL."""
    command = [str(Path(sys.executable).with_name("analyst")), "serve", "--port", "0"]
    with tempfile.NamedTemporaryFile("ab", prefix="analyst-eval-") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            yield _await_url(process, Path(log.name))
        finally:
            process.terminate()
            try:
                process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _await_url(process: subprocess.Popen[bytes], log: Path) -> str:
    end = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < end:
        for line in log.read_text(errors="replace").splitlines():
            if line.startswith("{") and line.endswith("}") and (url := json.loads(line).get("url")):
                return str(url)
        time.sleep(0.05)
    raise ServiceError(f"The service did not start. Its log ends:\n{log.read_text(errors='replace')[-2000:]}")


class Client:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        self.model: str | None = self._send("GET", "/info").json()["model"]

    def ask(self, question: str, files: Mapping[str, Path], *, plan: Path | None = None, offline: bool) -> Reply:
        paths = {**files, **({"_plan": plan} if plan else {})}
        parts = {"questions.txt": question.encode()} | {name: path.read_bytes() for name, path in paths.items()}
        form = [(name, (name, content)) for name, content in parts.items()]
        query = {"explain": True, "fresh": True, "offline": offline}
        record = Record.model_validate_json(self._send("POST", "/api/", files=form, params=query).content)
        figures = {
            step.id: self._send("GET", f"/runs/{record.id}/artefacts/{step.artefacts['figure']}").json()
            for step in record.steps
            if "figure" in step.artefacts
        }
        return Reply(record, figures)

    def _send(
        self,
        method: str,
        path: str,
        files: list[tuple[str, tuple[str, bytes]]] | None = None,
        params: dict[str, bool] | None = None,
    ) -> httpx.Response:
        try:
            response = self._http.request(method, path, files=files, params=params)
        except httpx.HTTPError as error:
            raise ServiceError(f"{method} {path} got no reply: {error!r}") from None
        if response.status_code != 200:
            raise ServiceError(f"{method} {path} got {response.status_code}: {response.text[:300]}")
        return response


@contextmanager
def connect(url: str) -> Iterator[Client]:
    """A client that sends ANALYST_API_TOKEN, and waits a little longer than ANALYST_DEADLINE."""
    settings = Settings()
    headers = {"Authorization": f"Bearer {settings.api_token.get_secret_value()}"} if settings.api_token else {}
    # A connection is not kept, so that none is reused just as the server closes it.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    timeout = settings.deadline + _GRACE_SECONDS
    with httpx.Client(base_url=url, headers=headers, timeout=timeout, limits=limits, trust_env=False) as http:
        yield Client(http)
