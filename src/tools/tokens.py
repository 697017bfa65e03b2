"""Token counts for prompt budgets: tiktoken's where its encoding is on this machine, else an estimate."""

from __future__ import annotations

import hashlib
import math
import os
import re
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

_NAME = "o200k_base"
_URL = f"https://openaipublic.blob.core.windows.net/encodings/{_NAME}.tiktoken"
_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"

# Longer texts are sampled, so that a count takes milliseconds whatever the length.
_SAMPLES, _SAMPLE_CHARS = 40, 1000

_CJK = r"\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
_PIECE = re.compile(
    rf"[A-Z]?[a-z]{{1,9}}|[A-Z]{{1,5}}|\d{{1,3}}|[{_CJK}]|[^\W\d_a-zA-Z{_CJK}]{{1,4}}"
    r"|_(?![A-Za-z])|[!-/:-@\[-^`{-~]{1,3}\n*|\s{2,16}|[\n\t]| (?=\d)|[^\s_]"
)

_encoding: Encoding | None = None


def count_tokens(text: str) -> int:
    """Never loads or downloads anything.

    >>> count_tokens("How many rows are there?")
    6
    """
    if len(text) > _SAMPLES * _SAMPLE_CHARS:
        stride = len(text) // _SAMPLES
        sample = "".join(text[at * stride : at * stride + _SAMPLE_CHARS] for at in range(_SAMPLES))
        return math.ceil(count_tokens(sample) * len(text) / len(sample))
    return len(_encoding.encode_ordinary(text) if _encoding else _PIECE.findall(text))


@cache
def load_encoding() -> threading.Thread:
    """Begin to load the encoding in the background, if it is in tiktoken's cache. It is never downloaded here."""
    thread = threading.Thread(target=_load_cached, name="tiktoken", daemon=True)
    thread.start()
    return thread


def download_encoding() -> None:
    """Fill tiktoken's cache (`TIKTOKEN_CACHE_DIR`). For set-up only: the download has no time-out."""
    import tiktoken

    tiktoken.get_encoding(_NAME)


def _load_cached() -> None:
    global _encoding
    if _is_cached():
        import tiktoken

        _encoding = tiktoken.get_encoding(_NAME)


def _is_cached() -> bool:
    """tiktoken has no offline switch, and downloads a missing or damaged file. This looks where it would look."""
    default = os.environ.get("DATA_GYM_CACHE_DIR", str(Path(tempfile.gettempdir(), "data-gym-cache")))
    folder = os.environ.get("TIKTOKEN_CACHE_DIR", default)
    name = hashlib.sha1(_URL.encode(), usedforsecurity=False).hexdigest()
    try:
        return bool(folder) and hashlib.sha256(Path(folder, name).read_bytes()).hexdigest() == _SHA256
    except OSError:
        return False
