"""The whole product on one screen.

intake ─► fetch ─► plan ─► scrape | sql | stats | chart | documents | image | look ─► validate ─► write ─► answer
                    ▲                          (in parallel)                             │
                    └──────────────────── results of a look, doubts, faults ─────────────┘
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, aclosing
from functools import partial
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Checkpointer

from analyst.agent.blocking import awaitable, blocking
from analyst.agent.context import Context
from analyst.agent.nodes.answer import answer
from analyst.agent.nodes.intake import fetch, intake
from analyst.agent.nodes.plan import plan
from analyst.agent.nodes.steps import run_steps
from analyst.agent.nodes.validate import validate
from analyst.agent.specialists import NAMES, specialist
from analyst.agent.state import Question, State, Update

Node = Callable[[State, Context], Coroutine[Any, Any, Update]]

_SPECIALISTS = [name for name in NAMES if not specialist(name).late]


def build_graph(checkpointer: Checkpointer = None) -> "Graph":
    graph = StateGraph(State, input_schema=Question)

    def add(name: str, node: Node, route: Callable[[State], Any] | str, *targets: str) -> None:
        graph.add_node(name, _timed(name, node))
        if isinstance(route, str):
            graph.add_edge(name, route)
        else:
            graph.add_conditional_edges(name, _unless_stopped(route), [*targets, "answer"])

    graph.add_edge(START, "intake")
    add("intake", intake, "fetch")
    add("fetch", _in_time(fetch), lambda _: "plan", "plan")
    add("plan", _in_time(plan), lambda state: _due(state) or "validate", *_SPECIALISTS, "validate")
    for name in _SPECIALISTS:
        add(name, partial(run_steps, name), "validate")
    add("validate", _in_time(validate), _after_validate, "plan", *_SPECIALISTS, "write")
    add("write", partial(run_steps, None), "answer")
    add("answer", answer, END)

    compiled = graph.compile(checkpointer, name="analyst")
    compiled.__class__ = Graph  # `compile` has no way to build a subclass
    assert isinstance(compiled, Graph)
    return compiled


def _after_validate(state: State) -> list[str] | str:
    return "plan" if state.sent_back else _due(state) or ("write" if state.due else "answer")


def _due(state: State) -> list[str]:
    """The specialists that have work. They start together, and each step waits only for the steps that it needs."""
    return sorted({step.specialist for step in state.due if not state.current.is_late(step.id)})


def _unless_stopped(route: Callable[[State], Any]) -> Callable[..., Any]:
    def routed(state: State) -> Any:
        return "answer" if state.stopped else route(state)

    return routed


def _in_time(node: Node) -> Node:
    async def bounded(state: State, context: Context) -> Update:
        return {} if state.stopped else await context.in_time(state, node(state, context))

    return bounded


def _timed(name: str, node: Node) -> Any:
    async def timed(state: State, runtime: Runtime[Any]) -> Update:
        context, started = runtime.context, time.monotonic()
        update = await node(state, context)
        seconds = round(state.timings.get(name, 0) + time.monotonic() - started, 3)
        return {"timings": {name: seconds}} | ({"calls": list(context.calls)} if context.calls else {}) | update

    return timed


class Graph(CompiledStateGraph[State, Any, Question, State]):
    """Invoked with no context, as by Studio or a user's own code, it starts its own services and ends them."""

    async def astream(self, *arguments: Any, context: Any = None, **options: Any) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            if not isinstance(context, Context):
                context = await asyncio.to_thread(Context.alone)
                await stack.enter_async_context(context.services)
                stack.push_async_callback(context.aclose)
            stream: Any = super().astream(*arguments, context=context, **options)
            async for chunk in await stack.enter_async_context(aclosing(stream)):
                yield chunk

    def stream(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        """The nodes are asynchronous, so `invoke` and `stream` run them on a loop of their own."""
        return blocking(self.copy({"checkpointer": awaitable(self.checkpointer)}).astream(*arguments, **options))
