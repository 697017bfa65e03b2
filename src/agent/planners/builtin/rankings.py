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

    def query(self) -> Query:
        if counted := self._counted():
            return self._by_count(counted)
        for word, following in pairwise(self.terms):
            if word.kind == "count" and word not in self.after and not is_measure(following):
                raise Misfit  # "How many are on the top floor?" takes two steps.
        key = self._key()
        subjects = [term for term in of_kind(self.terms, "field", "rows") if term is not key]
        if any("and" in term.glue for term in subjects) or of_kind(self.terms, "distinct"):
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
        if self.extreme.kind == "commonest":
            return self.extreme
        following = without(self.after, "aggregate", "distinct")
        counts = of_kind(self.terms, "count")
        if counts and counts[0] in following:
            following = following[following.index(counts[0]) + 1 :]
            if not following or counts[0].value == "often" or "by" in following[0].glue:
                return counts[0]
        elif self._is_by_headcount() or self._is_of_rows():
            return self.extreme
        elif self.extreme.value not in ("most", "fewest") or not following:
            return None
        first = following[0]
        if first.kind == "condition":
            first = next((term for term in following if term.kind != "condition"), first)
            first = first if not first.glue else following[0]
        if is_measure(first) or (first.kind == "condition" and any(map(is_measure, self.terms))):
            return None
        return first if first.kind in ("rows", "field", "condition") and first.glue <= {"of", "the"} else None

    def _is_by_headcount(self) -> bool:
        """In a table of people, "the largest team" has the most of them."""
        people = self.schema.is_of_people
        named = of_kind(self.terms, "field", "rows")
        sized = self.extreme.words in ("largest", "biggest", "smallest") and not self.extreme.via
        return people and sized and len(named) == 1 and named[0].kind == "field" and named[0].value.kind == "text"

    def _is_of_rows(self) -> bool:
        """ "Which colour do we have the most of?" leaves the rows unnamed."""
        ours = self.extreme.glue & {"do", "did"} and self.extreme.glue & {"have", "verb"}
        alone = self.terms[1:] == [self.extreme] and not is_measure(self.terms[0])
        return bool(ours) and alone and self.extreme.value in ("most", "fewest") and self.ask == "which"

    def _by_count(self, counted: Term) -> Query:
        subjects = [term for term in of_kind(self.terms, "field", "rows") if term is not counted]
        if self.extreme.kind == "commonest" and any(term.kind == "field" for term in subjects):
            subjects = of_kind(subjects, "field")
        if (
            self.base.groups
            or of_kind(self.terms, "amount", "single")
            or any(term.value != "sum" for term in of_kind(self.terms, "aggregate"))
        ):
            raise Misfit
        if any(term not in self.after for term in of_kind(self.terms, "count")):
            raise Misfit
        shown, others = self._subject(subjects)
        if (
            others
            or shown.unique
            or (
                shown.is_measure
                and (counted is not self.extreme or subjects[0].via or (self.ask == "which" and shown.adds))
            )
        ):
            raise Misfit
        distinct = self.schema.identity(counted.value) if counted.kind == "field" else None
        if distinct and (distinct.truth or (distinct.is_time and counted.via)):
            raise Misfit
        query = self._grouped(shown, count(distinct))
        if self.extreme.words.endswith(("popular", "busiest")) or self._is_of_rows():
            sizes = self.schema.volumes or [field for field in self.schema.columns if field.is_stock]
            return replace(query, rival=self._grouped(shown, aggregate("sum", sizes[0])) if sizes else None)
        if may_be_rows(counted, self.terms):
            return replace(query, rival=self._grouped(shown, count()))
        if not query.descending and query.where:
            # A group with no matching row has the fewest of all, if it is meant to take part.
            tests = [term.value for term in of_kind(self.terms, "condition")]
            own = tuple(test.test for test in tests if test.field is shown or test.field in shown.sources)
            among = Expression(" AND ".join(test.sql for test in query.where), "the conditions hold")
            return replace(query, rival=replace(query, where=own, order=count(distinct, among)))
        return query

    def _key(self) -> Term:
        """What the rows are ordered by."""
        fields = of_kind(self.terms, "field")
        if self.extreme.value in ("latest", "earliest"):
            times = [term for term in fields if term.value.is_time and not term.value.sources]
            if not times and self.schema.clock().is_about("birth"):
                raise Misfit
            return times[-1] if times else Term("field", self.schema.clock(), via="implied")
        keys = [term for term in fields if is_measure(term) or (term.value.is_time and term.via and self.extreme.via)]
        keys = keys or [
            term
            for term in self.after[:1]
            if term in fields and term.value.is_time and self.extreme.words.startswith(("max", "min"))
        ]
        following = [term for term in keys if term in self.after]
        if not keys or len(following) > 2:
            raise Misfit
        key = following[0] if following else keys[-1]
        if key is self.terms[0] and key.glue == {"ask"} and self.ask == "which":
            raise Misfit
        if key.value.has("rank") and not self.extreme.via and not self.extreme.words.startswith(("max", "min")):
            raise Unclear(f'the "{self.extreme.words}" {key.value.text} could be its largest number or its smallest')
        first = self.after[0] if following else key
        if first.kind == "field" and first.via and first.value.kind == "text":
            raise Misfit  # "The most points" are held as text, and a later column will not do in their place.
        if following and "s" in key.glue:
            raise Misfit  # "The biggest farm's yield" does not say what makes a farm big.
        if len(following) == 2 and "by" in following[1].glue:
            raise Misfit
        for term in of_kind(self.terms, "aggregate"):
            if (
                (following or self.ask in ("", "what", "list"))
                and term not in self.after
                and term.words not in ("on average", "in total")
            ):
                raise Misfit  # "The total of the top three" takes two steps.
        return key

    def _asks_for_value(self, key: Term, subjects: list[Term]) -> bool:
        if self.ask == "when":
            return (
                key.value.is_time
                and all(map(is_thing, subjects))
                and not any(term.value and term.value.is_time for term in subjects)
            )
        if _is_doer(key) and not of_kind(self.terms, "amount", "count"):
            return False
        if not all(map(is_thing, subjects)) and not all("all" in term.glue for term in subjects):
            return False
        if (
            key.value.is_time
            and (not key.via or key.words == "time")
            and key is of_kind(self.terms, "field", "rows")[0]
            and self.ask not in ("who", "where")
        ):
            return True
        if self.ask in ("who", "where") or (self.ask == "which" and (subjects or key.via or not key.value.is_time)):
            return False
        if of_kind(self.terms, "amount") or any(term not in self.after for term in of_kind(self.terms, "count")):
            return True
        if self.base.limit != 1 and not subjects and key.glue & {"by", "for", "in"}:
            return False  # "The top three for attendance" are not three attendances.
        # "The longest trip" is a length; "the longest book" is a title.
        unnamed = all(is_event(stems(term.words.split())) for term in subjects) if subjects else not self.schema.label
        unnamed &= not (subjects and is_past(key.words) and not self.after[-1].glue)  # "The most delayed flight".
        if (unnamed and self.base.limit == 1 and not key.value.is_time) or (
            key.via == "said" and self.extreme.glue & {"do", "did"}
        ):
            return True
        if key.via == "implied" or (key.via == "said" and any(not term.glue for term in self.after[1:2])):
            return False
        if self.after[:1] == [key] and any(map(_may_be_described, self.after[1:2])):
            raise Unclear(f'it could ask for the {key.value.text} or for the row that has it; say "which"')
        # A noun that follows directly is what the superlative describes, unless it is a figure: "the top art mark".
        apart = [
            term
            for before, term in pairwise(self.terms)
            if term.glue - {"s"} or before.kind == "single" or (term.kind == "rows" and _is_figure(term))
        ]
        return key in self.terms and all(
            (term in apart and self.terms.index(term) > self.terms.index(key)) or "s" in self.extreme.glue
            for term in subjects
        )

    def _value(self, key: Term, subjects: list[Term]) -> Query:
        field = key.value
        if of_kind(self.terms, "aggregate"):
            raise Misfit
        for term in of_kind(subjects, "field"):
            if (
                not term.value.unique
                and field.adds is not False
                and not field.is_time
                and not ("all" in term.glue and term.plural)
            ):
                raise Unclear(f"it could mean one row's {field.text} or the total for one {term.value.text}")
        if self.base.limit == 1 and not self.base.offset:
            figure = aggregate("max" if self.base.descending else "min", field)
            return replace(
                self.base,
                shown=(*self.base.groups, figure),
                limit=None,
                descending=False,
                form="table" if self.base.groups else "value",
            )
        if self.base.groups:
            raise Misfit
        query = replace(self.base, shown=(field.expression,), order=field.expression)
        return replace(query, rival=replace(query, groups=query.shown)) if query.offset else query

    def _subject(self, subjects: list[Term]) -> tuple[Field, list[Term]]:
        """What to show of the winner, and the other things that the question names."""
        fields = of_kind(subjects, "field")
        wanted = asked_for(self.ask, subjects) if self.ask in ("who", "when", "where") else None
        if of_kind(self.terms, "amount") or any(term not in self.after for term in of_kind(self.terms, "count")):
            wanted = [term for term in fields if is_measure(term)]
            if not wanted:
                raise Misfit
        if wanted is None:
            wanted = [term for term in subjects if "s" in term.glue and term is not subjects[0]] or subjects
        if wanted:
            chosen = wanted[0]
            if (
                is_measure(chosen)
                and chosen in self.after
                and "s" not in chosen.glue
                and not of_kind(self.terms, "amount", "count")
                and self.extreme.kind != "commonest"
                and self.extreme.value not in ("latest", "earliest")
            ):
                raise Misfit
            if chosen.kind == "field" and chosen.value.is_time and chosen.via and self.ask != "when":
                raise Misfit  # "The largest gift received" is no date.
            if chosen.value is None or (
                chosen.plural and self.base.limit == 1 and not is_measure(chosen) and self.ask != "which"
            ):
                raise Misfit
            return chosen.value, [term for term in subjects if term is not chosen]
        choices = [
            term.value.field
            for term in of_kind(self.terms, "condition")
            if len(term.value.options) > 1 and not term.value.field.is_time
        ]
        if choices and self.ask != "when":
            return choices[0], subjects
        of_a_row = self.ask == "which" or (self.ask == "what" and of_kind(self.after, "condition"))
        of_a_row = of_a_row or (self.base.limit != 1 and self.ask in ("", "what", "list"))
        ask = self.ask if self.ask in ("when", "where") or not any(map(_is_doer, self.after)) else "who"
        field = self.schema.label if of_a_row else self.schema.unsaid(ask)
        if not field:
            raise Misfit
        return field, subjects

    def _by_key(self, key: Term, shown: Field, others: list[Term]) -> Query:
        field, functions = key.value, [term.value for term in of_kind(self.terms, "aggregate")]
        by_row = replace(self.base, shown=(shown.expression,), order=field.expression)
        within = any(term.value is shown and "in" in term.glue for term in self.after) or (
            of_kind(self.after, "single") and (shown.is_time or shown.part)
        )
        if shown.units and shown.is_measure and self.ask == "which":
            raise Misfit  # "Which area" is a place.
        if within and self.ask in ("", "what", "list") and shown is not field:
            raise Misfit  # "The most revenue in a month" is a figure, not a month.
        if not all(map(is_thing, others)):
            raise Misfit
        if field.is_time:
            if functions or (shown.is_measure and not field.unique and field.column.type != "TIMESTAMP" and not others):
                raise Misfit
            return replace(by_row, untied=not field.unique and by_row.form == "value" and not by_row.offset)
        if any(term.kind == "field" and not term.value.unique for term in others) and field.adds is not False:
            raise Misfit
        # In "the largest order" the rows themselves are ranked; in "the highest total of all orders" they are not.
        ranked = [term for term in others if term in self.after]
        of_rows = [term for term in ranked if not term.plural or self.base.limit != 1]
        # So they are in "what make is the car with the lowest mileage".
        of_rows += [term for term in of_kind(others, "rows") if "be" in term.glue and "with" in self.extreme.glue]
        if not (shown.unique or functions or of_rows) and any(not term.glue for term in ranked):
            raise Unclear(f"it could compare single rows, or each {shown.text} as a whole")
        if _is_doer(key) and not shown.is_entity:
            of_rows.append(key)  # A "top scorer" is a row, not a position.
        if functions and ((shown.is_measure and others) or of_kind(self.terms, "single")):
            raise Misfit
        if shown.unique or (
            not functions
            and (
                of_rows
                or (self.ask == "when" and not field.adds)
                or of_kind(self.terms, "single")
                or (others and shown.is_measure)
            )
        ):
            return by_row
        if shown.is_measure and (shown.column.distinct or 0) > 30:
            raise Misfit
        if functions:
            return self._grouped(shown, aggregate(functions[0], field))
        best = self._grouped(
            shown, replace(aggregate("max" if self.base.descending else "min", field), text=f"single {field.text}")
        )
        total, mean = (self._grouped(shown, aggregate(function, field)) for function in ("sum", "mean"))
        plenty = self.extreme.value in ("most", "fewest")
        if plenty and key.plural and field.adds is None and field.is_about("delay") and key.via != "unit":
            raise Unclear(f"it could count the rows that have some {field.text}, or add it up")
        if field.adds is False:
            if plenty and key.words in ("spend", "spent", "spends"):
                return total
            return (
                replace(mean, rival=total)
                if plenty and not key.via
                else replace(best, rival=mean)
                if key.via
                or plenty
                or self.extreme.via
                or key.plural
                or (field.is_about("satisfaction") or (field.is_about("rating") and not field.is_about("marks")))
                else best
            )
        noun = stems(key.words.split())
        if plenty and key.plural and field.is_money and noun in self.schema.row_nouns and key.words != "sales":
            return replace(total, rival=self._grouped(shown, count()))  # "The most donations" may count them.
        per_row = not key.via and not key.plural and noun[-1:] in english("per_row") and "by" not in key.glue
        doubtful = field.adds is None or per_row
        doubtful |= key.via == "implied" and self.extreme.words.endswith(("expensive", "cheapest"))
        return replace(total, rival=best) if doubtful and not plenty else total

    def _grouped(self, shown: Field, order: Expression) -> Query:
        groups = tuple(dict.fromkeys((shown.expression, self.schema.identity(shown).expression)))
        return replace(self.base, shown=(shown.expression,), groups=groups, order=order)


def _may_be_described(term: Term) -> bool:
    """ "The lowest mileage Ford" and "the highest water bill" may each be a row or a figure."""
    if term.kind == "condition":
        field = term.value.field
        return not term.glue and bool(term.value.options) and field.kind == "text" and not field.has("person")
    return not term.glue and term.kind == "rows" and names_a("money", stems(term.words.split()))


def _is_figure(rows: Term) -> bool:
    """A file of marks or prices calls its rows by what they measure."""
    return stems(rows.words.split()) in english("endings") and rows.words not in ("title", "titles")


def _is_doer(key: Term) -> bool:
    """ "Scorer" and "earner" point to a figure, and name whoever has it."""
    return key.via == "said" and key.words.endswith(("er", "ers")) and key.words not in ("order", "orders")
