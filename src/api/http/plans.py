"""The model's plans that passed validation, kept in memory so that a repeated request needs no model call."""

from collections import OrderedDict
from dataclasses import replace

from agent.contract.binding import bind
from agent.plan import Plan
from agent.run import Event, Run


def is_sound(run: Run) -> bool:
    """Whether a run that has ended answered everything, passed its checks and had no stand-in."""
    stood_in = run.fell_back or (run.model is not None and run.model.fell_back)
    return run.record.status == "complete" and run.checked and not stood_in


class Plans:
    """Past either bound, the plans that were used longest ago are dropped."""

    def __init__(self, most: int = 1000, most_chars: int = 16_000_000) -> None:
        self._most, self._most_chars = most, most_chars
        self._texts: OrderedDict[str, str] = OrderedDict()

    def lend(self, key: str, run: Run) -> None:
        """Give a run that has not started the plan of its request, if there is one."""
        if key not in self._texts:
            return
        run.job = replace(run.job, plan=Plan.model_validate_json(self._texts[key]))
        run.record.reused_plan, asked = True, run.contract

        def credit_the_model(event: Event, _: str | None) -> None:
            """The graph takes it for a saved plan, which would outrank the types that the question gives."""
            if event == "plan" and run.record.planner == "saved":
                run.contract = bind(asked, run.plan, saved=False)[0]
                run.record.planner = "model"
                for entry in run.record.steps:
                    entry.planner = "model"

        run.listeners.insert(0, credit_the_model)

    def learn(self, key: str, run: Run) -> None:
        """Keep the plan of a run that has ended well, and drop one that was lent to a run that has not."""
        if run.record.planner != "model":
            return
        if not is_sound(run):
            if run.record.reused_plan:
                self._texts.pop(key, None)
            return
        self._texts[key] = run.plan.model_dump_json(exclude_defaults=True)
        self._texts.move_to_end(key)
        while len(self._texts) > self._most or sum(map(len, self._texts.values())) > self._most_chars:
            self._texts.popitem(last=False)
