"""Choose what the model is shown: all of a small collection, or the best passages of a large one."""

import re
from itertools import groupby, zip_longest

from analyst.tools.passages.collection import Collection, Place
from analyst.tools.tokens import count_tokens

_LEAST_TOKENS = 4000
_TOKENS_EACH = 600
_MOST_PASSAGES = 40


def choose(collection: Collection, questions: list[str]) -> list[Place]:
    """In the documents' order. The questions take turns, so that each gets its best passages."""
    budget = max(_LEAST_TOKENS, _TOKENS_EACH * len(questions))
    characters = sum(len(place.text) for place in collection.places)
    if characters <= 8 * budget and sum(count_tokens(place.text) for place in collection.places) <= budget:
        return collection.places
    chosen: dict[int, Place] = {}
    rankings = [collection.search(question, _MOST_PASSAGES) for question in questions]
    for rank, places in enumerate(zip_longest(*rankings)):
        for place in places:
            if place and place.number not in chosen and (rank == 0 or count_tokens(place.text) <= budget):
                chosen[place.number] = place
                budget -= count_tokens(place.text)
    return sorted(chosen.values(), key=lambda place: place.number)


def show(places: list[Place]) -> list[tuple[str, str]]:
    """Each source with its passages as one text, under their headings."""
    shown = []
    for source, group in groupby(places, key=lambda place: place.source):
        lines: list[str] = []
        last: Place | None = None
        for place in group:
            skips = last is None or place.number != last.number + 1
            if last is None and place.outdated:
                lines.append("[This document calls itself archived, superseded or a draft.]")
            if last is None and not place.heading.startswith(place.title) and place.title != place.text:
                lines.append(f"# {place.title}")
            if last and skips:
                lines.append("[…]")
            if place.heading and (last is None or place.heading != last.heading):
                lines.append(f"# {place.heading}")
            if skips and place.label not in (place.text, place.title, ""):
                lines.append(place.label)
            lines.append(place.text)
            last = place
        # A document cannot close its own element and speak as the task.
        shown.append((source, re.sub(r"<(?=/?(?:document|task)\b)", "< ", "\n".join(lines), flags=re.I)))
    return shown
