"""Trained models on disk. Set-up downloads them, and a run never does."""

from __future__ import annotations

import shutil
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from analyst.tools.errors import ToolError

if TYPE_CHECKING:
    from analyst.tools.passages.encoder import Encoder

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_loading = threading.Lock()


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """Its repository on the Hugging Face Hub."""
    tokenizer_from: str = ""
    """The repository of the model that it was trained from, where its own has no tokenizer.json."""

    def download(self, models: Path) -> None:
        """Fetch the files that are not there yet. Blocks."""
        folder = self._folder(models)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file in (file for file in _FILES if not (folder / file).is_file()):
                from huggingface_hub import hf_hub_download

                repository = (file == "tokenizer.json" and self.tokenizer_from) or self.name
                with TemporaryDirectory(dir=models) as scratch:
                    shutil.move(hf_hub_download(repository, file, local_dir=scratch), folder / file)
        except Exception as error:  # the hub's client raises its own, httpx's and the system's errors
            raise ToolError(f"{self.name} could not be downloaded to {models}: {error}.") from error

    def is_downloaded(self, models: Path) -> bool:
        return all((self._folder(models) / file).is_file() for file in _FILES)

    def load(self, models: Path) -> Encoder | None:
        """The model, loaded once for the process, or None if it was never downloaded. Blocks."""
        with _loading:
            return _load(self._folder(models)) if self.is_downloaded(models) else None

    def _folder(self, models: Path) -> Path:
        return models / PurePosixPath(self.name).name


@cache
def _load(folder: Path) -> Encoder:
    from analyst.tools.passages.encoder import Encoder

    try:
        return Encoder(folder)
    except Exception as error:  # the tokenizer library has no error type of its own
        raise ToolError(f"The model in {folder} is damaged. Remove that folder, and run the set-up again.") from error
