"""Fixtures for the whole suite. No test reaches a real provider or the user's own data folder."""

import os

import pytest

from analyst.agent.services import Services
from analyst.agent.settings import Settings
from analyst.tools.workers import Workers
from tests.support.model_server import ScriptedModel


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANALYST_", "OPENAI_", "AZURE_OPENAI_", "AWS_ENDPOINT")) and "_TEST_" not in name:
                patch.delenv(name)
        patch.setenv("ANALYST_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
async def workers():
    workers = Workers()
    yield workers
    await workers.aclose()


@pytest.fixture
def scripted():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
async def make_services(workers, tmp_path):
    """Services with the given settings, on the shared workers. Charts use matplotlib unless `chromium` is given."""
    made = []

    def make(**settings):
        made.append(Services(Settings(**{"home": tmp_path / "home", "chromium": "none", **settings}), workers))
        return made[-1]

    yield make
    for services in made:
        await services.close_clients()
