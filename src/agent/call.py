"""What the model package and the run record both know of a call."""

from pydantic import BaseModel


class Call(BaseModel):
    """One request to the model, whether or not it succeeded."""

    purpose: str
    model: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0
    error: str | None = None
