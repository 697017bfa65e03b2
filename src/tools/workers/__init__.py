"""Warm, killable, confined processes for everything that touches untrusted programs or bytes."""

from analyst.tools.workers.client import Workers

__all__ = ["Workers"]
