"""Warm, killable, confined processes for everything that touches untrusted programs or bytes."""

from tools.workers.client import Workers

__all__ = ["Workers"]
