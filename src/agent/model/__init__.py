"""The model client: a typed reply from any OpenAI-compatible endpoint, or the reason why not, before the deadline."""

from agent.model.errors import ModelError, NoVision
from agent.model.model import Model
from agent.model.provider import Provider
from agent.model.retries import Patience

__all__ = ["Model", "ModelError", "NoVision", "Patience", "Provider"]
