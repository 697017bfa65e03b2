"""Link the words of a question to columns, and to the table's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.fields import CURRENCIES, TIME_WORDS, Field, Name, is_participle
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.vocabulary import Concept, Phrase, english, expanded, stem, stems

_LONGEST = 7
_BETWEEN_WORDS = frozenset({"of", "the", "s", "(", ")", "/", ".", "-"})
_IDENTIFYING = frozenset({"name", "id", "number", "no", "code", "count", "total", "of", "full", "title", "description"})


def named_fields(schema: Schema, words: Sequence[str], at: int) -> Iterator[tuple[int, int, Field, str]]:
    """Each column that the words from `at` on can name: their count, the cost, the column, and how it was named."""
    ahead = words[at : at + _LONGEST]
    openings = {stems(ahead[:size]) for size in (1, 2, 3)} | {stems(ahead[:1])[:1]}
    run_together = {
        expanded(["".join(ahead[:size])]): size for size in range(2, len(ahead) + 1) if ahead[size - 1] != "s"
    }
    for field in schema.fields:
        best: dict[tuple[int, str], int] = {}
        for size, used in _cover(field, ahead, 0, ()) if not openings.isdisjoint(field.names) else ():
            cost = _cost(schema, field, used, expanded(ahead[:size]))
            if cost is not None:
                via = "" if any(not name.via for name in used) else used[0].via
                best[size, via] = min(cost, best.get((size, via), cost))
        if whole := run_together.get(field.words):
            best[whole, ""] = 0
        yield from ((size, cost, field, via) for (size, via), cost in best.items())


def fields_in_unit(schema: Schema, units: set[str]) -> Iterator[tuple[int, Field]]:
    """The columns that a unit can stand for. A column that states none is taken to be in its usual one."""
    for field in schema.fields if units else ():
        usual = {concept.unit for concept in field.main_concepts} | (CURRENCIES if field.is_money else set())
        usual |= {"percent"} if field.has("ratio") else set()
        if field.is_measure and (units & field.units or units & ({"degree"} & usual if field.units else usual)):
            # Of a price and a total, "orders over $100" speaks of the total.
            yield (2 if field.is_money and not field.is_takings else 1), field


def fields_about(schema: Schema, concept: Concept) -> Iterator[tuple[int, Field]]:
    """The columns that an adjective of this concept can describe."""
    if concept.unless and any(field.is_about(concept.unless) for field in schema.columns):
        return
    for field in schema.fields:
        if not field.hops and (field.is_time if "time" in concept.traits else field.is_measure):
            costs = [_cost(schema, field, (name,), ()) for name in field.names_for(concept)]
            if known := [cost for cost in costs if cost is not None]:
                yield min(known), field


def _cover(
    field: Field, words: Sequence[str], start: int, used: tuple[Name, ...]
) -> Iterator[tuple[int, tuple[Name, ...]]]:
    """The ways to spell some of a header's words, in any order, with the words from `start` on."""
    covered = frozenset(at for name in used for at in name.covers)
    if used and words[start : start + 1] and words[start] in _BETWEEN_WORDS:
        yield from _cover(field, words, start + 1, used)
    for end in range(start + 1, min(start + 3, len(words)) + 1):
        said = expanded(words[start:end])
        for name in field.names.get(stems(words[start:end]), []):
            if not name.covers & covered and _can_join(used, name):
                if name.cost == 0 and len(name.covers) == 1 and field.words[min(name.covers)] != said[0]:
                    name = Name(name.covers, 1, "said")
                elif (
                    not name.via
                    and vocabulary.is_past(words[end - 1])
                    and (name.cost or words[end - 1] not in field.words)
                ):
                    name = replace(name, via="said")
                yield end, (*used, name)
                yield from _cover(field, words, end, (*used, name))


def _can_join(used: tuple[Name, ...], name: Name) -> bool:
    """A name of several words may put another word for just one of them."""
    loose = [each for each in (*used, name) if each.cost > 1]
    return not used or (len(loose) <= 1 and not any(each.via == "echo" for each in loose))


def _cost(schema: Schema, field: Field, used: tuple[Name, ...], said: Phrase) -> int | None:
    """What it costs to leave the rest of a header unsaid; None if the rest makes it another thing."""
    covered = {at for name in used for at in name.covers}
    cost = sum(name.cost for name in used)
    exact = cost == 0
    replaced = {name.stands_for for name in used if name.stands_for}
    if any(other.kind == field.kind and replaced.intersection(other.main_concepts) for other in schema.columns):
        return None
    missing = [at for at in range(len(field.words)) if at not in covered]
    # Words that are one column's whole header are not a part of another's: "in season" is no "No. in season".
    part = tuple(field.stems[at] for at in sorted(covered) if field.words[at] not in ("in", "of"))
    if missing and (field.metric or field.points or (exact and any(other.stems == part for other in schema.columns))):
        return None
    if (
        missing
        and all(field.words[at] in vocabulary.listed("never_alone") or field.words[at].isdigit() for at in covered)
        and exact
    ):
        return None
    # "Customers" are not a customer_type, nor "orders" an order_date.
    things = covered <= field.entity_words or tuple(map(stem, said)) in schema.row_nouns
    things = things and not any(name.via for name in used) and not field.is_about("payment")
    for at in missing:
        word, root = field.words[at], field.stems[at]
        if things and at >= field.head and word not in _IDENTIFYING and not (field.is_measure and field.adds):
            return None
        if word == field.words[-1] == "in":
            return None  # "Paid in" is as far from "paid" as "Paid out" is.
        if (root,) in english("spare") or word in ("no", "full") or (field.is_time and word in TIME_WORDS):
            cost += (
                2
                if word in ("id", "code", "number", "no") and field.is_code
                else word not in ("of", "the", "is", "has", "at")
            )
        elif (word == "by" and field.is_agent and cost <= 1) or (
            word == "unit" and at != field.head and not (field.is_about("price") and replaced)
        ):
            continue
        elif ((root,) in schema.row_nouns or (is_participle(word) and at > field.head)) and at != field.head:
            if vocabulary.is_past(word) and not exact and any(name.via for name in used):
                return None  # What was "paid" is not the amount claimed.
            cost += 1
        elif replaced:
            return None
        elif at == field.head:
            if (
                said == ("unit",)
                or "per" in field.words
                or not ((root,) in english("endings") and (exact or (field.is_measure and cost <= 1)))
            ):
                return None
            cost += 2
        elif (
            (root,) in english("extras")
            or (said == ("money",) and schema.other_nouns)
            or (not exact and all((field.stems[at],) in english("spare") for at in covered))
        ):
            return None
        else:
            cost += 2
    return cost
