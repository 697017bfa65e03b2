"""The image specialist: a table that the model read off pictures, cleaned like any other and marked as model-read."""

import asyncio
import secrets

from analyst.agent.plan import Held, Step
from analyst.agent.run import Run
from analyst.agent.specialists.scrape import as_result
from analyst.tools.catalog import Attachment, Catalog
from analyst.tools.errors import ToolError
from analyst.tools.readers import load
from analyst.tools.results import Result


def hold(csv_text: str, catalog: Catalog) -> Held:
    return Held(content=csv_text, digests={picture.source: picture.digest for picture in catalog.pictures})


async def perform(run: Run, step: Step) -> Result:
    given = {picture.digest for picture in run.catalog.pictures}
    if not given or not step.held or set(step.held.digests.values()) != given:
        raise ToolError("This step holds what a model read off other images. A vision model has to read these anew.")
    path = run.folder / f"{secrets.token_hex(8)}.csv"
    await asyncio.to_thread(path.write_text, f"{step.held.content}\n", encoding="utf-8")
    file = Attachment(name=path.name, path=path)
    read = await load(run.services.workers, [file], run.folder, question=run.job.question, timeout=run.deadline.left)
    if not read.tables:
        raise ToolError("What was read off the image is not CSV with a header row and at least one row of values.")
    warning = f"A model read the figures of {step.id} off {step.program}; compare them with the image."
    return await as_result(run, step, read.tables[0].model_copy(update={"source": step.program}), [warning])
