"""Run a BERT, ELECTRA or RoBERTa checkpoint on numpy. For models this small, that spares gigabytes of PyTorch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

_MOST_TOKENS = 384


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        kind = self._config["model_type"]
        self._first_position = 2 if kind == "roberta" else 0
        tensors = load_file(folder / "model.safetensors")
        self._weights = {name.removeprefix(f"{kind}."): tensor for name, tensor in tensors.items()}
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()

    def tokens(self, text: str | tuple[str, str]) -> Any:
        """A "[SEP]" in the text is read as text, and not as the model's own mark."""
        return self._tokenizer.encode(text, encode_special_tokens=True, padding=None, truncation=None)

    def states(self, texts: Sequence[str | tuple[str, str]]) -> list[Any]:
        """For each text, or pair of texts, a vector for each token. The texts lie end to end, so none is padded."""
        inputs = [self._input(text) for text in texts]
        cuts = np.cumsum([len(rows) for rows in inputs])[:-1]
        states = self._normalised("embeddings", np.concatenate(inputs))
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            parts = [self.linear(f"{layer}.attention.self.{part}", states) for part in ("query", "key", "value")]
            attended = np.concatenate([self._attention(*own) for own in np.split(np.stack(parts), cuts, axis=1)])
            states += self.linear(f"{layer}.attention.output.dense", attended)
            states = self._normalised(f"{layer}.attention.output", states)
            states += self.linear(f"{layer}.output.dense", gelu(self.linear(f"{layer}.intermediate.dense", states)))
            states = self._normalised(f"{layer}.output", states)
        return np.split(states, cuts)

    def linear(self, name: str, states: Any) -> Any:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _input(self, text: str | tuple[str, str]) -> Any:
        tokens = self.tokens(text)
        ids, types = tokens.ids[:_MOST_TOKENS], tokens.type_ids[:_MOST_TOKENS]
        return (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][self._first_position :][: len(ids)]
            + self._weights["embeddings.token_type_embeddings.weight"][types]
        )

    def _attention(self, *parts: Any) -> Any:
        by_head = (len(parts[0]), self._config["num_attention_heads"], -1)
        query, key, value = (part.reshape(by_head).swapaxes(0, 1) for part in parts)
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return (shares @ value / shares.sum(axis=-1, keepdims=True)).swapaxes(0, 1).reshape(parts[0].shape)

    def _normalised(self, name: str, states: Any) -> Any:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        scaled = (states - states.mean(axis=-1, keepdims=True)) / spread
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def gelu(values: Any) -> Any:
    """The usual approximation by tanh, which numpy computes several times faster than the error function."""
    return 0.5 * values * (1 + np.tanh(values * (0.7978846 + 0.0356774 * values * values)))
