"""The trained reader's two models, which judge whether a sentence answers a question."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from analyst.tools.passages.checkpoints import Checkpoint

if TYPE_CHECKING:
    from analyst.tools.passages.encoder import Encoder

CHECKPOINTS = (
    Checkpoint("cross-encoder/qnli-electra-base"),
    Checkpoint("deepset/roberta-base-squad2", tokenizer_from="FacebookAI/roberta-base"),
)


@dataclass(frozen=True)
class Judge:
    """The first model sees through rewording. The second was trained on near misses, which the first lets pass."""

    classifier: Encoder
    extractor: Encoder

    def fits(self, question: str, sentences: list[str]) -> list[float]:
        """For each sentence, the log odds that it holds the answer."""
        from analyst.tools.passages.encoder import gelu

        model = self.classifier
        return [
            float(model.linear("classifier.out_proj", gelu(model.linear("classifier.dense", states[0])))[0])
            for states in model.states([(question, sentence) for sentence in sentences])
        ]

    def margin(self, question: str, sentence: str) -> float:
        """How far the best run of words in the sentence outscores "no answer", which the first token stands for."""
        import numpy as np

        (states,) = self.extractor.states([(question, sentence)])
        scores = self.extractor.linear("qa_outputs", states)
        starts, ends = scores[len(self.extractor.tokens(question).ids) + 1 : -1].T
        return float((np.maximum.accumulate(starts) + ends).max(initial=-np.inf) - scores[0].sum())


def load(models: Path) -> Judge | None:
    """None unless both models were downloaded. Blocks."""
    classifier, extractor = (checkpoint.load(models) for checkpoint in CHECKPOINTS)
    return Judge(classifier, extractor) if classifier and extractor else None
