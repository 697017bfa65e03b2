"""The graph's state, which is small and serialisable, and its context, through which nodes reach the run."""

import operator
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired

from typing_extensions import TypedDict  # pydantic, which Studio builds its form with, needs this one on Python 3.11


class Question(TypedDict):
    question: str
    files: NotRequired[list[str]]


class State(Question, total=False):
    locations: list["Location"]
    """What the question names that has to be fetched."""
    due: list["Task"]
    """The steps to send next."""
    finished: Annotated[list[str], operator.add]
    status: str
    answer: Any


class Location(TypedDict):
    url: str
    name: str
    lake: bool


class Task(TypedDict):
    step: str
    specialist: str
    fault: str | None


@dataclass
class Context:
    run: Any = None
    """The `Run`. It is untyped because LangGraph Studio builds a form from this class."""
