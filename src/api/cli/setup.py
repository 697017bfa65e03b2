"""`analyst setup`: the two optional downloads. Neither can fail or hang the set-up that calls it.

Run as a module, which `make setup-reader` does, it downloads the trained reader.
"""

import multiprocessing
import os
from collections.abc import Callable
from functools import partial

from analyst.api.cli.terminal import put
from analyst.api.inputs import brief
from analyst.api.local.startup import load_settings
from analyst.tools.passages import embeddings as embedding_model
from analyst.tools.passages import judge
from analyst.tools.tokens import download_encoding

WITHOUT_EMBEDDINGS = "Documents are searched by their words alone."

_EMBEDDINGS_SECONDS = 120
_READER_SECONDS = 1800
_TOKENIZER_SECONDS = 30


def run_setup(*, embeddings: bool, tokenizer: bool) -> None:
    folder = load_settings().home / "models"
    if embeddings:
        failure = attempt(partial(embedding_model.CHECKPOINT.download, folder), _EMBEDDINGS_SECONDS)
        _report("embedding model", failure, WITHOUT_EMBEDDINGS)
    if tokenizer:
        _report("tokenizer", attempt(download_encoding, _TOKENIZER_SECONDS), "Token counts are estimated.")


def setup_reader() -> int:
    """The exit status. These models were asked for by name, so a failure is an error."""
    folder = load_settings().home / "models"
    for checkpoint in (embedding_model.CHECKPOINT, *judge.CHECKPOINTS):
        if failure := attempt(partial(checkpoint.download, folder), _READER_SECONDS):
            put(f"{checkpoint.name}: not downloaded ({failure}). Run this again to fetch what is missing.")
            return 1
        put(f"{checkpoint.name}: ready")
    return 0


def attempt(download: Callable[[], object], seconds: float) -> str | None:
    """Why the download failed, or None. It runs in a child, because neither client can be interrupted."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)

    def run() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the clients' progress bars and notes on retries
        try:
            download()
            theirs.send(None)
        except Exception as error:
            theirs.send(brief(error.__cause__ or error))

    child = context.Process(target=run)
    with ours:
        with theirs:
            child.start()
        try:
            return ours.recv() if ours.poll(seconds) else f"no end after {seconds:g} s"
        except EOFError:
            return "the download crashed"
        finally:
            child.kill()
            child.join()


def _report(name: str, failure: str | None, without: str) -> None:
    again = "Run `analyst setup` to try again."
    put(f"{name}: not downloaded ({failure}). {without} {again}" if failure else f"{name}: ready")


if __name__ == "__main__":
    raise SystemExit(setup_reader())
