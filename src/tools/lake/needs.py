"""Which columns and files a query needs. Whatever is not understood means reading more, never less."""

import re

import sqlglot
from sqlglot import exp

from analyst.tools.lake.dataset import Dataset, Need
from analyst.tools.lake.pruning import files_for
from analyst.tools.lake.syntax import cte_of, reader_of, stars_of, uses_of

_LONGEST_PARSED = 50_000


def need_of(sql: str, dataset: Dataset, dialect: str = "duckdb") -> Need | None:
    """None if the query does not read the data set."""
    name = dataset.table.name
    if not re.search(rf"\b{re.escape(name)}\b", sql, re.IGNORECASE):
        return None
    everything = Need(frozenset(range(len(dataset.files))), every_column=True)
    if len(sql) > _LONGEST_PARSED:
        return everything
    try:
        (query,) = (item for item in sqlglot.parse(sql, read=dialect) if item and not isinstance(item, exp.Semicolon))
        if not isinstance(query, exp.Query) or _hides_tables(query):
            return everything
        tables = [table for table in query.find_all(exp.Table) if table.name.lower() == name and not cte_of(table)]
        if not tables:
            return None
        files = frozenset().union(*(files_for(table, dataset) for table in tables))
        named, excluded = _names(query)
        if not (query.find(exp.Columns, exp.PositionalColumn) or any(_shows_all(table, named) for table in tables)):
            return Need(files, named, blank=excluded - named)
        return Need(files, named, every_column=True, blank=excluded - named if _one_way_out(query) else frozenset())
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError):
        return everything


def _hides_tables(query: exp.Expr) -> bool:
    return any(call.name.lower() in ("query", "query_table") for call in query.find_all(exp.Anonymous))


def _names(query: exp.Expr) -> tuple[frozenset[str], frozenset[str]]:
    """Every word that may be a column, and those that stand in an EXCLUDE list.

    Going by words, not by the profile, also finds the columns that the sampled files lack.
    """
    named, excluded = set(), set()
    for word in query.find_all(exp.Identifier, exp.Var):
        holder = word.parent
        assert holder is not None
        if holder.arg_key == "except_" and isinstance(holder.parent, exp.Star):
            excluded.add(word.name.lower())
        elif _may_be_column(word, holder):
            named.add(word.name.lower())
    return frozenset(named), frozenset(excluded)


def _may_be_column(word: exp.Expr, holder: exp.Expr) -> bool:
    if isinstance(holder, exp.Alias) and word.arg_key == "alias":
        return isinstance(holder.parent, exp.Star)  # REPLACE (… AS column)
    if isinstance(holder, exp.Table):
        return bool(holder.db)  # FROM t, t.list_column
    if word.arg_key == "table":  # the first part of a.b is a table, or else a struct column
        sources = word.root().find_all(exp.Table, exp.Subquery)
        return all(source.alias_or_name.lower() != word.name.lower() for source in sources)
    return not isinstance(holder, exp.TableAlias)


def _shows_all(source: exp.Expr, named: frozenset[str]) -> bool:
    """Whether columns of `source` that the query never names can affect its result."""
    select = reader_of(source)
    if select is None or source.alias_or_name.lower() in named:  # a table's name as a value is its whole row
        return True
    if any(join.method == "NATURAL" for join in select.args.get("joins", [])):
        return True
    if any(map(_is_odd_star, select.find_all(exp.Star))):
        return True
    if not stars_of(select, source) or isinstance(select.parent, exp.Exists):
        return False
    order, distinct = select.args.get("order"), select.args.get("distinct")
    by_position = order and any(not item.find(exp.Column) or item.name.upper() == "ALL" for item in order.expressions)
    uses = uses_of(select)
    if uses is None or by_position or select.args.get("group") or (distinct and not _on_columns(distinct)):
        return True
    made_here = {item.alias.lower() for item in select.expressions}  # a column hides a table of the same name
    return any(_shows_all(use, named - made_here) for use in uses)


def _on_columns(distinct: exp.Expr) -> bool:
    keys = distinct.args.get("on")
    return bool(keys and not keys.find(exp.Literal))


def _is_odd_star(star: exp.Star) -> bool:
    """Any but `count(*)` and a plain one in a select list."""
    item = star.parent if isinstance(star.parent, exp.Column) else star
    return not (isinstance(item.parent, exp.Select) or isinstance(star.parent, exp.Count))


def _one_way_out(query: exp.Expr) -> bool:
    """Whether a column that a `*` excludes cannot reach the result by some other way."""
    stars = [star for star in query.find_all(exp.Star) if not isinstance(star.parent, exp.Count)]
    tables = list(query.find_all(exp.Table))
    if len(stars) != 1 or len(tables) != 1 or query.find(exp.Columns, exp.PositionalColumn):
        return False
    whole_row = any(column.name.lower() == tables[0].alias_or_name.lower() for column in query.find_all(exp.Column))
    return not whole_row and reader_of(tables[0]) is stars[0].find_ancestor(exp.Select)
