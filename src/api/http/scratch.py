"""One temporary folder for all of a server's files, so that the next server can clear up after a killed one."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "analyst-srv-"


@contextmanager
def own_temporary_folder() -> Iterator[None]:
    """Point `tempfile` at a new folder, which is locked while this process lives and removed when it ends."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(folder):
            # An empty one may be a starting server's, not yet locked.
            if folder.lstat().st_uid == os.getuid() and any(folder.iterdir()):
                shutil.rmtree(folder)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as own, _locked(Path(own), wait=True):
        (Path(own) / "in-use").touch()
        before, tempfile.tempdir = tempfile.tempdir, own
        try:
            yield
        finally:
            tempfile.tempdir = before


@contextmanager
def _locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
