"""`analyst serve`: the app under uvicorn, until a signal stops it."""

import asyncio
import errno
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn

from analyst.agent.errors import BadRequest
from analyst.agent.project import read_project
from analyst.agent.services import Services
from analyst.api.http.logs import configure_logs
from analyst.api.http.scratch import own_temporary_folder

log = logging.getLogger("analyst.http")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again when it has stopped, and so end the process before its children."""
        yield


def serve(host: str, port: int) -> None:
    """On SIGTERM or Ctrl-C the port closes, and the runs under way finish. A second Ctrl-C does not wait for them."""
    services = Services()
    read_project(services.settings.project).urls()  # A mistake in it should stop the start, not each request.
    configure_logs(services.settings)
    with own_temporary_folder(), suppress(asyncio.CancelledError):
        asyncio.run(_serve(services, host, port))


def make_server(services: Services) -> uvicorn.Server:
    from analyst.api.http.app import create_app

    config = uvicorn.Config(
        create_app(services),
        http="h11",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        # Longer than a proxy keeps an idle connection, or it would send a request down one that is closing.
        timeout_keep_alive=75,
    )
    return _Server(config)


async def _serve(services: Services, host: str, port: int) -> None:
    serving = asyncio.current_task()

    def stop(*, is_ctrl_c: bool) -> None:
        if server.should_exit and is_ctrl_c and serving:
            serving.cancel()
        else:
            log.info("stopping once the runs under way have ended")
            server.should_exit = True

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, partial(stop, is_ctrl_c=number == signal.SIGINT))
    async with services:
        services.workers.start("data")  # It loads its libraries while this process loads the app's.
        server = make_server(services)
        with _listen(host, port) as listener:
            _announce(listener, has_token=services.settings.api_token is not None)
            await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, OverflowError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "the port is in use" if taken else getattr(error, "strerror", error)
        raise BadRequest(f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None


def _announce(listener: socket.socket, *, has_token: bool) -> None:
    from analyst.api.http.guard import is_loopback

    address, port = listener.getsockname()[:2]
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    log.info("listening on %s", url, extra={"url": url})
    if not has_token and not is_loopback(address):
        log.warning("anyone who can reach %s can start runs and spend the model's key: set ANALYST_API_TOKEN", url)
