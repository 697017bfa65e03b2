"""What a query may say on the Spark cluster, where no sandbox stands behind it."""

import re
from collections.abc import Collection

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from analyst.tools.errors import ToolError
from analyst.tools.lake.syntax import cte_of

_LONGEST = 50_000
_GENERATORS = {"explode", "explode_outer", "posexplode", "posexplode_outer", "inline", "inline_outer", "range", "stack"}
# Matched in the whole text, strings included, so that it holds even where sqlglot and Spark would parse differently.
_FORBIDDEN_CALL = re.compile(
    r"\b((?:try_)?reflect|java_method|identifier|input_file_\w+|xpath\w*|(?:from|schema_of)_xml)[`\s]*\(", re.IGNORECASE
)
_NOT_READING = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.QueryTransform, exp.Hint, exp.Lock)


def check_query(sql: str, tables: Collection[str]) -> str:
    """The text to send: one read-only query over `tables`, without its comments. Anything else is a ToolError.

    >>> check_query("SELECT `a` FROM Tides /* all of it */;", ["tides"])
    'SELECT `a` FROM Tides'
    """
    if len(sql) > _LONGEST:
        raise _refusal(f"is longer than {_LONGEST:,} characters")
    try:
        sql = _without_comments(sql, sqlglot.tokenize(sql, read="spark"))
        _check_words(sql, sqlglot.tokenize(sql, read="spark"))
        query = sqlglot.parse_one(sql, read="spark")
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        cause = re.sub(r"\x1b\[\d+m", "", str(error))[:300]
        raise ToolError(f"The query is not valid Spark SQL: {cause}") from None
    if not isinstance(query, exp.Query) or query.find(*_NOT_READING):
        raise _refusal("does something other than read")
    if any(isinstance(dot.expression, exp.Func) for dot in query.find_all(exp.Dot)):
        raise _refusal("calls a function from a catalog")
    for source in query.find_all(exp.Table, exp.Lateral):
        _check_source(source, {name.lower() for name in tables})
    return sql


def _without_comments(sql: str, tokens: list[Token]) -> str:
    """The two parsers disagree on where some comments end, so Spark is never shown one."""
    tokens = [token for token in tokens if token.token_type != TokenType.HINT]
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    parts, end = [], 0
    for token in tokens:
        parts += [" " if token.start > end else "", sql[max(token.start, end) : token.end + 1]]  # 1.5D is 3 tokens
        end = token.end + 1
    return "".join(parts).strip()


def _check_words(sql: str, tokens: list[Token]) -> None:
    if call := _FORBIDDEN_CALL.search(sql):
        raise _refusal(f"calls {call[1]}")
    if "${" in sql:
        raise _refusal("holds ${…}, which Spark fills from the cluster's settings")
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.token_type == TokenType.SEMICOLON:
            raise _refusal("holds several statements")
        if token.token_type == TokenType.TABLE:
            raise _refusal("uses the word TABLE")
        if token.token_type == TokenType.USING and (not following or following.token_type != TokenType.L_PAREN):
            raise _refusal("runs a script")
        if token.token_type == TokenType.RAW_STRING and re.search(r"""\\$|['"]""", token.text):
            raise _refusal("has a raw string that holds a quote or ends in a backslash")


def _check_source(source: exp.Expr, tables: set[str]) -> None:
    inner = source.this
    if isinstance(source, exp.Table) and (source.args.get("db") or source.args.get("catalog")):
        raise _refusal(f"reads {source.sql('spark')}, a path or a catalog table")
    if isinstance(source, exp.Table) and isinstance(inner, exp.Identifier):
        if source.name.lower() not in tables and not cte_of(source):
            raise _refusal(f"reads {source.name}, but the tables are {', '.join(sorted(tables))}")
    elif not isinstance(inner, exp.Subquery):
        name = inner.sql("spark").partition("(")[0].lower() if inner else ""
        if name not in _GENERATORS:
            raise _refusal(f"uses {name} as a table")


def _refusal(reason: str) -> ToolError:
    return ToolError(f"The query {reason}. On Spark, a step is one SELECT over this run's own tables.")
