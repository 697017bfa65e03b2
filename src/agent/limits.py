"""How often a run may go back to the model. Rounds, tokens and time are bounded here, and nowhere else."""

from analyst.agent.context import Context
from analyst.agent.record import StepRecord
from analyst.agent.state import State

MOST_ROUNDS = 6
"""Replies of the planner: looks, the plan and its reviews together."""
MOST_REVIEWS = 2
MOST_LOOKS = 10
"""In one round."""
MOST_REPAIRS = 2
"""Of one step, alone."""


def can_ask(state: State, context: Context) -> bool:
    model = context.model(state)
    return model is not None and model.down is None


def may_look(state: State, context: Context) -> bool:
    """Whether the coming reply may be a look, which needs one more round after it."""
    return state.job.effort != "quick" and _can_afford(state, context, rounds=2)


def may_review(state: State, context: Context) -> bool:
    reviews = sum(bool(draft.plan.outputs) for draft in state.drafts)
    # The round under way is not among the drafts yet.
    has_round = len(state.drafts) + 2 <= MOST_ROUNDS
    return (
        state.job.effort != "quick" and reviews < MOST_REVIEWS and has_round and _can_afford(state, context, rounds=1)
    )


def may_repair(state: State, context: Context, entry: StepRecord) -> bool:
    """A failed look is not repaired: its error is what it shows."""
    has_tries = entry.planner != "builtin" and len(entry.attempts) < MOST_REPAIRS
    return has_tries and not state.is_look and can_ask(state, context)


def time_for_program(state: State, context: Context) -> float:
    """A program that runs away is stopped while the model could still mend it, and always before the deadline."""
    return context.deadline.left * (1 / 4 if state.is_look else 2 / 3 if can_ask(state, context) else 0.95)


def _can_afford(state: State, context: Context, *, rounds: int) -> bool:
    """Each further call is taken to be as slow as the slowest so far, and half as large again as the largest."""
    if not can_ask(state, context) or len(state.drafts) + rounds > MOST_ROUNDS:
        return False
    tokens = [call.prompt_tokens + call.completion_tokens for call in context.calls]
    slowest = max((call.seconds for call in context.calls if not call.error), default=0)
    has_tokens = sum(tokens) + rounds * 1.5 * max(tokens, default=0) <= context.settings.max_tokens
    return has_tokens and rounds * slowest < context.model_deadline.left
