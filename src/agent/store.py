"""Run records and their artefacts on disk: a folder for each run, written atomically, expired by age and size."""

import contextlib
import fcntl
import json
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from analyst.agent.conversation import Kept
from analyst.agent.errors import NotKept, UnknownRun
from analyst.agent.job import Effort, Job
from analyst.agent.plan import Parameters, Plan
from analyst.agent.record import Record, Summary, parse_record
from analyst.agent.storable import storable
from analyst.tools.catalog import Attachment, Metric
from analyst.tools.files import write_whole
from analyst.tools.read_options import ReadOptions

_RUN_ID = re.compile(r"[0-9a-f]{32}")
_EXPIRY_INTERVAL = 60
_INPUTS_SHARE = 0.25  # of the store: larger inputs are not kept, or one run would push out all the others


class Inputs(BaseModel):
    """What it takes, beside the record, to run a job again. This is a stored format."""

    version: int = 1
    attachments: list[Attachment]
    json_schema: dict[str, Any] | None = None
    plan: Plan | None = None
    parameters: Parameters = {}
    use_model: bool = True
    effort: Effort | None = None
    notes: str = ""
    metrics: list[Metric] = []
    read_options: dict[str, ReadOptions] = {}

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(**{name: getattr(job, name) for name in cls.model_fields if name != "version"})

    def job(self, question: str, **more: Any) -> Job:
        return Job(question, **{name: value for name, value in self if name != "version"} | more)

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
        _write_record(folder, record)

    def problem(self) -> str | None:
        """Why nothing can be kept now."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.folder, buffering=0) as file:
                file.write(bytes(2**16))
        except OSError as error:
            return f"ANALYST_HOME cannot be written to ({error.strerror})"
        return None

    def finish(self, record: Record, artefacts: Mapping[str, bytes]) -> None:
        """A run that was deleted while it ran stays deleted."""
        folder = self.folder / record.id
        try:
            if folder.is_dir():
                try:
                    for name, data in artefacts.items():
                        write_whole(folder / "artefacts" / name, data)
                finally:  # Last, so that a final record has its files, but also if they do not fit.
                    _write_record(folder, record)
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
            record.warnings.append("The process ended before this run did. Run it again.")
        return record

    def summary(self, run_id: str) -> Summary | None:
        if not (folder := self.run_folder(run_id)):
            return None
        try:
            summary = Summary.model_validate_json((folder / "summary.json").read_bytes())
        except (OSError, ValueError):
            summary = None
        if summary is None or summary.status == "running":
            with contextlib.suppress(OSError, ValueError):
                summary = Summary.of(record) if (record := self.load(run_id)) else None
        if summary:
            summary.kept = summary.status != "running" and (folder / "data.json").exists()
            summary.can_rerun = summary.kept or (summary.status != "running" and (folder / "inputs.json").exists())
        return summary

    def summaries(self) -> Iterator[Summary]:
        """Newest first."""
        return filter(None, map(self.summary, self.ids()))

    def run_folder(self, run_id: str) -> Path | None:
        folder = self.folder / run_id
        # Unlike Path.is_dir, this does not raise where the data folder cannot be entered.
        return folder if _RUN_ID.fullmatch(run_id) and os.path.isdir(folder) else None  # noqa: PTH112

    def artefact(self, run_id: str, name: str) -> Path | None:
        if not (folder := self.run_folder(run_id)):
            return None
        kept = {path.relative_to(folder / "artefacts").as_posix(): path for path in folder.glob("artefacts/**/*")}
        return kept[name] if name in kept and kept[name].is_file() else None

    def keep_inputs(self, run_id: str, inputs: Inputs) -> Inputs:
        """Returns them with the paths of the kept copies, or as they are if they are too large to keep."""
        size = sum(attachment.path.stat().st_size for attachment in inputs.attachments)
        if not (folder := self.run_folder(run_id)) or size > self._keep_bytes * _INPUTS_SHARE:
            return inputs
        (folder / "inputs").mkdir()
        try:
            kept = inputs.copied(Path(), folder / "inputs")
            relative = [file.model_copy(update={"path": file.path.relative_to(folder)}) for file in kept.attachments]
            write_whole(folder / "inputs.json", storable(kept.model_copy(update={"attachments": relative})))
        except OSError:
            shutil.rmtree(folder / "inputs", ignore_errors=True)
            raise
        return kept

    def copy_inputs(self, run_id: str, target: Path | None) -> Inputs | None:
        """A run's kept inputs, copied into `target`, if there is one, so that they outlast its record."""
        if not (folder := self.run_folder(run_id)):
            return None
        try:
            inputs = Inputs.model_validate(json.loads((folder / "inputs.json").read_bytes()))
            return inputs.copied(folder, target) if target else inputs
        except FileNotFoundError:
            return None

    def keep_data(self, run_id: str, kept: Kept) -> None:
        """Each turn links the files that it stands on, so that it outlasts the earlier turns at no cost in space."""
        if not (folder := self.run_folder(run_id)):
            return
        home, earlier = Path(f"data-{secrets.token_hex(4)}"), list(folder.glob("data-*"))
        for candidate in (kept, kept.tables_only()):
            places: dict[Path, Path] = {}
            moved = candidate.moved(lambda path: places.setdefault(path, home / f"{len(places)}{path.suffix}"))  # noqa: B023
            if sum(path.stat().st_size for path in places) <= self._keep_bytes * _INPUTS_SHARE:
                break
        else:
            (folder / "data.json").unlink(missing_ok=True)
            return
        try:
            (folder / home).mkdir()
            for path, place in places.items():
                _link(path, folder / place)
            write_whole(folder / "data.json", storable(moved))
        except OSError:
            earlier = [folder / home]
            raise
        finally:
            for path in earlier:
                shutil.rmtree(path, ignore_errors=True)

    def earlier(self, run_id: str, *, with_data: bool = True) -> Summary:
        """A run that another is to build on. Raises `UnknownRun` or `NotKept`."""
        with contextlib.suppress(FileNotFoundError):  # Its time may be up although no sweep has come by.
            if (folder := self.run_folder(run_id)) and time.time() - folder.stat().st_mtime > self._keep_seconds:
                self.expire()
        if not (summary := self.summary(run_id)):
            raise UnknownRun("There is no such run to follow up: it was deleted, or has expired. Ask with the files.")
        if summary.status == "running":
            raise NotKept("That run has not ended. Wait for its answer.")
        if with_data and not summary.kept:
            raise NotKept(
                "That run's data was not kept: it was sent without keep=true, ended before its files were read, or "
                "had more data than a quarter of ANALYST_KEEP_MB. Ask with the files."
            )
        return summary

    def load_data(self, run_id: str) -> Kept | None:
        if not (folder := self.run_folder(run_id)):
            return None
        try:
            return Kept.parse((folder / "data.json").read_bytes()).moved(folder.joinpath)
        except FileNotFoundError:
            return None

    def abandon(self, run_id: str) -> None:
        """Remove a run that was begun and will not start."""
        self.delete(run_id)
        if (lock := self._locks.pop(run_id, None)) is not None:
            os.close(lock)

    def delete(self, run_id: str) -> bool:
        if folder := self.run_folder(run_id):
            shutil.rmtree(folder, ignore_errors=True)
        return folder is not None

    def ids(self) -> list[str]:
        """Newest first."""
        return [folder.name for _, folder in self._by_age()]

    def expire(self) -> None:
        total, counted = 0, set[int]()  # by inode, because the turns of a conversation share their files
        for place, (changed, folder) in enumerate(self._by_age()):
            with contextlib.suppress(FileNotFoundError):
                files = [path.stat() for path in folder.rglob("*") if path.is_file()]
                total += sum({file.st_ino: file.st_size for file in files if file.st_ino not in counted}.values())
                counted.update(file.st_ino for file in files)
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


def _write_record(folder: Path, record: Record) -> None:
    write_whole(folder / "record.json", storable(record))
    write_whole(folder / "summary.json", storable(Summary.of(record)))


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
