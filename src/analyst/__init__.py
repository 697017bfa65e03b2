"""Ask questions about data from Python.

Importing this loads no library. The first call starts a thread and some workers, which stay warm for the next.
"""

import asyncio
from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from analyst._calls import background, prepare
from analyst._result import Evidence, Result
from analyst.agent.errors import BadRequest

if TYPE_CHECKING:
    from langgraph.types import Checkpointer

    from analyst.agent.graph import Graph

__all__ = ["BadRequest", "Evidence", "Result", "ask", "ask_async", "graph"]


def ask(
    question: str | PathLike[str],
    *data: Any,
    plan: Mapping[str, Any] | str | PathLike[str] | None = None,
    schema: Mapping[str, Any] | str | PathLike[str] | None = None,
    deadline: float | None = None,
    offline: bool = False,
    workspace: str | PathLike[str] | None = None,
    after: Result | str | None = None,
    effort: Literal["quick", "auto", "thorough"] | None = None,
    parameters: Mapping[str, Any] | None = None,
    project: str | PathLike[str] | None = None,
    keep: bool = True,
) -> Result:
    """Answer `question` from `data`. It may be called from any thread, and in a notebook.

    Args:
        question: The text, with any URLs to read, or a `Path` to a file of questions.
        data: Paths of files or folders, databases' URLs, DataFrames, lists of these, or dicts of a name to one.
        plan: A saved plan, such as an earlier `Result.plan`, or its path. It runs in place of planning.
        schema: A JSON Schema for the answer, or its path.
        deadline: Seconds from this call to its return. Whatever is finished by then is the answer.
        offline: Fetch no page or lake. A configured model is still called.
        workspace: A folder whose `in/` is read, and under whose `out/` deliverables are written.
        after: An earlier result, or its run, to follow up. Its data is used, with any that is given here.
        effort: How much the planner looks at the data and reviews its results.
        parameters: Values for the parameters of `plan`.
        project: The project file, in place of ANALYST_PROJECT or the working folder's analyst.toml.
        keep: Whether the data is kept with the run's record, so that it can be followed up.

    Raises:
        BadRequest: An argument or a setting cannot be used. A question that cannot be answered raises nothing:
            see `Result.status` and `Result.reasons`.
    """
    options = (plan, schema, deadline, offline, workspace, after, effort, parameters, project, keep)
    return background().call(prepare(question, data, *options))


async def ask_async(
    question: str | PathLike[str],
    *data: Any,
    plan: Mapping[str, Any] | str | PathLike[str] | None = None,
    schema: Mapping[str, Any] | str | PathLike[str] | None = None,
    deadline: float | None = None,
    offline: bool = False,
    workspace: str | PathLike[str] | None = None,
    after: Result | str | None = None,
    effort: Literal["quick", "auto", "thorough"] | None = None,
    parameters: Mapping[str, Any] | None = None,
    project: str | PathLike[str] | None = None,
    keep: bool = True,
) -> Result:
    """`ask` without blocking the event loop. Cancelling it stops the run."""
    options = (plan, schema, deadline, offline, workspace, after, effort, parameters, project, keep)
    return await asyncio.wrap_future(background().submit(prepare(question, data, *options)))


def graph(checkpointer: "Checkpointer" = None) -> "Graph":
    """The compiled LangGraph graph. Its input is `question` and `files` (paths), and its final state has `answer`."""
    from analyst.agent.graph import build_graph

    return build_graph(checkpointer)
