"""Errors as users meet them."""


class BadRequest(ValueError):
    """The request cannot be run as it is: HTTP 422, exit 2. The message names the cause and what to do."""


class UnknownRun(BadRequest):
    """HTTP 404."""


class NotKept(BadRequest):
    """The run is known, but what the request needs of it is not there: HTTP 409."""


def describe_crash(error: BaseException) -> str:
    """An unforeseen error in words that are safe to show: its details go to the log alone."""
    if isinstance(error, OSError) and error.strerror:
        return f"a system error ({error.strerror})"
    return f"an internal error ({type(error).__name__}); the log has its details"
