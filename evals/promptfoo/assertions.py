"""promptfoo's assertions. They see the plain reply, as a caller does, so a chart is judged by its pixels alone."""

import json
from collections.abc import Iterable
from typing import Any

from evals.scoring.charts import Chart, judge_chart
from evals.scoring.patterns import differences
from evals.suites.samples import FOLDER, read_expected

Json = dict[str, Any]


def shape(output: str, context: Json) -> Json:
    return _grade(differences(list(_expected(context)), list(json.loads(output)), "keys"))


def values(output: str, context: Json) -> Json:
    answer = json.loads(output)
    wanted = {key: value for key, value in _expected(context).items() if not isinstance(value, Chart)}
    return _grade(fault for key, value in wanted.items() for fault in differences(value, answer.get(key), key))


def charts(output: str, context: Json) -> Json:
    answer = json.loads(output)
    wanted = {key: value for key, value in _expected(context).items() if isinstance(value, Chart)}
    checks = (
        (key, check) for key, chart in wanted.items() for check in judge_chart(chart, answer.get(key), None, None)
    )
    return _grade(f"{key} {check.name}: {check.fault}" for key, check in checks if check.fault)


def _expected(context: Json) -> Json:
    answer: Json = read_expected(FOLDER / context["vars"]["task"])["answer"]
    return answer


def _grade(faults: Iterable[str]) -> Json:
    reason = "; ".join(faults)
    return {"pass": not reason, "score": float(not reason), "reason": reason or "As expected"}
