"""A request for nothing but files that cannot be written is declined before any model call."""

import re

from analyst.agent.context import Context
from analyst.agent.contract.binding import declined_plan
from analyst.agent.contract.paths import is_written, mentions
from analyst.agent.file_rules import UNWRITABLE, file_format
from analyst.agent.planners import Proposal
from analyst.agent.state import State

_BY_NAME = re.compile(
    r"(?:\b(?:make|create|produce|build|write|prepare|(?:give|send) me|i (?:need|want))(?: me)?"
    r"|\b(?:save|export|put|turn|write|give)\b[^.?]{0,80} (?:as|into|to)) an? (?:[\w-]+ ){0,2}"
    r"(?:word (?:doc|document|file|report)|docx|powerpoint|pptx|slide deck|parquet file)\b",
    re.I,
)


async def plan(state: State, context: Context) -> Proposal:
    contract, text = state.contract, state.question
    formats = {slot.file.format for slot in contract.slots if slot.file}
    if not formats and max(len(contract.slots), len(contract.questions)) < 2:
        formats = {file_format(named.path) for named in mentions(text) if is_written(text[: named.start])}
        formats = formats or ({"binary"} if _BY_NAME.search(text) else set())
    return Proposal(declined_plan(contract, UNWRITABLE) if formats == {"binary"} else None)
