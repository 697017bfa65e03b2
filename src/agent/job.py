"""A request, as every way in hands it over."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from analyst.agent.deadline import Deadline
from analyst.agent.plan import Parameters, Plan
from analyst.tools.catalog import Attachment, Metric
from analyst.tools.read_options import ReadOptions

Missing = Literal["null", "typed"]
Effort = Literal["quick", "auto", "thorough"]


@dataclass(frozen=True)
class Job:
    question: str
    attachments: list[Attachment] = field(default_factory=list)
    plan: Plan | None = None
    """A saved plan, to run in place of planning."""
    json_schema: dict[str, Any] | None = None
    deadline: Deadline | None = None
    """Without one, the configured deadline starts with the run."""
    offline: bool = False
    missing: Missing = "null"
    use_model: bool = True
    """False keeps a configured model out of this run, repairs included."""
    effort: Effort | None = None
    """Without one, the configured effort."""
    reused: bool = False
    """Whether `plan` is the one that the model made for an identical request."""
    parameters: Parameters = field(default_factory=dict)
    """Values in place of the saved plan's defaults."""
    after: str | None = None
    """The run on whose data and turns this one builds."""
    edit_of: str | None = None
    """The run of which this one is a version. It takes that run's place in the conversation."""
    keep: bool = False
    """Whether the data is kept with the record, so that a follow-up need not read it again."""
    copies: Path | None = None
    """The folder of those attachments that are copies, such as uploads, and go when the run ends."""
    databases: dict[str, str] = field(default_factory=dict, repr=False)
    """URLs by name. They may hold passwords, so they never enter the graph's state."""
    reconnect: bool = False
    """Whether a follow-up may try the earlier turn's databases by their URLs with no password. Not on a server."""
    notes: str = ""
    metrics: list[Metric] = field(default_factory=list)
    read_options: dict[str, ReadOptions] = field(default_factory=dict)
    """By a file's name, or a pattern of names."""
