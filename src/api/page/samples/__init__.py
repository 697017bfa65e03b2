"""The sample tasks. Each is a folder here, with sample.json, questions.txt, files/ and perhaps plan.json."""

import json
from pathlib import Path

from pydantic import BaseModel

FOLDER = Path(__file__).parent


class Sample(BaseModel):
    name: str
    title: str
    summary: str
    question: str
    files: list[str]
    """Paths under the sample's files/."""
    has_plan: bool

    @property
    def folder(self) -> Path:
        return FOLDER / self.name


def list_samples() -> list[Sample]:
    """In the order of their folders' names. Blocks on the disk."""
    return [_read(path.parent) for path in sorted(FOLDER.glob("*/sample.json"))]


def _read(folder: Path) -> Sample:
    files = folder / "files"
    return Sample(
        name=folder.name,
        question=(folder / "questions.txt").read_text(encoding="utf-8"),
        files=sorted(path.relative_to(files).as_posix() for path in files.rglob("[!.]*") if path.is_file()),
        has_plan=(folder / "plan.json").is_file(),
        **json.loads((folder / "sample.json").read_bytes()),
    )
