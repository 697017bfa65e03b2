"""Hold each SELECT of a query against the facts of the tables that it reads, and against the catalog as a whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

import sqlglot
from sqlglot import exp

from analyst.tools.catalog import Catalog
from analyst.tools.facts.case import Case, asks
from analyst.tools.facts.checks import CHECKS
from analyst.tools.facts.finding import facts_of
from analyst.tools.facts.names import says, spaced
from analyst.tools.facts.statements import sentence, shown
from analyst.tools.facts.tracing import Scope, Tracer
from analyst.tools.results import Doubt

_MAX_DOUBTS = 6
_QUESTION_CHARS = 5000


def doubts_of(sql: str, catalog: Catalog, steps: Mapping[str, str], question: str) -> list[Doubt]:
    tracer = Tracer(catalog, steps)
    tracer.trace(sql)
    asked = " ".join(re.findall(r"[^\W_]+", question[:_QUESTION_CHARS].lower().replace("%", " percent ")))
    known = set(_doubts(tracer.earlier, catalog, asked))
    found = [*_doubts(tracer.scopes, catalog, asked), *_other_formula(tracer, catalog, asked)]
    return [doubt for doubt in dict.fromkeys(found) if doubt not in known][:_MAX_DOUBTS]


def _doubts(scopes: list[Scope], catalog: Catalog, question: str) -> Iterator[Doubt]:
    for scope in scopes:
        read = {
            table for rows in scope.sources.values() for value in rows.columns.values() for table, _ in value.origins
        }
        for table in (table for table in catalog.tables if table.name in read | scope.rows.tables):
            for fact in facts_of(table):
                if found := CHECKS[fact.kind](Case(scope, table, fact, question)):
                    follows, cells = found
                    yield Doubt(f"{sentence(fact)}, so {follows}.", f"It holds {shown(cells)}." if cells else "")
        yield from _wrong_table(scope, read, catalog, question)
        yield from _stock_for_sales(scope, question)


def _wrong_table(scope: Scope, read: set[str], catalog: Catalog, question: str) -> Iterator[Doubt]:
    """The question names a table, and the query groups by a column elsewhere whose name only begins the same."""
    for table in catalog.tables if scope.keys else []:
        thing = spaced(table.name).rpartition(" ")[2]
        if table.name in read or len(thing) < 5 or not asks(question, f"(?:which|what|each|per|by) {thing}s?"):
            continue
        links = ((other.name, link) for other in catalog.tables for link in other.links if link.table == table.name)
        linked = {(name, column) for name, link in links for column in link.columns}
        for source, column in (key.plain for key in scope.keys if key.plain and key.plain not in linked):
            if spaced(column).startswith(thing[:4]) and thing not in spaced(column):
                yield Doubt(
                    f"The question asks about the table {table.name}, but the query groups by {source}.{column}."
                )


def _stock_for_sales(scope: Scope, question: str) -> Iterator[Doubt]:
    if asks(question, "revenues?|sales|turnover") and not asks(question, "stock|inventory|hand|potential"):
        for _, name in sorted({origin for product in scope.own(exp.Mul) for origin in scope.value(product).origins}):
            if says(name, "in stock|on hand|on order|inventory|^stock$"):
                yield Doubt(f"{name} counts goods that are not sold yet, so it does not give sales or revenue.")


def _other_formula(tracer: Tracer, catalog: Catalog, question: str) -> Iterator[Doubt]:
    """The question names an agreed metric, and the query adds up some of its columns but never reads the others."""
    for metric in catalog.metrics:
        table = catalog.table(metric.table)
        if not table or not asks(question, " ".join(f"{word}s?" for word in spaced(metric.name).split())):
            continue
        try:
            formula = sqlglot.parse_one(metric.sql, dialect="duckdb")
        except sqlglot.errors.SqlglotError:
            continue
        names = {column.name.lower() for column in formula.find_all(exp.Column)}
        needed = {(table.name, column.name) for column in table.columns if column.name.lower() in names}
        added = {
            o for scope in tracer.scopes for call in scope.own(exp.Sum, exp.Avg) for o in scope.value(call).origins
        }
        read = {origin for scope in tracer.scopes + tracer.earlier for origin in scope.mentioned(scope.select)}
        if added & needed and (missing := sorted(column for _, column in needed - read)):
            yield Doubt(
                f"The agreed metric {metric.name} also depends on {', '.join(missing)}, which the query leaves out."
            )
