"""Keep a run: its record, its artefacts and, for a follow-up, its data. A full disk costs only these."""

import asyncio
import logging
from contextlib import suppress

from analyst.agent.artefacts import collect_artefacts, write_large_tables
from analyst.agent.conversation import MOST_TURNS, Kept, KeptStep, Turn
from analyst.agent.planners.showing import show_result
from analyst.agent.record import Record
from analyst.agent.services import Services
from analyst.agent.state import State
from analyst.agent.store import Store

log = logging.getLogger("analyst.run")

_SHOWN_TOKENS = 200


def begin_record(store: Store, record: Record) -> None:
    with suppress(OSError):  # `keep_run` will meet the same fault, and log it.
        store.begin(record)


async def keep_run(services: Services, state: State, record: Record) -> None:
    def keep() -> None:
        try:
            if state.job.keep and state.was_read:
                services.store.keep_data(state.id, _kept(state))
        finally:
            services.store.finish(record, collect_artefacts(state, large))

    large = await write_large_tables(services.workers, state)
    try:
        await asyncio.to_thread(keep)
    except OSError as error:
        log.warning("the run was not kept whole: %s", error, extra={"run": state.id})


def _kept(state: State) -> Kept:
    state = state.updated(state.at_its_best())
    steps = [
        KeptStep(
            step=outcome.step,
            shown=show_result(result, _SHOWN_TOKENS),
            table=result.frame.path if result.frame and result.kind == "table" else None,
            sources=outcome.entry.sources,
            warnings=outcome.entry.warnings,
        )
        for step in ([] if state.is_look else state.current.steps)
        if (outcome := state.outcome(step)) and (result := outcome.result)
    ]
    turn = Turn(run=state.id, question=state.question, steps=steps, parameters=state.parameters)
    turns = [*state.turns, turn][-MOST_TURNS:]
    return Kept(
        catalog=state.catalog,
        attachments=state.attachments,
        stamps=state.stamps,
        dropped=[name for name in state.unavailable if name not in state.stamps],
        notes=state.job.notes,
        turns=turns,
    )
