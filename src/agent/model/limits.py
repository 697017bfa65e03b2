"""How many tokens a request reserves for its reply.

Providers count the reservation, not the reply, against a balance or a minute's quota. So it starts at what the job
needs, grows if the reply is cut off, and comes down when the provider says that it is too much.
"""

import re
from dataclasses import dataclass
from typing import Self

from analyst.agent.model.faults import Fault, Kind

LONGEST = 16_000
SHORTEST = 100

_BY_PURPOSE = {"doctor": 1000, "repair": 2000, "write": 2000, "prose": 2000}
_OTHERWISE = 4000
_THINKING_FACTOR = 4
_LOWEST_GUESS = 1000
_BY_THE_MINUTE = re.compile(r"tokens? (rate|per min)|\bTPM\b", re.IGNORECASE)


@dataclass
class ReplyLimit:
    tokens: int
    most: int = LONGEST

    @classmethod
    def for_purpose(cls, purpose: str, *, thinks: bool) -> Self:
        """A reasoning model's thoughts count as part of its reply."""
        return cls(min(LONGEST, _BY_PURPOSE.get(purpose, _OTHERWISE) * (_THINKING_FACTOR if thinks else 1)))

    def grow(self) -> bool:
        """Whether there was more to ask for."""
        before, self.tokens = self.tokens, self.most
        return self.tokens > before

    def lower(self, fault: Fault) -> bool:
        """Whether the fault says that a smaller reservation may pass, and there was a smaller one to make."""
        before = self.tokens
        if stated := re.search(r"can only afford (\d+)", fault.detail):
            affordable = int(stated[1]) * 95 // 100  # the balance may fall a little before the next request
            if affordable >= SHORTEST:
                self.tokens, self.most = min(before, affordable), affordable
        elif fault.kind in (Kind.RATE, Kind.TOO_LONG) and _BY_THE_MINUTE.search(fault.detail):
            self.tokens = min(before, max(before // 2, _LOWEST_GUESS))
        return self.tokens < before
