"""Unpack a zip that may be a workspace. This runs in a worker, as every parser of callers' files does."""

import hashlib
import re
import zipfile
from pathlib import Path
from typing import Any

from analyst.tools.errors import ToolError
from analyst.tools.readers.archives import read_zip
from analyst.tools.readers.parts import Member


def unpack(payload: dict[str, Any]) -> list[tuple[str, str, int, str]]:
    """Each member's name, file name in the folder, size and digest. None at all for a zip that is plain data."""
    path, members = Path(payload["path"]), []
    try:
        with zipfile.ZipFile(path) as archive:
            has_inputs = any(re.match(r"(?:\./)?(?:[^/\\]+[/\\])?in[/\\]", name) for name in archive.namelist())
        if not has_inputs and payload["has_question"]:
            return []
        for member in read_zip(path, "the zip", Path(payload["folder"])):
            if not isinstance(member, Member):
                raise ToolError("one of its files is encrypted or corrupt")
            with member.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            members.append((member.name, member.path.name, member.path.stat().st_size, digest))
    except zipfile.BadZipFile:
        raise ToolError("it is corrupt or cut short") from None
    return members
