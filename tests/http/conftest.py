import threading
from contextlib import AsyncExitStack

import pytest

from analyst.agent.services import Services
from analyst.agent.settings import Settings
from tests.support.service import serving


@pytest.fixture(scope="module")
async def service(workers, tmp_path_factory):
    """The service with its default settings and no model."""
    services = Services(Settings(home=tmp_path_factory.mktemp("home"), chromium="none"), workers)
    async with serving(services) as running:
        yield running
    await services.close_clients()


@pytest.fixture
async def serve(make_services):
    """Start a service with the given settings."""
    async with AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(serving(make_services(**settings)))


@pytest.fixture
def disk_free(service, monkeypatch):
    """No finished run of the service is stored until this event is set."""
    free, store = threading.Event(), service.services.store
    finish = store.finish
    monkeypatch.setattr(store, "finish", lambda *given: free.wait(30) and finish(*given))
    return free


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder in which the service makes its temporary files."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder
