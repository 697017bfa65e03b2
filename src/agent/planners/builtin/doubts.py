"""A last look at a parsed question: small words that were set aside, and rows that would mislead."""

from itertools import pairwise

from analyst.agent.planners.builtin.query import Misfit, Query, Unclear
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Term, of_kind, without

_ROUGHLY = ("about", "roughly", "approximately")
_NOW = frozenset({"still", "currently", "now", "right now", "at the moment"})


def check_reading(linked: list[Term], terms: list[Term], query: Query, schema: Schema) -> None:
    """`linked` has every word, and `terms` those that the query was made of."""
    _check_small_words(linked, terms, query, schema)
    _check_opponent(linked)
    _check_doer(linked, schema)
    _check_adjectives(linked)
    _check_share(terms, query, schema)
    if schema.summary:
        field, value = schema.summary
        if not any(term.value.field is field and term.value.options for term in of_kind(terms, "condition")):
            raise Unclear(f'the row where {field.text} is "{value}" may sum up the others')


def _check_small_words(linked: list[Term], terms: list[Term], query: Query, schema: Schema) -> None:
    idle = {term.words for term in of_kind(linked, "glue")}
    figure = (query.order or query.shown[-1]).sql
    counted, whole = figure.startswith("count("), not (query.where or query.groups)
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
    products = any(term.plural and term.value.is_about("product") for term in of_kind(terms, "field"))
    if (
        idle & {"sold", "did", "bought"}
        and products
        and counted
        and not of_kind(terms, "distinct")
        and any(field.is_about("quantity") for field in schema.columns)
    ):
        raise Unclear('it could count kinds of product or units; say "different products" or "units"')


def _check_verbs(linked: list[Term], terms: list[Term], schema: Schema, *, whole: bool) -> None:
    """Where rows are counted, a verb that was dropped may have said which rows, or what to add up instead."""
    verbs = [term for term in of_kind(linked, "glue", "use") if term.value in ("verb", "use")]
    if not verbs:
        return
    nameless, active = not of_kind(terms, "field", "rows"), any(verb.via == "active" for verb in verbs)
    if whole and (nameless or (active and not _speaks_of_all(linked, terms))):
        raise Misfit  # "How many have paid?" is not "how many?".
    said = [term for term in without(linked, "pause") if term.kind != "glue" or term.value not in ("be", "have")]
    if said[-1] in verbs and of_kind(said[-2:], "rows") and (active or of_kind(terms, "share")):
        raise Unclear(f'it does not say which rows count as "{said[-1].words}"')
    if any(verb.via == "header" for verb in verbs):
        raise Misfit  # Beside a column of downloads, "downloaded" is no idle word.
    open_ended = any(term.words in ("did", "does") for term in linked) or (active and schema.volumes)
    if nameless and open_ended and any(term.words == "how many" for term in terms):
        raise Unclear("it does not say what to count")
    often = any(term.value == "often" or term.kind == "commonest" for term in terms)
    if often and schema.volumes and schema.label and not schema.label.is_code:
        raise Unclear(f"it could count the rows or add up {schema.volumes[0].text}")


def _speaks_of_all(linked: list[Term], terms: list[Term]) -> bool:
    """In "how many different authors have I read", the table is a list of what I read."""
    return bool(of_kind(terms, "distinct")) and any(term.words in ("i", "we") for term in linked)


def _check_share(terms: list[Term], query: Query, schema: Schema) -> None:
    if of_kind(terms, "share") and "sum(" in query.shown[-1].sql:
        for field in schema.columns:
            if field.words == ("percent",):
                raise Unclear(f"it could be worked out, or read from the column {field.text}")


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


def _check_opponent(linked: list[Term]) -> None:
    """A list of fixtures holds one side's results. "Games that Leeds won" are not its wins against Leeds."""
    for (before, subject), (_, verb) in pairwise(pairwise([Term("start"), *linked])):
        field = (
            subject.value.field if subject.kind == "condition" else subject.value if subject.kind == "field" else None
        )
        acts = before.words in ("did", "does") or verb.kind == "condition" or verb.via in ("said", "active", "header")
        if field and field.is_about("opponent") and acts and before.kind != "versus" and before.words != "to":
            raise Misfit
