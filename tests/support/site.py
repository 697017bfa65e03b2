"""A web site on loopback, for tests to fill with pages."""

import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    """`with Site() as site:` serves what `add` and `route` give it, and notes each request in `hits`."""

    def __init__(self, tls=None):
        self.hits = []
        """Each request's path, with its query."""
        self.headers = []
        self.connections = 0
        self.closing = threading.Event()
        """A route that hangs waits for this."""
        self._routes = {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.host = f"127.0.0.1:{self.port}"
        """The entry for `allow_hosts`."""

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/"):
        return f"http://{self.host}{path}"

    def add(self, path, body="", *, type="text/html; charset=utf-8", status=200, headers=None):
        """Serve fixed text or bytes, with HEAD and ranges. Returns the URL."""
        return self.route(path, lambda request: request.reply(body, type=type, status=status, headers=headers))

    def redirect(self, path, target):
        return self.add(path, status=302, headers={"Location": target})

    def route(self, path, respond):
        """Call `respond(request)`, which uses `request.reply(...)` or writes by itself. `*` is any other path."""
        self._routes[path] = respond
        return self.url(path)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def verify_request(self, request, client_address):
        self.site.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # clients hang up on purpose
            super().handle()

    def do_GET(self):
        site = self.server.site
        site.hits.append(self.path)
        site.headers.append(self.headers)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        respond = site._routes.get(self.path) or site._routes.get(self.path.partition("?")[0]) or site._routes.get("*")
        if respond:
            respond(self)
        else:
            self.reply("Not found", status=404)

    do_HEAD = do_POST = do_GET

    def reply(self, body="", *, type="text/html; charset=utf-8", status=200, headers=None):
        data = body.encode() if isinstance(body, str) else body
        headers = {"Content-Type": type, "Accept-Ranges": "bytes", **(headers or {})}
        if status == 200 and (wanted := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))):
            first = int(wanted[1]) if wanted[1] else max(len(data) - int(wanted[2]), 0)
            last = min(int(wanted[2]), len(data) - 1) if wanted[1] and wanted[2] else len(data) - 1
            headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
            status, data = 206, data[first : last + 1]
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *_):
        pass
