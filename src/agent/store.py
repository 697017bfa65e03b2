"""Run records and their artefacts on disk: a folder for each run, written atomically, expired by age and size."""

import contextlib
import fcntl
import os
import re
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from agent.record import Record, parse_record
from tools.files import write_whole

_RUN_ID = re.compile(r"[0-9a-f]{32}")
_EXPIRY_INTERVAL = 60


class Store:
    """Every method blocks on the disk.

    A run holds a lock on its folder while it lasts. The system frees the lock when the process dies, so a
    `running` record without one was interrupted.
    """

    def __init__(self, folder: Path, keep_days: float, keep_mb: int) -> None:
        self.folder = folder
        self._keep_seconds = keep_days * 86_400
        self._keep_bytes = keep_mb * 2**20
        self._locks: dict[str, int] = {}

    def begin(self, record: Record) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.folder / record.id
        folder.mkdir(mode=0o700, exist_ok=True)
        self._locks[record.id] = lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_whole(folder / "record.json", record.model_dump_json().encode())

    def finish(self, record: Record, artefacts: Mapping[str, bytes]) -> None:
        """A run that was deleted while it ran stays deleted."""
        folder = self.folder / record.id
        try:
            if folder.is_dir():
                for name, data in artefacts.items():
                    write_whole(folder / "artefacts" / name, data)
                write_whole(folder / "record.json", record.model_dump_json().encode())
        finally:
            if (lock := self._locks.pop(record.id, None)) is not None:
                os.close(lock)
        self._expire_now_and_then()

    def load(self, run_id: str) -> Record | None:
        if not (folder := self.run_folder(run_id)):
            return None
        try:
            in_use = _is_locked(folder)
            record = parse_record((folder / "record.json").read_bytes())
        except FileNotFoundError:
            return None
        if record.status == "running" and not in_use:
            record.status = "interrupted"
            record.warnings.append("The process ended before this run did. Send the request again.")
        return record

    def run_folder(self, run_id: str) -> Path | None:
        return self.folder / run_id if _RUN_ID.fullmatch(run_id) and (self.folder / run_id).is_dir() else None

    def artefact(self, run_id: str, name: str) -> Path | None:
        if not (folder := self.run_folder(run_id)):
            return None
        kept = {path.relative_to(folder / "artefacts").as_posix(): path for path in folder.glob("artefacts/**/*")}
        return kept[name] if name in kept and kept[name].is_file() else None

    def delete(self, run_id: str) -> bool:
        if folder := self.run_folder(run_id):
            shutil.rmtree(folder, ignore_errors=True)
        return folder is not None

    def ids(self) -> list[str]:
        """Newest first."""
        return [folder.name for _, folder in self._by_age()]

    def expire(self) -> None:
        total = 0
        for place, (changed, folder) in enumerate(self._by_age()):
            with contextlib.suppress(FileNotFoundError):
                total += sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                expired = time.time() - changed > self._keep_seconds or (total > self._keep_bytes and place > 0)
                if expired and not _is_locked(folder):
                    shutil.rmtree(folder, ignore_errors=True)

    def _expire_now_and_then(self) -> None:
        """The stamp is a file, so that a run of commands shares it as a server's runs do."""
        stamp = self.folder / ".expired"
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > _EXPIRY_INTERVAL:
            stamp.touch()
            self.expire()

    def _by_age(self) -> list[tuple[float, Path]]:
        found = []
        for folder in self.folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if _RUN_ID.fullmatch(folder.name):
                    found.append((folder.stat().st_mtime, folder))
        return sorted(found, reverse=True)


def _is_locked(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
