"""Errors that the ways in turn into a status or an exit code."""


class BadRequest(ValueError):
    """The request cannot be run as it is: HTTP 422, exit 2. The message names the cause and what to do."""
