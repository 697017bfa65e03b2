"""How to read a file. A user sets these, a model sets them when it sees a misread, and a saved plan remembers them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ReadOptions(BaseModel):
    """Whatever is None is worked out from the file."""

    model_config = ConfigDict(extra="forbid")

    sheet: str | None = None
    range: str | None = None
    """Cells as a spreadsheet names them: `B3:F40`."""
    header_row: int | None = Field(None, ge=0)
    """The header's line or row in the file, from 1. With 0 there is no header."""
    delimiter: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    timezone: str | None = None
    missing: list[str] | None = None
    """Cells that stand for no value, besides the usual ones."""
