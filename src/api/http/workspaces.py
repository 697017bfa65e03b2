"""A zip of a workspace stands for its files: those under in/, and the question if no other part is one.

Any other zip is an attachment, which the readers unpack.
"""

import asyncio
from dataclasses import replace
from pathlib import Path

from analyst.agent.deadline import Deadline
from analyst.agent.errors import BadRequest
from analyst.api.http.bodies import Part
from analyst.api.http.names import RESERVED, find_question
from analyst.tools.errors import ToolError
from analyst.tools.workers import Workers


async def open_workspace(parts: list[Part], workers: Workers, deadline: Deadline) -> list[Part]:
    zips = [part for part in parts if any(name.lower().endswith(".zip") for name in (part.field, part.filename or ""))]
    if len(zips) != 1:
        return parts
    archive, has_question = zips[0], find_question(parts) is not None
    try:
        members = await _unpack(archive, has_question, workers, deadline)
    except ToolError as error:
        if has_question:
            return parts  # The readers will report it, and it costs only the answers that needed it.
        raise BadRequest(f"The zip cannot be unpacked: {error}. Send the files as parts of their own.") from None
    files = _workspace_files(members, has_question)
    return [part for part in parts if part is not archive] + files if files else parts


async def _unpack(archive: Part, has_question: bool, workers: Workers, deadline: Deadline) -> list[Part]:
    folder = archive.path.with_name("workspace")
    await asyncio.to_thread(folder.mkdir)
    payload = {"path": str(archive.path), "folder": str(folder), "has_question": has_question}
    target, timeout = "analyst.api.http.unzipping:unpack", deadline.left / 2
    members = await workers.call(target, payload, read=[archive.path], write=folder, timeout=timeout)
    return [Part("", name, folder / Path(file).name, size, digest) for name, file, size, digest in members]


def _workspace_files(members: list[Part], has_question: bool) -> list[Part]:
    named = [(part.filename or "", part) for part in members]
    tops = {name.partition("/")[0] for name, _ in named}
    if len(tops) == 1 and tops != {"in"} and all("/" in name for name, _ in named):
        named = [(name.partition("/")[2], part) for name, part in named]  # The workspace's own folder was zipped.
    visible = [(name, part) for name, part in named if not any(step.startswith(".") for step in name.split("/"))]
    files = [(name, replace(part, field=name if name in RESERVED else "", filename=name)) for name, part in visible]
    inputs = [part for name, part in files if name.startswith("in/")]
    if has_question:
        # Beside other folders, in/ may be data too, such as a country's.
        folders = {name.partition("/")[0] for name, _ in files if "/" in name}
        return inputs if folders <= {"in", "out"} else []
    if not inputs:
        return [part for _, part in files]
    beside = [part for name, part in files if "/" not in name]
    question = find_question(beside)
    return inputs + [part for part in beside if part is question or part.field]
