"""Run records and their artefacts on disk: a folder for each run, written atomically, expired by age and size."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from analyst.agent.conversation import Kept
from analyst.agent.errors import NotKept, UnknownRun
from analyst.agent.job import Job
from analyst.agent.record import Record, parse_record
from analyst.agent.storable import storable
from analyst.tools.catalog import Attachment
from analyst.tools.files import write_whole

_RUN_ID = re.compile(r"[0-9a-f]{32}")
_EXPIRY_INTERVAL = 60
_INPUTS_SHARE = 0.25  # of the store: larger inputs are not kept, or one run would push out all the others


class Inputs(BaseModel):
    """What it takes, beside the record, to run a job again. This is a stored format."""

    attachments: list[Attachment]
    json_schema: dict[str, Any] | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(attachments=job.attachments, json_schema=job.json_schema)

    def copied(self, source: Path, target: Path) -> Self:
        """Copy the files into `target`. A relative path starts at `source`."""
        copies = []
        for number, attachment in enumerate(self.attachments, 1):
            copies.append(attachment.model_copy(update={"path": target / f"part{number}"}))
            _link(source / attachment.path, copies[-1].path)
        return self.model_copy(update={"attachments": copies})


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
        if record.id in self._locks:
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.folder / record.id
        folder.mkdir(mode=0o700, exist_ok=True)
        self._locks[record.id] = lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_whole(folder / "record.json", storable(record))

    def finish(self, record: Record, artefacts: Mapping[str, bytes]) -> None:
        """A run that was deleted while it ran stays deleted."""
        folder = self.folder / record.id
        try:
            if folder.is_dir():
                try:
                    for name, data in artefacts.items():
                        write_whole(folder / "artefacts" / name, data)
                finally:  # Last, so that a final record has its files, but also if they do not fit.
                    write_whole(folder / "record.json", storable(record))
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
        folder = self.folder / run_id
        # Unlike Path.is_dir, this does not raise where the data folder cannot be entered.
        return folder if _RUN_ID.fullmatch(run_id) and os.path.isdir(folder) else None  # noqa: PTH112

    def artefact(self, run_id: str, name: str) -> Path | None:
        if not (folder := self.run_folder(run_id)):
            return None
        kept = {path.relative_to(folder / "artefacts").as_posix(): path for path in folder.glob("artefacts/**/*")}
        return kept[name] if name in kept and kept[name].is_file() else None

    def keep_inputs(self, run_id: str, inputs: Inputs) -> None:
        size = sum(attachment.path.stat().st_size for attachment in inputs.attachments)
        if not (folder := self.run_folder(run_id)) or size > self._keep_bytes * _INPUTS_SHARE:
            return
        (folder / "inputs").mkdir()
        try:
            kept = inputs.copied(Path(), folder / "inputs")
            for attachment in kept.attachments:
                attachment.path = attachment.path.relative_to(folder)
            write_whole(folder / "inputs.json", storable(kept))
        except OSError:
            shutil.rmtree(folder / "inputs", ignore_errors=True)
            raise

    def copy_inputs(self, run_id: str, target: Path) -> Inputs | None:
        """A run's kept inputs, copied into `target` so that they outlast its record."""
        if not (folder := self.run_folder(run_id)):
            return None
        try:
            return Inputs.model_validate(json.loads((folder / "inputs.json").read_bytes())).copied(folder, target)
        except FileNotFoundError:
            return None

    def keep_data(self, run_id: str, kept: Kept) -> None:
        """Each turn links the files that it stands on, so that it outlasts the earlier turns at no cost in space."""
        places: dict[Path, Path] = {}
        kept = kept.moved(lambda path: places.setdefault(path, Path("data", f"{len(places)}{path.suffix}")))
        size = sum(path.stat().st_size for path in places)
        if not (folder := self.run_folder(run_id)) or size > self._keep_bytes * _INPUTS_SHARE:
            return
        shutil.rmtree(folder / "data", ignore_errors=True)
        (folder / "data").mkdir()
        try:
            for path, place in places.items():
                _link(path, folder / place)
            write_whole(folder / "data.json", storable(kept))
        except OSError:
            shutil.rmtree(folder / "data", ignore_errors=True)
            raise

    def require_data(self, run_id: str) -> Path:
        """The folder of a run that can be followed up. Raises `UnknownRun` or `NotKept`."""
        if not (folder := self.run_folder(run_id)):
            raise UnknownRun("There is no such run to follow up: it was deleted, or has expired. Ask with the files.")
        if not (folder / "data.json").exists():
            raise NotKept(
                "That run's data was not kept: it has not ended, was sent without keep=true, or its data passed a "
                "quarter of ANALYST_KEEP_MB. Ask with the files."
            )
        return folder

    def load_data(self, run_id: str) -> Kept:
        folder = self.require_data(run_id)
        return Kept.parse((folder / "data.json").read_bytes()).moved(folder.joinpath)

    def delete(self, run_id: str) -> bool:
        if folder := self.run_folder(run_id):
            shutil.rmtree(folder, ignore_errors=True)
        return folder is not None

    def ids(self) -> list[str]:
        """Newest first."""
        return [folder.name for _, folder in self._by_age()]

    def expire(self) -> None:
        sizes: dict[int, int] = {}  # by inode, because the turns of a conversation share their files
        for place, (changed, folder) in enumerate(self._by_age()):
            with contextlib.suppress(FileNotFoundError):
                files = [path.stat() for path in folder.rglob("*") if path.is_file()]
                sizes |= {file.st_ino: file.st_size for file in files}
                total = sum(sizes.values())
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


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _is_locked(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
