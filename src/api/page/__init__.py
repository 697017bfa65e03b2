"""The web page: hand-written modules and styles under static/, and the few routes that serve them."""

from analyst.api.page.routes import router

__all__ = ["router"]
