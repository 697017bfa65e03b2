"""Questions with a superlative: the highest value, the row or group that has it, and the top few."""

from dataclasses import dataclass, replace
from itertools import pairwise

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.measures import (
    FIGURE_KINDS,
    aggregate,
    asked_for,
    count,
    is_measure,
    is_thing,
    may_be_rows,
)
from analyst.agent.planners.builtin.query import Expression, Misfit, Query, Unclear
from analyst.agent.planners.builtin.schema import Schema, is_event
from analyst.agent.planners.builtin.terms import Term, of_kind, without
from analyst.agent.planners.builtin.vocabulary import english, is_past, names_a, stems

_KINDS = (*FIGURE_KINDS, "extreme", "commonest", "limit", "ordinal", "single")


@dataclass
class Ranking:
    """A superlative question taken apart."""

    schema: Schema
    ask: str
    terms: list[Term]
    extreme: Term
    base: Query
    """Its conditions, groups, direction and limits."""

    @classmethod
    def of(cls, terms: list[Term], ask: str, base: Query, schema: Schema) -> "Ranking":
        extremes, limits, ordinals = (
            of_kind(terms, "extreme", "commonest"),
            of_kind(terms, "limit"),
            of_kind(terms, "ordinal"),
        )
        if (
            without(terms, *_KINDS)
            or len(extremes) != 1
            or any("and" in term.filler for term in without(terms, "condition"))
            or len(limits + ordinals) > 1
            or len(of_kind(terms, "aggregate")) > 1
        ):
            raise Misfit
        if ordinals and (not ordinals[0].value or terms.index(ordinals[0]) != terms.index(extremes[0]) - 1):
            raise Misfit
        base = replace(
            base,
            descending=extremes[0].value in ("max", "most", "latest"),
            limit=limits[0].value if limits else 1,
            offset=ordinals[0].value - 1 if ordinals else 0,
            form="list" if limits and limits[0].value > 1 else "value",
        )
        return cls(schema, ask, without(terms, "limit", "ordinal"), extremes[0], base)

    @property
    def after(self) -> list[Term]:
        return self.terms[self.terms.index(self.extreme) + 1 :]

    @property
    def _asks_how_much(self) -> bool:
        return any(term.kind == "amount" or term not in self.after for term in of_kind(self.terms, "amount", "count"))

    def query(self) -> Query:
        if counted := self._counted():
            return self._by_count(counted)
        for word, following in pairwise(self.terms):
            if word.kind == "count" and word not in self.after and not is_measure(following):
                raise Misfit  # "How many are on the top floor?" takes two steps.
        key = self._key()
        subjects = [term for term in of_kind(self.terms, "field", "rows") if term is not key]
        if of_kind(self.terms, "distinct"):
            raise Misfit
        if self._asks_for_value(key, subjects):
            return self._value(key, subjects)
        asked = key.value.is_time and not key.via and key in self.terms[:1]  # "What year was the last …?"
        if self.base.groups or asked:
            raise Misfit
        shown, others = self._subject(subjects)
        return self._by_key(key, shown, others)

    def _counted(self) -> Term | None:
        """What is counted, in "the most orders", "the highest number of flights" and "the most common"."""
        following = without(self.after, "aggregate", "distinct")
        if self.extreme.kind == "commonest":
            return self.extreme
        if counts := of_kind(following, "count"):
            following = following[following.index(counts[0]) + 1 :]
        elif self.extreme.value not in ("most", "fewest"):
            return None
        # In "the most open tickets", a value stands before what is counted.
        nouns = [term for term in without(following, "condition")[:1] if not term.filler] or following[:1]
        if not nouns or any(map(is_measure, self.terms if nouns[0].kind == "condition" else nouns)):
            return None
        return nouns[0] if nouns[0].filler <= {"of", "the"} else None

    def _by_count(self, counted: Term) -> Query:
        subjects = [term for term in of_kind(self.terms, "field", "rows") if term is not counted]
        if self.extreme.kind == "commonest":
            subjects = of_kind(subjects, "field") or subjects
        shown, others = self._subject(subjects)
        distinct = self.schema.identity(counted.value) if counted.kind == "field" else None
        if (
            others
            or self.base.groups
            or self._asks_how_much
            or any(term.value != "sum" for term in of_kind(self.terms, "aggregate", "single"))
            or shown.unique
            or (shown.is_measure and (counted is not self.extreme or subjects[0].via or shown.adds))
            or (distinct and (distinct.truth or (distinct.is_time and counted.via)))
        ):
            raise Misfit
        query = self._grouped(shown, count(distinct))
        if self.extreme.words.endswith(("popular", "busiest")) and self.schema.volumes:
            return replace(query, rival=self._grouped(shown, aggregate("sum", self.schema.volumes[0])))
        if not query.descending and any(term.value.field is not shown for term in of_kind(self.terms, "condition")):
            raise Unclear(f"a {shown.text} with no matching row may or may not take part")
        return replace(query, rival=self._grouped(shown, count())) if may_be_rows(counted, self.terms) else query

    def _key(self) -> Term:
        """What the rows are ordered by."""
        fields = of_kind(self.terms, "field")
        if self.extreme.value in ("latest", "earliest"):
            times = [term for term in fields if term.value.is_time and not term.value.sources]
            if not times and self.schema.clock().is_about("birth"):
                raise Misfit
            return times[-1] if times else Term("field", self.schema.clock(), via="implied")
        literal = self.extreme.via or self.extreme.words.startswith(("max", "min"))
        keys = [term for term in fields if is_measure(term) or (term.value.is_time and literal)]
        following = [term for term in keys if term in self.after]
        if not keys or len(following) > 2 or any("by" in term.filler for term in following[1:]):
            raise Misfit
        key = following[0] if following else keys[-1]
        if key.value.has("rank") and not literal:
            raise Unclear(f'the "{self.extreme.words}" {key.value.text} could be its largest number or its smallest')
        # Neither a later column nor an owner's figure ("the biggest farm's yield") says what is ranked.
        skipped = following and ("s" in key.filler or (self.after[0].via and self.after[0] not in keys))
        # An aggregate of the winners ("the total of the top three") takes two steps.
        outer = [term for term in of_kind(self.terms, "aggregate") if term not in self.after and " " not in term.words]
        skipped = skipped or (self.ask == "which" and key is self.terms[0] and not (following or key.via))
        if skipped or (outer and (following or self.ask in ("", "what", "list"))):
            raise Misfit
        return key

    def _asks_for_value(self, key: Term, subjects: list[Term]) -> bool:
        """Whether the answer is the key's own value, and not the row or group that has it."""
        if self.ask in ("who", "where") or not all(is_thing(term) or "all" in term.filler for term in subjects):
            return False
        if self._asks_how_much and "with" in self.extreme.filler:
            return False
        if key.value.is_time:
            dated = any(term.value and term.value.is_time for term in subjects)
            first = key in of_kind(self.terms, "field", "rows")[:1] and (not key.via or key.words == "time")
            return not dated if self.ask == "when" else first
        if self.ask in ("which", "when") or self._asks_how_much:
            return self.ask not in ("which", "when")
        # An event has no name to give, so "the longest trip" is a length where "the longest book" is a title.
        numbered = [term for term in of_kind(self.after, "rows") if term.value and term.value.kind == "number"]
        events = (term in numbered or is_event(stems(term.words.split())) for term in subjects)
        unnamed = all(events) if subjects else not self.schema.label
        unnamed &= self.base.limit == 1 and not (subjects and is_past(key.words))
        if unnamed or (key.via == "said" and self.extreme.filler & {"do", "did"}):
            return True
        if key.via == "implied" or (self.base.limit != 1 and key.filler & {"by", "for", "in"}):
            return False
        # A noun that follows directly is what the superlative describes, as in "the highest rated mystery".
        for noun in self.after[1:2] if self.after[:1] == [key] else ():
            if not noun.filler and not key.via and (noun.kind == "condition" or names_a("money", stems([noun.words]))):
                raise Unclear(f'it could ask for the {key.value.text} or for the row that has it; say "which"')
            if not noun.filler:
                return False
        later = pairwise(self.terms[self.terms.index(key) :])
        apart = [term for before, term in later if term.filler - {"s"} or before.kind == "single"]
        return "s" in self.extreme.filler or all(term in apart for term in subjects)

    def _value(self, key: Term, subjects: list[Term]) -> Query:
        field, groups = key.value, self.base.groups
        single = self.base.limit == 1 and not self.base.offset
        if of_kind(self.terms, "aggregate") or (groups and not single):
            raise Misfit
        for term in of_kind(subjects, "field"):
            if not (term.value.unique or field.adds is False or field.is_time or "all" in term.filler):
                raise Unclear(f"it could mean one row's {field.text} or the total for one {term.value.text}")
        if single:
            shown = (*groups, aggregate("max" if self.base.descending else "min", field))
            return replace(self.base, shown=shown, limit=None, form="table" if groups else "value")
        query = replace(self.base, shown=(field.expression,), order=field.expression)
        return replace(query, rival=replace(query, groups=query.shown)) if query.offset else query

    def _subject(self, subjects: list[Term]) -> tuple[Field, list[Term]]:
        """What to show of the winner, and the other things that the question names."""
        owned = [term for term in subjects[1:] if "s" in term.filler]
        wanted = asked_for(self.ask, subjects) if self.ask in ("who", "when", "where") else owned or subjects
        if self._asks_how_much and not (wanted := list(filter(is_measure, subjects))):
            raise Misfit
        if wanted:
            chosen = wanted[0]
            # A second figure after the superlative may be a part of what is ranked, and "a double room" a condition.
            described = any(term.kind == "condition" and after is chosen for term, after in pairwise(self.after))
            ranked = chosen in self.after and not owned and self.extreme.value in ("max", "min")
            if (
                chosen.value is None
                or (ranked and is_measure(chosen) and not self._asks_how_much)
                or (ranked and described and not is_thing(chosen))
                or (chosen.value.is_time and chosen.via and self.ask != "when")
                or (chosen.plural and self.base.limit == 1 and not is_measure(chosen) and self.ask != "which")
            ):
                raise Misfit
            return self.schema.called(chosen.value, chosen.words), [term for term in subjects if term is not chosen]
        for test in (term.value for term in of_kind(self.terms, "condition")):
            if len(test.options) > 1 and not test.field.is_time and self.ask != "when":
                return test.field, subjects
        of_a_row = self.ask == "which" or (self.ask == "what" and of_kind(self.after, "condition"))
        of_a_row = of_a_row or (self.base.limit != 1 and self.ask in ("", "what", "list"))
        if not (field := self.schema.label if of_a_row else self.schema.unsaid(self.ask)):
            raise Misfit
        return field, subjects

    def _by_key(self, key: Term, shown: Field, others: list[Term]) -> Query:
        """Rank the rows by the key, or the groups of `shown` by an aggregate of it."""
        field, functions = key.value, [term.value for term in of_kind(self.terms, "aggregate")]
        by_row = replace(self.base, shown=(shown.expression,), order=field.expression)
        single, by_category = of_kind(self.terms, "single"), functions and shown.has_few_values and not others
        # "The most revenue in a month" is a figure, not a month.
        within = single or any(term.value is shown and "in" in term.filler for term in self.after)
        if (
            (within and self.ask in ("", "what", "list") and (not single or shown.is_time or shown.part))
            or (
                shown.is_measure
                and not by_category
                and (functions or self.ask == "which" or not (others or field.unique))
            )
            or (functions and (single or field.is_time))
            or not all(
                is_thing(term) and (term.kind == "rows" or term.value.unique or field.is_time) for term in others
            )
        ):
            raise Misfit
        if field.is_time:
            return replace(by_row, untied=not field.unique and by_row.form == "value" and not by_row.offset)
        if field.metric or (functions and not shown.unique):
            return self._grouped(shown, aggregate(next(iter(functions), "sum"), field))
        # In "the largest order" the rows themselves are ranked; in "the highest total of all orders" they are not.
        ranked = [term for term in others if term in self.after]
        of_rows = any(not term.plural or self.base.limit != 1 for term in ranked)
        of_rows |= any(not (term.plural or term.via) and term.kind == "field" and term.value.unique for term in others)
        of_rows |= any("be" in term.filler and "with" in self.extreme.filler for term in others)
        if shown.unique or shown.is_measure or of_rows or single or (self.ask == "when" and not field.adds):
            return by_row
        if any(not term.filler for term in ranked) or (key.plural and field.adds is None and field.is_about("delay")):
            raise Unclear(f"it could compare single rows, or each {shown.text} as a whole")
        return self._by_unsaid_aggregate(key, shown)

    def _by_unsaid_aggregate(self, key: Term, shown: Field) -> Query:
        """Where the words leave the aggregate open, there is an answer only if the fair ones agree on it."""
        field, plenty = key.value, self.extreme.value in ("most", "fewest")
        extreme = replace(aggregate("max" if self.base.descending else "min", field), text=f"single {field.text}")
        best = self._grouped(shown, extreme)
        total, mean = (self._grouped(shown, aggregate(function, field)) for function in ("sum", "mean"))
        noun = stems(key.words.split())
        if field.adds is False:
            record = not (key.via or key.plural or self.extreme.via or field.is_about("rating") or "by" in key.filler)
            return replace(mean, rival=total) if plenty else best if record else replace(best, rival=mean)
        if plenty and key.plural and field.is_money and noun in self.schema.row_nouns and key.words != "sales":
            return replace(total, rival=self._grouped(shown, count()))  # "The most donations" may count them.
        per_row = key.via == "implied" and field.is_money
        per_row |= not key.via and not key.plural and noun[-1:] in english("per_row") and "by" not in key.filler
        return replace(total, rival=best) if (field.adds is None or per_row) and not plenty else total

    def _grouped(self, shown: Field, order: Expression) -> Query:
        if shown.unused and not self.base.descending:
            raise Unclear(f"a {shown.text} with no rows in {self.schema.name} may or may not take part")
        groups = tuple(dict.fromkeys((shown.expression, self.schema.identity(shown).expression)))
        return replace(self.base, shown=(shown.expression,), groups=groups, order=order)
