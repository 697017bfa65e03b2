"""The library's one error of its own."""


class BadRequest(ValueError):
    """An argument or a setting cannot be used. The message names the cause and what to do."""

    __module__ = "analyst"
