"""Builders for jobs, plans and the model's replies."""

import json

from analyst.agent.deadline import Deadline
from analyst.agent.engine import execute
from analyst.agent.job import Job
from analyst.agent.plan import parse_plan
from analyst.agent.run import Run
from analyst.tools.catalog import Attachment

TRIPS = """day,city,fare,km
2025-03-01,Leeds,12.50,4
2025-03-02,York,20.00,9
2025-03-03,Leeds,7.25,2
2025-03-04,Hull,31.00,15
2025-03-05,York,18.75,8
"""


def attach(folder, files):
    attachments = []
    for name, content in files.items():
        path = folder / "given" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        attachments.append(Attachment(name=name, path=path))
    return attachments


async def finished_run(services, folder, question, files=None, plan=None, deadline=60, **options):
    files = {"trips.csv": TRIPS} if files is None else files
    plan = parse_plan(json.dumps(plan), 100) if isinstance(plan, dict) else plan
    run = Run(services, Job(question, attach(folder, files), plan, deadline=Deadline(deadline), **options))
    async with execute(run):
        return run


def step(id, program, specialist="sql", **fields):
    return {"id": id, "specialist": specialist, "program": program, **fields}


def plan_of(*steps, shape="object", outputs=None, **fields):
    """`outputs` maps a name to its type, or to its type and step. Without it, each step is a number of its name."""
    outputs = outputs or {each["id"]: "number" for each in steps}
    pairs = {name: (value, name) if isinstance(value, str) else value for name, value in outputs.items()}
    listed = [{"name": name, "type": kind, "step": source} for name, (kind, source) in pairs.items()]
    return {"shape": shape, "steps": list(steps), "outputs": listed, **fields}
