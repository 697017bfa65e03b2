"""What the loader asks of a parser worker, and what comes back."""

from __future__ import annotations

import re
from pathlib import Path

from pydantic import BaseModel

from analyst.tools.catalog import Attachment, Catalog, Table


class Request(BaseModel):
    folder: Path
    question: str


class ParseRequest(Request):
    file: Attachment
    content_type: str = ""


class BatchRequest(Request):
    files: list[Attachment]


class FamilyRequest(Request):
    members: list[Table]


class Parsed(BaseModel):
    """Its tables are named by their labels, until the loader has every file and can name them."""

    catalog: Catalog = Catalog()
    members: list[Attachment] = []
    unpacked_bytes: int = 0


def cause_of(error: Exception, opening: str = "") -> str:
    """The error's first line, without the paths of the run's private files. A full disk is not the file's fault."""
    if re.search("No space left on device|Disk quota exceeded", str(error)):
        return "the disk that holds temporary files is full; free some space, or point TMPDIR at a larger one"
    line = re.sub(r"(?<![\w:])/(?:[^\s/'\"]+/)+", "", str(error).partition("\n")[0])
    return opening + (line[:200] or type(error).__name__)
