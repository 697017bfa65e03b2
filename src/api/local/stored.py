"""A stored run, as a caller names it: by its id, the start of its id, or `last`."""

from analyst.agent.errors import BadRequest, UnknownRun
from analyst.agent.record import Record
from analyst.agent.store import Store
from analyst.api.inputs import brief, cause_of


def find_run(store: Store, wanted: str) -> str:
    """Blocks. Raises `BadRequest`."""
    if store.run_folder(wanted):
        return wanted
    try:
        ids = store.ids()
    except OSError as error:
        raise BadRequest(f"Cannot read the runs in {store.folder}: {cause_of(error)}.") from None
    found = ids[:1] if wanted == "last" else [each for each in ids if wanted and each.startswith(wanted.lower())]
    if not found:
        raise UnknownRun(
            f"There is no run {brief(wanted)!r} in {store.folder}. It may have expired: check the id and ANALYST_HOME."
        )
    if len(found) > 1:
        raise BadRequest(f"{len(found)} runs start with {wanted!r}. Give more of the id.")
    return found[0]


def load_record(store: Store, run_id: str) -> Record:
    """Blocks. Raises `BadRequest`."""
    try:
        record = store.load(run_id)
    except BadRequest:
        raise
    except (OSError, ValueError) as error:
        cause = cause_of(error) if isinstance(error, OSError) else "it is damaged"
        raise BadRequest(f"Cannot read the record of {run_id} in {store.folder}: {cause}.") from None
    if record is None:
        raise BadRequest(f"The run {run_id} has no record in {store.folder}.")
    return record
