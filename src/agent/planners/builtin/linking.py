"""Turn a question's tokens into terms. Each stretch of words has several candidates, and each candidate a cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.fields import CURRENCIES, TIME_WORDS, Field
from analyst.agent.planners.builtin.headers import fields_about, fields_in_unit, named_fields
from analyst.agent.planners.builtin.literals import read_literals
from analyst.agent.planners.builtin.query import Expression
from analyst.agent.planners.builtin.schema import Schema, is_event
from analyst.agent.planners.builtin.terms import Condition, Term
from analyst.agent.planners.builtin.tokens import Token, plain_words
from analyst.agent.planners.builtin.values import Match, Values
from analyst.agent.planners.builtin.vocabulary import Phrase, english, expanded, is_plural, singular, stem, stems

_SPAN = 4
"""What each stretch costs, so that one long name beats two short ones."""
_DROPPED = 6
"""What it costs to ignore a word that could have meant something."""
_SLACK = 12
_KEPT = 64
_LONGEST_PHRASE = 6


@dataclass(frozen=True)
class Link:
    size: int
    cost: int
    terms: tuple[Term, ...]


class Linker:
    def __init__(self, schema: Schema, values: Values, tokens: Sequence[Token]) -> None:
        self.schema = schema
        self.tokens, self.words = tokens, [token.text for token in tokens]
        self._fields = [list(named_fields(self.schema, self.words, at)) for at in range(len(tokens))]
        self._values = [
            [match for match in values.matches(tokens, at) if self._is_meant(match, at)] for at in range(len(tokens))
        ]
        self.links = [self._links_at(at) for at in range(len(tokens))]
        covered = {
            at + step
            for at, links in enumerate(self.links)
            for link in links
            if link.terms[0].via != "echo"
            for step in range(link.size)
        }
        self.unknown = [token.typed for at, token in enumerate(tokens) if at not in covered]

    def linkings(self) -> list[tuple[int, tuple[Term, ...]]]:
        """The cheapest ways to account for every word, cheapest first."""
        rest: list[list[tuple[int, tuple[Term, ...]]]] = [[] for _ in self.tokens] + [[(0, ())]]
        for at in reversed(range(len(self.tokens))):
            ways = [
                (cost + link.cost + _SPAN, link.terms + terms)
                for link in self.links[at]
                for cost, terms in rest[at + link.size]
            ]
            rest[at] = sorted(ways, key=lambda way: way[0])[:_KEPT]
        return [way for way in rest[0] if way[0] <= rest[0][0][0] + _SLACK]

    def _links_at(self, at: int) -> list[Link]:
        values = [
            Link(match.size, match.cost + self._doubt(match, at), (Term("condition", match.condition),))
            for match in self._values[at]
        ]
        meant = [*values, *self._columns(at), *self._rows(at), *self._units(at), *self._adjectives(at)]
        named = any(link.cost == 0 for link in meant)
        links = [*meant, *self._literals(at), *self._grammar(at, named)]
        if barred := [link.size for link in links if link.terms[0].kind == "unsupported"]:
            links = [link for link in links if link.size >= barred[0]]
        elif not any(link.terms[0].kind == "condition" and link.size == 1 and link.cost < 3 for link in meant):
            links += self._ignorable(at)
        for noun in self.schema.other_nouns:
            # "Product categories" may be another table, and yet mean this one's column `category`.
            own = len(noun) > 1 and any(field.stems == noun[-1:] for field in self.schema.columns)
            if stems(self.words[at : at + len(noun)]) == noun and not own:
                links = [link for link in links if link.size > len(noun) or _is_just(link.terms[0], noun)]
        return [self._worded(link, at) for link in links if link.cost < _SLACK]

    def _worded(self, link: Link, at: int) -> Link:
        words = self.words[at : at + link.size]
        plural = any(map(is_plural, words))
        return replace(link, terms=tuple(replace(term, words=" ".join(words), plural=plural) for term in link.terms))

    def _grammar(self, at: int, named: bool) -> Iterator[Link]:
        """The longest phrase; a shorter one too where the longer would swallow a column's name or a value."""
        for size in range(min(_LONGEST_PHRASE, len(self.words) - at), 0, -1):
            meanings = vocabulary.grammar().get(tuple(self.words[at : at + size]), [])
            for kind, value in meanings:
                weak = kind in ("filler", "tail", "decor") and size == 1
                if not (weak and self._is_name(at, kind)):
                    cost = _DROPPED if weak and named else int(named or kind in ("tail", "part", "decor"))
                    yield Link(size, cost, (Term(kind, value),))
            swallows = any(
                self._values[place] or any(cost <= 2 and not via for _, cost, _, via in self._fields[place])
                for place in range(at + 1, at + size)
            )
            # "10 and under" is a bound, but not in "over 10 and under 20".
            following = self.tokens[at + size : at + size + 1]
            swallows |= "onward" in dict(meanings) and any(token.kind == "number" for token in following)
            if meanings and (meanings[0][0] == "unsupported" or not swallows):
                return

    def _is_name(self, at: int, kind: str) -> bool:
        """Whether a word that could be idle is a cell's value here, a label's header, or a letter such as a grade."""
        word, letter = self.words[at], self.tokens[at].typed == "A" and at and self.tokens[at - 1].kind != "mark"
        headed = kind == "filler" and any(f.kind == "text" and f.words == (word,) for f in self.schema.columns)
        return bool(letter) or (headed and len(word) > 4) or any(m.size == 1 and not m.cost for m in self._values[at])

    def _columns(self, at: int) -> Iterator[Link]:
        for size, cost, field, via in self._fields[at]:
            if field.is_time and not via and not TIME_WORDS & set(expanded(self.words[at : at + size])):
                via = "said"
            noun = stems(self.words[at : at + size])
            if (via and field.hops and (field.is_time or self._is_noun(at))) or (
                cost and self._is_other_flow(field, noun)
            ):
                continue
            if self._is_not_figure(field, via, at, size) if field.is_measure else self._is_not_label(field, via, at):
                continue
            cost -= _leans(field, self.words[at - 1] if at else "")
            if field.is_code and field.stems == noun == self.schema.noun and is_plural(self.words[at]):
                yield Link(size, cost, (Term("rows", field if field.unique else None),))
                continue  # In a table of flights, "flights" are its rows, not the values of `flight`.
            if via == "said" and (is_event(noun) or any(noun in kind.names for kind in self.schema.row_kinds)):
                # "Orders" are the rows; only "did we order" speaks of a quantity.
                if self.words[at].endswith("s") or self._is_noun(at):
                    continue
                cost += 0 if self.words[at].endswith("ed") else 2
            if via == "said" and singular(self.words[at]) in ("sell", "selling", "seller"):
                # "How much did we sell" is about money, and "what sold the most" about units, if there are both.
                cost += 3 * (field.is_money != ("much" in self.words))
            if field.truth and via != "echo":
                yes = Expression(field.truth, f"{field.text} is true")
                yield Link(size, cost, (Term("condition", Condition(field, yes)),))
            if field.unique and field.kind != "date" and not field.is_measure and not field.part and not via:
                nameless = field.is_code and cost > 0 and field is self.schema.key
                yield Link(size, cost, (Term("rows", self.schema.naming(noun) if nameless else field),))
                continue
            term = Term("field", field, via=via)
            # In "the highest max temp" the header's first word is part of a name; in "the max temp" it also asks.
            meanings = vocabulary.grammar().get((self.words[at],), []) if size > 1 and field.is_measure else []
            leads = [Term(*meaning) for meaning in meanings if meaning[0] in ("aggregate", "extreme")]
            yield from (Link(size, cost, (lead, term)) for lead in leads)
            yield Link(size, cost + bool(leads), (term,))

    def _is_not_label(self, field: Field, via: str, at: int) -> bool:
        """Whether words that could point to a column of names or codes are about something else here."""
        # Neither "the number of flights" nor "ordered" is a flight number or an order id.
        if field.is_code and not field.part:
            return self.words[at : at + 2] == ["number", "of"] or bool(via and vocabulary.is_past(self.words[at]))
        # Beside a column of dates, "rainy days" are dates, though `Day` holds Monday to Sunday.
        dated = field.part == "weekday" and any(other.kind == "date" for other in self.schema.columns)
        days = self.words[at] == "days" and self.words[at + 1 : at + 2] != ["of"]
        return dated and (days or self.words[at - 1 : at + 1] == ["a", "day"])

    def _is_not_figure(self, field: Field, via: str, at: int, size: int) -> bool:
        """Whether words that could point to a column of figures are about something else here."""
        words = self.words[at : at + size]
        # "Paid" is a status where the table has one.
        if via == "said" and any(match.size == size and not match.cost for match in self._values[at]):
            return True
        if via == "said" and self._is_noun(at) and vocabulary.names_a("ratio", stems(words)):
            return True  # "The lowest rate" is not the lowest rated.
        # "What time" and "how many times" ask for no length of time.
        if (
            self.words[at - 1] in ("what", "many")
            and singular(words[0]) == "time"
            and words[0] not in plain_words(field.text)
        ):
            return True
        # "Goals against Leeds" are not the goals against.
        if words[-1] == "against" and any(self._values[at + size : at + size + 1]):
            return True
        # "Orders" are not an order_total, nor "wins" a "Win %" or a "Win $".
        nouns = [stems([word]) for word in words if is_plural(word)]
        if (field.is_money or field.words[-1:] == ("total",)) and any(
            noun in self.schema.row_nouns and not vocabulary.names_a("money", noun) for noun in nouns
        ):
            return True
        derived = {(stem(word),) for word in field.words if word.endswith(("ed", "ly")) and word not in words}
        if not derived.isdisjoint(nouns):
            return True  # "Claims" are not the sum that was claimed, nor "hours" an hourly rate.
        return bool(nouns and field.units and field.is_about("wins") and not field.is_plural)

    def _is_other_flow(self, field: Field, phrase: Phrase) -> bool:
        """A bare amount is not income in a table of outgoings."""
        income, spending, outlay = (vocabulary.concepts()[name] for name in ("revenue", "spending", "outlay"))
        earned = phrase in (income.names | income.said) - spending.said - spending.names
        outgoing = outlay in self.schema.row_kinds and vocabulary.concepts()["order"] not in self.schema.row_kinds
        outgoing |= any((word,) in spending.names for word in self.schema.title)
        return earned and outgoing and field.is_about("spending") and not field.is_about("revenue")

    def _rows(self, at: int) -> Iterator[Link]:
        for size in (1, 2):
            noun = stems(self.words[at : at + size])
            if self.words[at] == "one" and not (self._is_noun(at) or self.words[at - 1].endswith("est")):
                return
            if at + size > len(self.words) or noun not in self.schema.row_nouns:
                continue
            if not self.schema.label and vocabulary.names_a("source", noun):
                continue  # A file named after its sensors has many rows for each.
            rivals = [
                (cost, field)
                for length, cost, field, via in self._fields[at]
                if length == size and not via and cost <= 3
            ]
            if self.words[at].endswith(("ed", "sive")) or any(
                not field.is_measure
                and (field.is_entity or cost == 0 or (not field.unique and noun == field.stems[:size]))
                for cost, field in rivals
            ):
                continue
            measured = any(
                length == size and field.is_measure and field.adds and via != "echo"
                for length, _, field, via in self._fields[at]
            )
            counts = any(field.is_measure and not field.is_money for _, field in rivals)
            kinds = self.words[at - 1] in ("different", "distinct", "unique")
            yield Link(
                size, 5 if counts or (measured and rivals) else 1 + 2 * kinds, (Term("rows", self.schema.naming(noun)),)
            )

    def _units(self, at: int) -> Iterator[Link]:
        for size in range(1, min(3, len(self.words) - at) + 1):
            phrase = expanded(self.words[at : at + size])
            units = vocabulary.units(in_header=at > 0 and self.tokens[at - 1].kind == "number").get(phrase, set())
            for cost, field in fields_in_unit(self.schema, units | ({"degree"} & set(phrase) if size == 1 else set())):
                # A currency or a percentage points to a column only through a figure: "$5", but not "in euros".
                loose = bool(units & {*CURRENCIES, "percent"}) and not any(
                    token.kind == "number" for token in self.tokens[max(at - 2, 0) : at]
                )
                if not loose or units & {*field.units, "dollar"}:
                    yield Link(size, cost, (Term("field", field, via="echo" if loose else "unit"),))

    def _literals(self, at: int) -> Iterator[Link]:
        """A currency sign inside a figure, as in "$1.5 bn", points to each column of that money."""
        for size, cost, term in read_literals(self.tokens, at):
            if not term.via:
                yield Link(size, cost, (term,))
            for _, field in fields_in_unit(self.schema, vocabulary.units(in_header=False).get((term.via,), set())):
                yield Link(size, cost, (replace(term, via=""), Term("field", field, via="unit")))

    def _adjectives(self, at: int) -> Iterator[Link]:
        for size in range(1, min(3, len(self.words) - at) + 1):
            for adjective in vocabulary.adjectives().get(tuple(self.words[at : at + size]), []):
                for cost, field in fields_about(self.schema, adjective.concept):
                    # "Best" says which end, but not of what.
                    vague = self.words[at + size - 1] in ("best", "worst", "better", "worse", "good", "bad")
                    term = Term("field", field, via="echo" if vague else "implied")
                    end = "max" if adjective.high else "min"
                    terms = {
                        "plain": (Term("amount", "much"), term),
                        "none": (Term("not", "no"), term),
                        "comparative": (term, Term("comparative", ">" if adjective.high else "<")),
                        "superlative": (Term("extreme", end, via="implied"), term),
                    }[adjective.degree]
                    yield Link(size, cost + 2 * field.is_time - _leans(field, end), terms)

    def _ignorable(self, at: int) -> Iterator[Link]:
        """A verb that only ties things together, or a word of the table's own title."""
        # "Sold" is no idle word beside a sold_date that some rows lack.
        if any(cost <= 2 and field.is_time and field.column.nulls for _, cost, field, _ in self._fields[at]):
            return
        # In a table of claims, "claimed" is not about the claim's number.
        past = vocabulary.is_past(self.words[at])
        unnamed = all(past and field.is_code for _, _, field, _ in self._fields[at])
        heads = any(field.is_measure and stem(self.words[at]) in field.stems for _, _, field, _ in self._fields[at])
        # "Manager" and "generation" have the stems of verbs, but are no forms of them.
        verbs = vocabulary.listed("light_verbs") | vocabulary.listed("active_verbs")
        verbal = self.words[at].endswith(("ed", "ing")) or singular(self.words[at]) in " ".join(verbs).split()
        for size in range(1, min(2, len(self.words) - at) + 1):
            phrase = stems(self.words[at : at + size])
            if verbal and phrase in english("light_verbs") | english("active_verbs") and not self._is_noun(at):
                plain = phrase in english("light_verbs") or phrase[0] in self.schema.title[1:]
                via = "header" if heads else "" if plain else "active"
                yield Link(size, _DROPPED, (Term("filler", "verb", via=via),))
            elif size == 1 and phrase[0] in self.schema.title and unnamed and self.words[at - 1] != "many":
                yield Link(size, _DROPPED, (Term("filler", "the"),))

    def _is_noun(self, at: int) -> bool:
        """Many verbs are nouns too. "How many stores" must not lose its subject."""
        word, previous = self.words[at], self.words[at - 1] if at else ""
        opened = previous in ("which", "of", "the", "a", "in", "our") or (
            previous == "many" and word not in vocabulary.listed("no_noun")
        )
        opened |= bool(
            dict(vocabulary.grammar().get((previous,), [])).keys() & {"extreme", "aggregate", "by", "distinct"}
        )
        opened |= (not at and any(self._fields[1:2])) or (
            is_plural(word) and vocabulary.names_a("event", stems([word]))
        )
        exact = any(cost == 0 and not via for _, cost, _, via in self._fields[at])
        return (opened or exact) and not word.endswith(("ed", "ing")) and singular(word) in (word, word[:-1])

    def _is_meant(self, match: Match, at: int) -> bool:
        """A value that is also a small word ("A", "IT") counts only in capitals, or beside its column's name."""
        token = self.tokens[at]
        if self.words[at + match.size : at + match.size + 1] == ["column"] or (
            match.cost and self.words[at - 1] == "to" and vocabulary.is_past(match.values[0])
        ):
            return False  # "The fee to adopt" is not that of the ones already Adopted.
        if match.cost and self.words[0] == "when" and any(field.is_time for _, _, field, _ in self._fields[at]):
            return False  # "When did it ship?" asks for that date, whatever the status.
        if at and self.words[at - 1] in ("we", "i") and len(match.field.column.values) > 2 and token.typed.islower():
            return False  # What "we sent" may have gone on to another status.
        meanings = vocabulary.grammar().get(tuple(self.words[at : at + match.size]), [])
        if (match.size > 1 or len(token.text) > 1) and not any(
            kind in ("filler", "not", "and", "or", "ask") for kind, _ in meanings
        ):
            return True
        beside = at > 0 and any(field is match.field and not via for _, _, field, via in self._fields[at - 1])
        return (at > 0 and (token.typed.isupper() or token.text == "ok") and token.typed != "I") or (
            beside and token.text not in ("in", "is", "or", "s")
        )

    def _doubt(self, match: Match, at: int) -> int:
        """What it costs to take words for a cell's value where they could be something else."""
        words = self.words[at : at + match.size]
        previous = next((word for word in reversed(self.words[:at]) if word not in ("the", "of")), "")
        # After "from" or "to", a place does not belong to the column of the other end.
        wrong = {"from": "destination", "out": "destination", "to": "origin", "into": "origin"}.get(previous)
        if wrong and match.field.is_about(wrong):
            return _SLACK
        if at and (not self.tokens[at].typed.islower() or self.words[at - 1] in ("in", "for", "from")):
            return 0
        # In "the most rain", rain is measured even if it is a kind of weather; "max age" is not about Max.
        rivals = (f for size, cost, f, via in self._fields[at] if size == match.size and cost <= 2 and not via)
        asks = dict(vocabulary.grammar().get(tuple(words), [])).keys() & {"aggregate", "extreme"}
        anyone = stems(words) in vocabulary.concepts()["person"].names
        return 3 * bool(asks or anyone or any(field.is_measure for field in rivals))


def _is_just(term: Term, noun: Phrase) -> bool:
    """Whether a term can be what the name of another table means here: a column of that very name, or plain grammar."""
    if term.kind == "field":
        return term.value.stems in (noun, (*noun, "id"), (*noun, "name"))
    return term.kind != "rows" and term.value != "verb"


def _leans(field: Field, word: str) -> bool:
    """Whether a word such as "highest" picks this column out of a daily maximum and minimum."""
    ends = {value for kind, value in vocabulary.grammar().get((word,), []) if kind == "extreme"}
    sides = {"max": {"max", "maximum", "high"}, "min": {"min", "minimum", "low"}}
    return len(field.words) > 1 and any(sides.get(end, set()) & set(field.words) for end in ends)
