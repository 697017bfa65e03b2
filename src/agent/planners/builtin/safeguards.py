"""A last look at a parsed question: small words that were set aside and may have mattered."""

from itertools import pairwise

from analyst.agent.planners.builtin.fields import STATISTICS
from analyst.agent.planners.builtin.measures import is_measure
from analyst.agent.planners.builtin.query import Misfit, Query, Unclear
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Term, of_kind, without
from analyst.agent.planners.builtin.vocabulary import english, is_past, listed, stems

_ROUGHLY = ("about", "roughly", "approximately")
_KINDS = ("kind of", "kinds of", "type of", "types of", "sort of", "sorts of")
_NOW = frozenset({"still", "currently", "now", "right now", "at the moment"})


def check_reading(linked: list[Term], terms: list[Term], query: Query, schema: Schema) -> None:
    """`linked` has every word, and `terms` those that the query was made of."""
    _check_small_words(linked, terms, query, schema)
    # A list of fixtures holds one side's results, so "games that Leeds won" are not its wins against Leeds.
    tests = [term.value for term in of_kind(terms, "condition")]
    named = [test.field for test in tests] + [term.value for term in of_kind(terms, "field")]
    if any(field.is_about("opponent") for field in named) and (len(named) > 1 or of_kind(linked, "versus")):
        raise Misfit
    if any(len(test.options) == 1 and query.shown == (test.field.expression,) for test in tests):
        raise Unclear("it names what it seems to ask for")
    _check_parts_of_headers(linked, schema)
    if any(word.words.endswith(_KINDS) and after.kind == "rows" for word, after in pairwise(without(linked, "filler"))):
        raise Misfit
    _check_doer(linked, schema)
    _check_adjectives(linked)
    if of_kind(terms, "share") and "sum(" in query.sql and any(field.words == ("percent",) for field in schema.columns):
        raise Unclear("the share could be worked out, or read from the table's own column")


def _check_small_words(linked: list[Term], terms: list[Term], query: Query, schema: Schema) -> None:
    idle = {term.words for term in of_kind(linked, "filler")} - ({linked[0].words} & {*listed("continuing")})
    figure = (query.order or query.shown[-1]).sql
    counted, whole = figure.startswith("count("), not (query.where or query.groups)
    tally = next((field for field in schema.columns if field.is_measure and field.stems in english("tallies")), None)
    if tally and "count(*)" in query.sql and not any(stems([term.words]) in english("whole_rows") for term in terms):
        raise Unclear(f'it could count the rows or add up {tally.text}; say "rows" or "total {tally.text}"')
    if "count(" in figure:
        _check_verbs(linked, terms, schema, whole=counted and whole)
    if any(word.words in _ROUGHLY and after.kind == "number" for word, after in pairwise(linked)):
        raise Unclear("it does not say how near the figure has to be")
    if "inclusive" in idle and not any(" AND " in test.sql for test in query.where):
        raise Unclear('"inclusive" stands without a range; say "at least" or "on or after"')
    alone = any(word.words in ("only", "just") and after.kind != "number" for word, after in pairwise(linked))
    if alone and query.where and ("DISTINCT" in figure or (query.form == "list" and query.groups)):
        raise Unclear('"only" could test each row or all of the rows that belong together')
    ended = [field for field in schema.columns if (field.is_time and field.column.nulls) or field.is_about("state")]
    if idle & _NOW and whole and ended:
        raise Unclear(f"it may or may not mean to leave rows out by their {ended[0].text}")
    goods = any(term.value.is_about("product") for term in of_kind(terms, "field")) and not of_kind(terms, "distinct")
    if goods and counted and idle & {"sold", "did", "bought"} and schema.volumes:
        raise Unclear('it could count kinds of product or units; say "different products" or "units"')


def _check_verbs(linked: list[Term], terms: list[Term], schema: Schema, *, whole: bool) -> None:
    """Where rows are counted, a verb that was dropped may have said which rows, or what to add up instead."""
    verbs = [term for term in of_kind(linked, "filler", "use") if term.value in ("verb", "use")]
    if not verbs:
        return
    nameless, active = not of_kind(terms, "field", "rows"), any(verb.via == "active" for verb in verbs)
    if whole and (nameless or active):
        raise Misfit  # "How many have paid?" is not "how many?".
    # Whether a thing was sold or shipped is in another table, unless these rows are dated events themselves.
    done = active or any(is_past(verb.words) or verb.words == "sold" for verb in verbs)
    if (
        done
        and schema.other_nouns
        and not any(field.is_time and schema.is_plain_time(field) for field in schema.columns)
    ):
        raise Misfit
    said = [term for term in without(linked, "pause") if term.kind != "filler" or term.value not in ("be", "have")]
    passive = [term.value for term in without(linked, "pause") if term.value != "the"][-2:-1] == ["be"]
    if said[-1] in verbs and (passive or of_kind(said[-2:], "rows")) and (active or of_kind(terms, "share")):
        raise Unclear(f'it does not say which rows count as "{said[-1].words}"')
    if any(verb.via == "header" for verb in verbs):
        raise Misfit  # Beside a column of downloads, "downloaded" is no idle word.
    open_ended = any(term.words in ("did", "does") for term in linked) or (active and schema.volumes)
    if nameless and open_ended and any(term.words == "how many" for term in terms):
        raise Unclear("it does not say what to count")
    often = any(term.value == "often" or term.kind == "commonest" for term in terms)
    if often and schema.volumes and schema.label and not schema.label.is_code:
        raise Unclear(f"it could count the rows or add up {schema.volumes[0].text}")


def _check_parts_of_headers(linked: list[Term], schema: Schema) -> None:
    """A word in the headers of several figures picks none of them, however easily one does without its other words."""
    said = set(stems(word for term in linked for word in term.words.split()))
    for field in (term.value for term in linked if is_measure(term) and term.via in ("", "said")):
        known = {field.stems[at] for covers in field.concepts.values() if field.head in covers for at in covers}
        heard = said.intersection(field.stems) or known
        unsaid = {(root,) for root in set(field.stems) - said - known - set(stems(STATISTICS))} - english("spare")
        for other in schema.columns if heard and unsaid else ():
            if other.is_measure and other is not field and heard <= set(other.stems):
                raise Unclear(f"it could be about {field.text} or {other.text}")


def _check_doer(linked: list[Term], schema: Schema) -> None:
    """`Paid By` answers "who paid", but not "who did we pay"."""
    words = [term.words for term in linked]
    if words[:2] in (["who", "did"], ["who", "do"], ["who", "does"]) and words[2:3] != ["the"]:
        for field in schema.columns:
            if field.is_agent:
                raise Unclear(f"{field.text} says who did it, not who it was done to")


def _check_adjectives(linked: list[Term]) -> None:
    """ "The longest trip" is not the most delayed one; and asked for in km, it is not the slowest."""
    fields = of_kind(linked, "field")
    named = {term.value for term in fields if term.via != "implied"}
    for term in fields:
        if term.via != "implied" or term.value in named or not term.words.startswith(("long", "short")):
            continue
        if term.value.is_about("delay") or any(field.is_about("distance") for field in named):
            raise Misfit
