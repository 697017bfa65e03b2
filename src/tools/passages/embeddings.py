"""Sentence embeddings from a small ONNX model that set-up downloads. A run never fetches it."""

from __future__ import annotations

import shutil
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from analyst.tools.errors import ToolError

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")


def download(folder: Path) -> Path:
    """Fetch the model (24 MB) into `folder`, unless it is there. Blocks. Returns the model's own folder."""
    if is_downloaded(folder):
        return _paths(folder)[0].parent
    from huggingface_hub import hf_hub_download

    try:
        _paths(folder)[0].parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            for name, path in zip(_FILES, _paths(folder), strict=True):
                shutil.move(hf_hub_download(MODEL, name, local_dir=scratch), path)
    except Exception as error:  # the hub's client raises its own, httpx's and the system's errors
        raise ToolError(
            f"{MODEL} could not be downloaded to {folder}: {error}. Documents are still read without it."
        ) from error
    return _paths(folder)[0].parent


def is_downloaded(folder: Path) -> bool:
    return all(path.is_file() for path in _paths(folder))


def load(folder: Path) -> Embedder | None:
    """The model in `folder`, loaded once for the process, or None if it was never downloaded. Blocks."""
    return _load(folder) if is_downloaded(folder) else None


class Embedder:
    def __init__(self, tokenizer: Path, model: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        specification = Tokenizer.from_file(str(tokenizer))
        specification.padding = None
        self._tokenizer = specification.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])

    def embed(self, text: str) -> Any:
        """A unit vector. Texts go one at a time, as a quantised model's result depends on the rest of a batch."""
        import numpy as np

        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)


@cache
def _load(folder: Path) -> Embedder:
    try:
        return Embedder(*_paths(folder))
    except Exception as error:  # neither library has an error type of its own
        place = _paths(folder)[0].parent
        raise ToolError(f"The embedding model in {place} is damaged. Remove it and run `analyst setup`.") from error


def _paths(folder: Path) -> list[Path]:
    return [folder / PurePosixPath(MODEL).name / PurePosixPath(name).name for name in _FILES]
