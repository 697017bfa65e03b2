"""Tell a complete question from one that leans on an earlier turn, which this planner never sees."""

from collections.abc import Sequence
from itertools import pairwise

from analyst.agent.planners.builtin.terms import Term, without
from analyst.agent.planners.builtin.tokens import spaced
from analyst.agent.planners.builtin.vocabulary import grammar, is_plural, listed


def points_back(sentence: str) -> bool:
    """Whether a sentence has a word that stands for something said before it.

    >>> [points_back(text) for text in ("now split that by region", "how many of those", "orders that failed")]
    [True, True, False]
    """
    # A word in capitals, such as "IT", is a name.
    said = spaced(
        " ".join(
            "name" if word.isupper() and not sentence.isupper() and len(word) > 1 else word for word in sentence.split()
        )
    )
    for phrase in listed("self_contained"):
        said = said.replace(f" {phrase} ", " _ ")
    words = said.split()
    # A pronoun with no noun before it can only stand for one in an earlier turn.
    opening = next((at for at, word in enumerate(words) if (word,) not in grammar()), len(words))
    return any(f" {phrase} " in said for phrase in listed("pointing_back")) or any(
        word in listed("pronouns")
        and (
            at <= max(opening, not is_plural(words[0])) or (word == "that" and words[at - 1] in listed("before_a_date"))
        )
        for at, word in enumerate(words)
    )


def names_its_subject(terms: Sequence[Term]) -> bool:
    """Whether the terms name something to count or measure, and not only a filter or a grouping."""
    return any(
        term.kind in ("field", "rows") and term.via != "implied" and before.kind != "by"
        for before, term in pairwise([Term("start"), *without(terms, "filler")])
    )
