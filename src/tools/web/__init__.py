"""The web as a source of data: guarded fetching, rendering and scraping."""

from analyst.tools.web.service import Web
from analyst.tools.web.urls import find_urls

__all__ = ["Web", "find_urls"]
