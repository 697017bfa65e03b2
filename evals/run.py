"""Send a suite's tasks to the service over HTTP, and score the replies. Exits 1 on a miss, 2 on bad input."""

import argparse
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from analyst.agent.settings import Settings
from evals import report
from evals.pages import Pages, serve_pages
from evals.report import Outcome, Verdict
from evals.service import Client, ServiceError, connect, serve
from evals.suites import load_suite, samples
from evals.task import Check, Reply, Task


@dataclass(frozen=True)
class Runner:
    client: Client
    pages: Pages
    saved: bool = False
    """Use a task's shipped plan even where a planner could plan it."""
    has_s3: bool = False

    def run(self, task: Task) -> Outcome:
        if "s3://" in task.question and not self.has_s3:
            return Outcome(task.name, task.question, "skipped", notes=["It reads S3. Set AWS_ENDPOINT_URL."])
        try:
            reply = self._ask(task, task.plan if self.saved else None)
            if task.plan and not self.saved and not self.client.model and _declined(reply):
                reply = self._ask(task, task.plan)
        except ServiceError as error:
            return Outcome(task.name, task.question, "error", notes=[str(error)])
        return _outcome(task, reply)

    def _ask(self, task: Task, plan: Path | None) -> Reply:
        """No outside URL is contacted: either each is pointed at loopback, or the run is offline."""
        online = "s3://" in task.question or self.pages.covers(task.question, task.pages)
        question = self.pages.redirect(task.question, task.pages) if online else task.question
        return self.client.ask(question, task.files, plan=plan, offline=not online)


def _declined(reply: Reply) -> bool:
    return any(answer.step is None for answer in reply.record.answers)


def _outcome(task: Task, reply: Reply) -> Outcome:
    record, checks = reply.record, task.judge(reply)
    verdict = "abstained" if record.status == "failed" or not checks else _verdict(checks)
    planners = sorted({answer.planner for answer in record.answers if answer.planner})
    planner = report.SAVED if record.planner == "saved" else "+".join(planners) or record.planner or "-"
    notes = list(dict.fromkeys(note for answer in record.answers if (note := answer.reason or answer.reading)))
    cost = len(record.calls), record.tokens, record.seconds or 0
    return Outcome(task.name, task.question, verdict, checks, planner, *cost, record.id, notes)


def _verdict(checks: list[Check]) -> Verdict:
    missed = [check for check in checks if check.fault]
    return "wrong" if any(check.answered for check in missed) else "partial" if missed else "right"


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m evals.run", description=__doc__)
    add = parser.add_argument
    add("suite", nargs="?", type=Path, default=samples.FOLDER, help="a folder of tasks (default: evals/tasks)")
    add("--url", help="a running service; for saved pages it needs ANALYST_ALLOW_HOSTS=127.0.0.1")
    add("--jobs", type=_count, default=3, help="tasks at a time (default: 3)")
    add("--saved", action="store_true", help="use shipped plans wherever there is one")
    add("--only", metavar="NAMES", help="a comma list of task names, or of their beginnings")
    add("--every", type=_count, default=1, metavar="N", help="take every Nth task")
    add("--limit", type=_count, metavar="N", help="take at most N tasks")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    return parser


def _chosen(tasks: list[Task], only: str | None) -> list[Task]:
    """A name that is a task's whole name stands for that task alone."""
    if not only:
        return tasks
    names = set(only.split(","))
    beginnings = tuple(names - {task.name for task in tasks})
    return [task for task in tasks if task.name in names or task.name.startswith(beginnings)]


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options, settings = parser.parse_args(arguments), Settings()
    if not (suite := load_suite(options.suite.resolve())):
        parser.error(f"{options.suite} is not a suite. The layouts are described in evals/suites/.")
    if not (tasks := _chosen(suite.tasks, options.only)[:: options.every][: options.limit]):
        parser.error(f"no task is called {options.only}. The first is {suite.tasks[0].name}.")
    outcomes = []
    with ExitStack() as stack:
        pages = stack.enter_context(serve_pages())
        own = {"ANALYST_ALLOW_HOSTS": pages.host, "ANALYST_MAX_RUNS": str(max(options.jobs, settings.max_runs))}
        client = stack.enter_context(connect(options.url or stack.enter_context(serve({**os.environ, **own}))))
        runner = Runner(client, pages, options.saved, bool(settings.s3_endpoint))
        print(f"{len(tasks)} tasks, with {client.model or 'no model'}\n{report.HEADER}", flush=True)
        started = time.monotonic()
        for outcome in stack.enter_context(ThreadPoolExecutor(options.jobs)).map(runner.run, tasks):
            outcomes.append(outcome)
            print(report.row(outcome, with_faults=suite.bar is None), flush=True)
        print(f"\n{report.summary(outcomes, suite.bar, time.monotonic() - started)}")
    if options.json:
        results = {"model": client.model, "totals": report.totals(outcomes), "tasks": list(map(asdict, outcomes))}
        options.json.parent.mkdir(parents=True, exist_ok=True)
        options.json.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    return 0 if report.passes(outcomes, suite.bar) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ServiceError as error:
        sys.exit(str(error))
