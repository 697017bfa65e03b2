"""What a step's program may read, and for how long it may run."""

from pathlib import Path

from analyst.agent.plan import Step
from analyst.agent.run import Run
from analyst.tools.catalog import RAW_SUFFIX, Table
from analyst.tools.results import Result


def needed_results(run: Run, step: Step) -> dict[str, Result]:
    return {need: run.results[need] for need in run.plan.needs(step)}


def local_tables(run: Run, step: Step) -> dict[str, Path]:
    """Every name under which the step finds a table of this machine. A needed step hides a table of its name."""
    hidden = {need.lower() for need in run.plan.needs(step)}
    found: dict[str, Path] = {}
    for own_names in (False, True):
        for table in run.catalog.tables:
            for name in [table.name] if own_names else table.aliases:
                if table.path:
                    found[name] = table.path
                if table.raw_path:
                    found.setdefault(table.raw_name if own_names else name + RAW_SUFFIX, table.raw_path)
    return {name: path for name, path in found.items() if name not in hidden}


def named_tables(run: Run, step: Step) -> list[Table]:
    names = sorted(step.names() - {need.lower() for need in run.plan.needs(step)})
    tables = map(run.catalog.table_behind, names)
    return list({table.name: table for table in tables if table}.values())


def sources_of(run: Run, step: Step) -> list[str]:
    """The sources that a step reads, itself or through others. Empty for a program of constants."""
    names = [table.name for table in named_tables(run, step)]
    match step.specialist:
        case "stats" if "text(" in step.program:
            names += [document.source for document in run.catalog.documents]
        case "documents":
            names += [document.source for document in run.catalog.documents]
        case "image":
            names += [picture.source for picture in run.catalog.pictures]
        case "scrape":
            names.append(step.id)
    names += [source for need in run.plan.needs(step) for source in run.entry(need).sources]
    return list(dict.fromkeys(names))


def time_allowed(run: Run) -> float:
    """A program that runs away is stopped while a repair could still help, and always before the deadline."""
    return run.deadline.left * (2 / 3 if run.can_ask else 0.95)
