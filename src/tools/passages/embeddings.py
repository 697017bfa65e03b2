"""Sentence embeddings, to find a passage by its meaning."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analyst.tools.passages.checkpoints import Checkpoint

if TYPE_CHECKING:
    from analyst.tools.passages.encoder import Encoder

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CHECKPOINT = Checkpoint(MODEL)


@dataclass(frozen=True)
class Embedder:
    encoder: Encoder

    def embed(self, texts: list[str]) -> list[Any]:
        """A unit vector for each text."""
        means = [states.mean(axis=0) for states in self.encoder.states(texts)]
        return [mean / (mean @ mean) ** 0.5 for mean in means]


def load(models: Path) -> Embedder | None:
    """None if the model was never downloaded. Blocks."""
    encoder = CHECKPOINT.load(models)
    return Embedder(encoder) if encoder else None
