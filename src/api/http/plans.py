"""The model's plans that passed validation, kept in memory so that a repeated request needs no model call."""

import json
from collections import OrderedDict
from dataclasses import replace

from analyst.agent.plan import Plan
from analyst.agent.run import Run
from analyst.agent.storable import storable


def is_sound(run: Run) -> bool:
    """Whether a run that has ended answered everything, passed its checks and had no stand-in."""
    record, model = run.record, run.context.model(run.state)
    stood_in = model is not None and (model.fell_back or any(step.planner == "builtin" for step in record.steps))
    return record.status == "complete" and run.state.final and not stood_in


class Plans:
    """Past either bound, the plans that were used longest ago are dropped."""

    def __init__(self, most: int = 1000, most_bytes: int = 16_000_000) -> None:
        self._most, self._most_bytes = most, most_bytes
        self._texts: OrderedDict[str, bytes] = OrderedDict()

    def reuse_for(self, key: str, run: Run) -> None:
        """Give a run that has not started the plan of its request, if there is one."""
        if key not in self._texts:
            return
        plan = Plan.model_validate(json.loads(self._texts[key]))
        run.follow({"job": replace(run.job, plan=plan, reused=True)})

    def learn(self, key: str, run: Run) -> None:
        """Keep the plan of a run that has ended well, and drop one that was reused by a run that has not."""
        if run.record.planner != "model" or not run.record.plan:
            return
        if not is_sound(run):
            if run.record.reused_plan:
                self._texts.pop(key, None)
            return
        self._texts[key] = storable(run.record.plan)
        self._texts.move_to_end(key)
        while len(self._texts) > self._most or sum(map(len, self._texts.values())) > self._most_bytes:
            self._texts.popitem(last=False)
