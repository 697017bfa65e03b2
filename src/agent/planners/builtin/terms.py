"""The terms that linking makes of a question's words, and the loop that rewrites them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import Expression


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    kind: str
    """A kind of words/grammar.toml, or field, rows (with the field that names them), number, when, condition…"""
    value: Any = None
    words: str = ""
    filler: frozenset[str] = frozenset()
    """The kinds of small words that came just before it."""
    via: str = ""
    """How a field was pointed to, if not by a noun: said, echo, implied (by an adjective) or unit.

    A dropped verb is `active` if it says something alone, or `header` if it is a word in the name of a measure.
    """
    plural: bool = False


@dataclass(frozen=True)
class Condition:
    field: Field
    test: Expression
    options: tuple[Expression, ...] = ()
    """Where it picks values of the field, a test for each."""
    both: bool = False
    """Its values were joined by "and", which can mean each as well as either."""

    @property
    def names_a_row(self) -> bool:
        return len(self.options) == 1 and self.field.unique and not (self.field.is_time or self.field.is_measure)


Rewritten = tuple[list[Term], list[Term]] | None
"""What a rule puts in place of the terms that it matched, and the terms after those."""


def rewrite(terms: list[Term], rule: Callable[[Term, list[Term]], Rewritten]) -> list[Term]:
    """Apply a rule wherever it matches, from the left. It is given the previous term, and the terms from there on."""
    done: list[Term] = []
    while terms:
        if found := rule(done[-1] if done else Term("start"), terms):
            terms = found[0] + found[1]
        else:
            done.append(terms[0])
            terms = terms[1:]
    return done


def fold(terms: list[Term], is_filler: Callable[[Term], bool]) -> list[Term]:
    """Drop terms, noting each in the filler of the next one that stays."""
    kept: list[Term] = []
    filler: frozenset[str] = frozenset()
    for term in terms:
        if is_filler(term):
            filler |= term.filler | {term.value if term.kind == "filler" else term.kind}
        else:
            kept.append(replace(term, filler=term.filler | filler) if filler else term)
            filler = frozenset()
    return kept


def of_kind(terms: Sequence[Term], *kinds: str) -> list[Term]:
    return [term for term in terms if term.kind in kinds]


def without(terms: Sequence[Term], *kinds: str) -> list[Term]:
    return [term for term in terms if term.kind not in kinds]
