"""Saved pages on loopback, in place of the URLs that a question names."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

_URL = re.compile(r"""https?://[^\s<>"'`]*[^\s<>"'`.,;:!?)\]]""")


def saved_page(url: str, folder: Path | None) -> Path | None:
    """The page that names the URL as its canonical one, else the one whose name is most of the URL's last words."""
    pages = sorted(folder.glob("*.html")) if folder else []
    canonical = f'rel="canonical" href="{url}"'.encode()
    words = _words(unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2])
    named = sorted((page for page in pages if _words(page.stem) <= words), key=lambda page: -len(page.stem))
    return next((page for page in pages if canonical in page.read_bytes()), named[0] if named else None)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


class Pages(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.served: dict[str, Path] = {}

    def covers(self, question: str, folder: Path | None) -> bool:
        return any(saved_page(url, folder) for url in _URL.findall(question))

    def redirect(self, question: str, folder: Path | None) -> str:
        """The question with every URL pointed here. One without a saved page gets a 404."""

        def local(match: re.Match[str]) -> str:
            parts = urlsplit(match[0])
            path = f"/{parts.hostname}{parts.path}" + (f"?{parts.query}" if parts.query else "")
            if page := saved_page(match[0], folder):
                self.served[unquote(path)] = page
            return f"http://{self.host}{path}"

        return _URL.sub(local, question)


class _Handler(BaseHTTPRequestHandler):
    server: Pages

    def do_GET(self) -> None:
        page = self.server.served.get(unquote(self.path))
        body = page.read_bytes() if page else b"No saved page."
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        # Should a browser open the page, it loads nothing from the site that the page came from.
        self.send_header("Content-Security-Policy", "default-src 'self' 'unsafe-inline'")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests out of the report."""


@contextmanager
def serve_pages() -> Iterator[Pages]:
    with Pages() as pages:
        threading.Thread(target=pages.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield pages
        finally:
            pages.shutdown()
