"""The model client: a typed reply from any OpenAI-compatible endpoint, or the reason why not, before the deadline."""

from analyst.agent.model.errors import ModelError, NoVision
from analyst.agent.model.model import Model
from analyst.agent.model.provider import Provider
from analyst.agent.model.retries import Backoff

__all__ = ["Backoff", "Model", "ModelError", "NoVision", "Provider"]
