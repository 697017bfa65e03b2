"""The options in a request's query."""

from fastapi import Request
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from analyst.agent.deadline import Deadline
from analyst.agent.job import Effort, Missing
from analyst.api.inputs import MOST_SECONDS


class Options(BaseModel):
    deadline: float | SkipJsonSchema[None] = Field(
        None, gt=0, le=MOST_SECONDS, allow_inf_nan=False, description="Seconds from arrival to the reply."
    )
    missing: Missing = Field("null", description="What stands for no answer: null, or the type's empty value.")
    offline: bool = Field(False, description="Fetch no data. A configured model is still called.")
    explain: bool = Field(False, description="At /api/, wrap the answer with its evidence and warnings.")
    fresh: bool = Field(False, description="Neither join a run of the same request nor reuse its plan.")
    model: bool = Field(True, description="`false` keeps the model out of this run. A rerun never has it.")

    effort: Effort | SkipJsonSchema[None] = Field(None, description="How far the model looks and reviews.")
    after: str | SkipJsonSchema[None] = Field(None, max_length=64, description="The run that this one follows up.")
    keep: bool = Field(False, description="At /api/, keep the data for follow-ups. /runs and follow-ups always do.")

    def clock(self, request: Request, default: float) -> Deadline:
        return Deadline(self.deadline or default, request.state.arrived)


class RerunOptions(Options):
    set: list[str] = Field([], description="A value for one of the plan's parameters, as name=value.")
