"""What the model writes: a finding for each question, and a layout for each file. A saved plan holds the same."""

from typing import Literal

from pydantic import BaseModel

Status = Literal["answered", "partial", "insufficient"]


class Cited(BaseModel):
    source: str
    words: str
    section: str = ""


class Extra(BaseModel):
    name: str
    value: str


class Draft(BaseModel):
    item: int
    quotes: list[Cited] = []
    status: Status
    answer: str = ""
    missing: list[str] = []
    extra: list[Extra] = []


class Layout(BaseModel):
    name: str
    whole: str
    entry: str
    unanswered: str
    statuses: list[str] = []


class Submission(BaseModel):
    findings: list[Draft]
    layouts: list[Layout] = []
