"""A site's robots.txt, read as RFC 9309 says. The standard library's parser knows no wildcards."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

_MAX_LINES = 5000


@dataclass
class Robots:
    """
    >>> robots = Robots.parse("User-agent: *\\nDisallow: /*?sort=\\nCrawl-delay: 2", "some-agent")
    >>> robots.allows("https://a.example/list?page=2"), robots.allows("https://a.example/list?sort=up"), robots.delay
    (True, False, 2.0)
    """

    rules: list[tuple[str, bool]] = field(default_factory=list)
    delay: float = 0.0

    @classmethod
    def parse(cls, text: str, agent: str) -> Robots:
        groups = {agent: cls(), "*": cls()}
        named: set[str] = set()
        current: set[str] = set()
        naming = False
        for line in text.splitlines()[:_MAX_LINES]:
            key, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
            key = key.lower()
            if key == "user-agent":
                current = (current if naming else set()) | ({value.lower()} & groups.keys())
                named |= current
            for name in current:
                if key in ("allow", "disallow") and value:
                    groups[name].rules.append((unquote(value), key == "allow"))
                elif key == "crawl-delay" and re.fullmatch(r"\d+(\.\d+)?", value):
                    groups[name].delay = float(value)
            naming = key == "user-agent" if key else naming
        return groups[agent if agent in named else "*"]

    def allows(self, url: str) -> bool:
        """The longest matching rule decides, and Allow wins a tie."""
        parts = urlsplit(url)
        path = unquote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
        return max(((len(rule), allow) for rule, allow in self.rules if _matches(rule, path)), default=(0, True))[1]


def _matches(rule: str, path: str) -> bool:
    if "*" not in rule and not rule.endswith("$"):
        return path.startswith(rule)
    pattern = re.sub(r"[?\[]", r"[\g<0>]", rule)
    return fnmatchcase(path, pattern[:-1] if pattern.endswith("$") else f"{pattern}*")
