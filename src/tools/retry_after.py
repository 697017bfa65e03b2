"""HTTP's Retry-After header."""

import re
import time
from email.utils import parsedate_to_datetime


def seconds_to_wait(header: str) -> float | None:
    """
    >>> seconds_to_wait("2"), seconds_to_wait("Mon, 01 Jan 2001 00:00:00 GMT"), seconds_to_wait("soon")
    (2.0, 0.0, None)
    """
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
