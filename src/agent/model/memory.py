"""The quirks that models have shown, kept on disk so that the next process does not pay a call to learn them."""

import hashlib
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from analyst.agent.model.quirks import Quirk
from analyst.tools.files import write_whole

QUIRKS_VERSION = 1
KEPT_FOR = timedelta(days=7)
"""A provider may mend its endpoint, and another model may come to stand behind the same name."""


class _Entry(BaseModel):
    learned: AwareDatetime
    quirks: list[str]


class _Stored(BaseModel):
    """This is a stored format. A key is a digest, since an endpoint's path may hold a secret."""

    version: int = QUIRKS_VERSION
    models: dict[str, _Entry] = {}


class QuirkMemory:
    """For the models of one endpoint. A file that cannot be read or written only means that they are learned again."""

    def __init__(self, path: Path, scope: str) -> None:
        """`scope` is whatever else the quirks depend on. Blocks on the disk, as does `add`."""
        self._path, self._scope = path, scope
        self._entries = self._read() or {}
        self._writing = threading.Lock()

    def of(self, model: str) -> set[Quirk]:
        entry = self._entries.get(self._key(model))
        return {quirk for quirk in Quirk if entry and quirk.name in entry.quirks}

    def add(self, model: str, quirks: set[Quirk]) -> None:
        with self._writing, suppress(OSError):
            names = sorted(quirk.name for quirk in self.of(model) | quirks)
            self._entries[self._key(model)] = _Entry(learned=datetime.now(UTC), quirks=names)
            if (entries := self._read()) is not None:
                # A remembered blindness would never be put to the test, since no picture would be sent.
                lasting = [name for name in names if name != Quirk.NO_IMAGES.name]
                entries[self._key(model)] = _Entry(learned=datetime.now(UTC), quirks=lasting)
                write_whole(self._path, _Stored(models=entries).model_dump_json(indent=2).encode())

    def _key(self, model: str) -> str:
        return hashlib.sha256(f"{self._scope} {model}".encode()).hexdigest()[:32]

    def _read(self) -> dict[str, _Entry] | None:
        """None for another release's format, which is left as it is."""
        try:
            stored = _Stored.model_validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            return {}
        fresh = {key: entry for key, entry in stored.models.items() if datetime.now(UTC) - entry.learned < KEPT_FOR}
        return fresh if stored.version == QUIRKS_VERSION else None
