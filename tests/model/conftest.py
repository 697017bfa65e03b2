import os

import pytest

from analyst.agent.deadline import Deadline
from analyst.agent.model import Backoff, Provider
from analyst.agent.settings import Settings
from tests.support.model_server import ScriptedModel

BRIEF = Backoff(after_unreachable=(0.01,), after_failure=(0.01, 0.01), after_rate_limit=(0.01, 0.01, 0.01))


@pytest.fixture
def server():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
async def connect(server, monkeypatch, tmp_path):
    """Makes a warm provider for the scripted server, with brief waits."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "AZURE_", "ANALYST_"))]:
        monkeypatch.delenv(name)
    providers = []

    async def make(**settings):
        usual = {"openai_base_url": server.url, "model": "first", "home": tmp_path / "home"}
        providers.append(Provider(Settings(**usual | settings), BRIEF))
        await providers[-1].warm()
        return providers[-1]

    yield make
    for provider in providers:
        await provider.aclose()


@pytest.fixture
def calls():
    return []


@pytest.fixture
def start(connect, calls):
    """Makes one run's model."""

    async def make(seconds=60, **settings):
        return (await connect(**settings)).for_run(Deadline(seconds), calls)

    return make
