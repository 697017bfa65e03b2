"""The whole product on one screen.

intake ──► fetch ×N ──► plan ──► scrape | sql | stats | chart | documents | image ──► validate ──► answer
                                   ▲                 (in parallel)                       │
                                   └───────────────────── repair ────────────────────────┘
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from analyst.agent.nodes.answer import answer
from analyst.agent.nodes.fetch import fetch
from analyst.agent.nodes.intake import intake
from analyst.agent.nodes.plan import plan
from analyst.agent.nodes.specialist import specialist
from analyst.agent.nodes.validate import validate
from analyst.agent.run import Run
from analyst.agent.specialists import SPECIALISTS
from analyst.agent.state import Context, Location, Question, State, Task

Graph = CompiledStateGraph[State, Context, Question, State]
FindRun = Callable[[Any, Runtime[Context]], Awaitable[Run]]


async def run_in_context(_: Any, runtime: Runtime[Context]) -> Run:
    run: Run = runtime.context.run
    return run


def build_graph(find_run: FindRun = run_in_context) -> Graph:
    graph = StateGraph(State, context_schema=Context, input_schema=Question)

    def add(name: str, node: Callable[[Run, Any], Awaitable[dict[str, Any]]], takes: type = State) -> None:
        async def timed(state: Any, runtime: Runtime[Context]) -> dict[str, Any]:
            run, clock = await find_run(state, runtime), asyncio.get_running_loop().time
            started = clock()
            update = await node(run, state)
            run.record.timings[name] = max(run.record.timings.get(name, 0), round(clock() - started, 3))
            return update

        graph.add_node(name, timed, input_schema=takes)

    add("intake", intake)
    add("fetch", fetch, Location)
    add("plan", plan)
    for name in SPECIALISTS:
        add(name, specialist, Task)
        graph.add_edge(name, "validate")
    add("validate", validate)
    add("answer", answer)

    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", _fetch_each, ["fetch", "plan"])
    graph.add_edge("fetch", "plan")
    graph.add_conditional_edges("plan", lambda state: _send_due(state) or "validate", [*SPECIALISTS, "validate"])
    graph.add_conditional_edges("validate", lambda state: _send_due(state) or "answer", [*SPECIALISTS, "answer"])
    graph.add_edge("answer", END)
    return graph.compile(name="analyst")


def _fetch_each(state: State) -> list[Send] | str:
    return [Send("fetch", location) for location in state["locations"]] or "plan"


def _send_due(state: State) -> list[Send]:
    """All at once: each step waits for the steps that it needs, and for no others."""
    return [Send(task["specialist"], task) for task in state["due"]]
