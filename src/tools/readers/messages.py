"""What the loader asks of a parser worker, and what comes back."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel

from analyst.tools.catalog import Attachment, Catalog


class Request(BaseModel):
    file: Attachment
    folder: Path
    question: str
    content_type: str = ""


class Reply(BaseModel):
    """Its tables are named by their labels, until the loader has every file and can name them."""

    catalog: Catalog = Catalog()
    members: list[Attachment] = []
    unpacked_bytes: int = 0
