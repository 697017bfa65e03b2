"""The expressions that every server computes exactly as DuckDB does. Whatever is not listed here stays in DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import duckdb

from analyst.tools.database.scans import Term, digits_of, kind_of
from analyst.tools.database.syntax import (
    Binder,
    Ctes,
    Node,
    arguments,
    bare_name,
    descendants,
    function,
    literal,
)
from analyst.tools.sql.engine import quote_text

NULL = Term("value", "NULL")
ZERO, ONE = (Term("value", "INTEGER", text=digit) for digit in "01")

_COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}
_EXACT = {"integer", "decimal"}
_NUMBERS = {"integer", "decimal", "double"}
_TIMES = {"date", "timestamp"}
_PARTS = ("year", "quarter", "month", "day", "hour")
_CLOCK = ("current_date", "current_timestamp")
_DOUBLE_DIGITS = 15
"""Up to this many digits, every engine turns a decimal into the same double."""
_MAX_SCALE = 30
"""MySQL rounds a product to this."""


class _Unsafe(Exception):
    """A server might give another result."""


class Scope:
    """Translates the expressions of one SELECT, as far as they read only the sources in `columns`."""

    def __init__(self, binder: Binder, select: Node, ctes: Ctes) -> None:
        self.binder, self.select, self.ctes = binder, select, ctes
        self.columns: dict[str, dict[str, Term | None]] = {}
        """By the source's alias, and then by name, both in lower case. None is a column that cannot be translated."""
        self.aliases: set[int] = set()
        """The ids of nodes that look like one of those columns, but mean an item of the select list."""

    def term(self, node: Node) -> Term | None:
        try:
            return self._term(node)
        except _Unsafe:
            return None

    def condition(self, node: Node) -> Term | None:
        try:
            return _truth(self._term(node))
        except _Unsafe:
            return None

    def equality(self, left: Term | None, right: Term | None) -> Term | None:
        try:
            return self._compare("=", left, right) if left and right else None
        except _Unsafe:
            return None

    def holder(self, node: Node) -> dict[str, Term | None] | None:
        """The columns of the source that a column reference reads."""
        if node["class"] != "COLUMN_REF" or id(node) in self.aliases:
            return None
        *table, name = map(str.lower, node["column_names"])
        return next((found for alias, found in self.columns.items() if name in found and table in ([], [alias])), None)

    def _term(self, node: Node) -> Term:
        if holder := self.holder(node):
            term = holder[node["column_names"][-1].lower()]
            # After USING, a bare name may mean the other side's column, of another type.
            _require(term and (self.select["from_table"]["type"] != "JOIN" or term.type == self._type(node)))
            assert term
            return term
        if all(map(self._is_constant, (node, *descendants(node)))):
            return self._value(self.binder.text(node))
        kind = node["type"]
        if kind in _COMPARISONS:
            return self._compare(_COMPARISONS[kind], self._term(node["left"]), self._term(node["right"]))
        parts = [self._term(child) for child in node.get("children", [])]
        match kind:
            case "CONJUNCTION_AND" | "CONJUNCTION_OR":
                op = kind.removeprefix("CONJUNCTION_").lower()
                return reduce(lambda left, right: _test(op, left, right), map(_truth, parts))
            case "OPERATOR_NOT":
                return _test("not", _truth(parts[0]))
            case "OPERATOR_IS_NULL":
                return _test("is_null", *parts)
            case "OPERATOR_IS_NOT_NULL":
                return _test("not", _test("is_null", *parts))
            case "COMPARE_IN":
                return self._compare("in", *parts)
            case "COMPARE_BETWEEN":
                value, low, high = self._aligned([self._term(node[part]) for part in ("input", "lower", "upper")])
                return _test("and", self._compare(">=", value, low), self._compare("<=", value, high))
            case "OPERATOR_COALESCE" if len(parts) > 1:
                return self._choice(node, [], parts)
            case "CASE_EXPR":
                checks = node["case_checks"]
                results = [*(check["then_expr"] for check in checks), node["else_expr"]]
                tests = [self._term(check["when_expr"]) for check in checks]
                return self._choice(node, tests, [self._term(result) for result in results])
            case "OPERATOR_CAST" if not node["try_cast"]:
                return self._cast(self._term(node["child"]), self._type(node))
            case "FUNCTION" if not node["schema"] and self.binder.is_per_row(node):
                return self._call(node)
        raise _Unsafe

    def _call(self, node: Node) -> Term:
        name, given = function(node), arguments(node)
        _require(not any(argument["name"] for argument in node["arguments"]))
        unit = (literal(given[0]) or "").lower() if given else ""
        args = [self._term(argument) for argument in given]
        kinds, last = {arg.kind for arg in args}, args[-1]
        constant = last.text if last.op == "value" and last.kind != "null" else None
        result = self._type(node)
        match name, len(args):
            case "+" | "-" | "*", 2 if kinds <= _NUMBERS and digits_of(result)[1] <= _MAX_SCALE:
                _require("double" in kinds or kind_of(result) in _EXACT)
                widened = [Term("whole", arg.type, (arg,)) for arg in args]  # the server's may have 16 bits
                return Term(name, result, tuple(widened if kinds == {"integer"} else self._aligned(args)))
            case "-" | "abs", 1 if kinds <= _NUMBERS:
                operand = Term("whole", last.type, (last,)) if last.kind == "integer" else last
                return Term("negate" if name == "-" else name, result, (operand,))
            case "/", 2 if kinds <= _NUMBERS and constant and float(constant) and result == "DOUBLE":
                return Term(name, result, tuple(map(self._double, args)))
            case "//" | "%", 2 if kinds == {"integer"} and constant and int(constant) > 0:
                return Term(name, result, tuple(args))
            case "round", 2 if args[0].kind == "decimal" and constant and constant.isdecimal() and int(constant) < 19:
                return Term(name, result, tuple(args))
            case "-", 2 if kinds == {"date"}:
                return Term("days", result, tuple(args))
            case "date_diff" | "datediff", 3 if unit == "day" and args[1].kind == last.kind == "date":
                return Term("days", result, (last, args[1]))
            case "if", 3:
                return self._choice(node, args[:1], args[1:])
            case "ifnull", 2:
                return self._choice(node, [], args)
            case "nullif", 2:
                return self._choice(node, [self._compare("=", *args)], [NULL, args[0]])
            case "~~" | "!~~", 2 if kinds == {"text"} and constant and not set(constant) & set("_\\"):
                return _test("like", *args) if name == "~~" else _test("not", _test("like", *args))
            case "strftime", 2 if args[0].kind in _TIMES and constant in ("%Y", "%Y-%m", "%Y-%m-%d"):
                return Term(constant, result, (args[0],))
            case "date_trunc", 2 if last.kind in _TIMES and unit in _PARTS[:4]:
                return Term("date" if unit == "day" else f"{unit}_start", result, (last,))
            case "date_part", 2 if last.kind in _TIMES and unit in _PARTS:
                return Term(unit, result, (last,))
            case _, 1 if last.kind in _TIMES and name in _PARTS:
                return Term(name, result, (last,))
        raise _Unsafe

    def _cast(self, term: Term, to: str) -> Term:
        if term.type == to:
            return term
        match term.kind, kind_of(to):
            case "timestamp", "date":
                return Term("date", to, (term,))
            case "boolean", "integer":
                return Term("if", to, (term, ONE, Term("if", to, (_test("not", term), ZERO, NULL))))
            case "integer" | "decimal", "decimal" if (scale := digits_of(to)[1]) <= _MAX_SCALE:
                return Term("round", to, (term, Term("value", "INTEGER", text=str(scale))))
            case "integer" | "decimal", "double":
                return self._double(term)
        raise _Unsafe

    def _choice(self, node: Node, tests: Sequence[Term], results: Sequence[Term]) -> Term:
        """The result of the first test that holds, or without tests the first result that is not NULL."""
        result = self._type(node)
        *firsts, last = self._aligned(results)
        _require((kind_of(result) == "double") == any(term.kind == "double" for term in (*firsts, last)))
        if not tests:
            return Term("coalesce", result, (*firsts, last))
        for test, first in reversed(list(zip(tests, firsts, strict=True))):
            last = Term("if", result, (_truth(test), first, last))
        return last

    def _compare(self, op: str, *terms: Term) -> Term:
        _require(all(term.kind != "null" for term in terms))
        aligned = self._aligned(terms)
        return _test(op, *(aligned if op in ("=", "<>", "in") else map(sortable, aligned)))

    def _aligned(self, terms: Sequence[Term]) -> list[Term]:
        """With the conversions that DuckDB would make to compare or combine them."""
        typed = {term.type for term in terms if term.kind not in ("text", "null")}
        if len(typed) == 1 and kind_of(to := typed.pop()) in _TIMES:
            terms = [self._converted(term, to) if term.kind == "text" else term for term in terms]
        if any(term.kind == "integer" for term in terms):
            terms = [self._converted(term, "INTEGER") if term.kind == "boolean" else term for term in terms]
        kinds = {term.kind for term in terms} - {"null"}
        if "double" in kinds and kinds <= _NUMBERS:
            return [self._double(term) for term in terms]
        _require(kinds and "other" not in kinds and (len(kinds) == 1 or kinds in (_EXACT, _TIMES)))
        return list(terms)

    def _double(self, term: Term) -> Term:
        if term.kind in ("double", "null"):
            return term
        if term.op == "value":
            return self._converted(term, "DOUBLE")
        _require(digits_of(term.type)[0] <= _DOUBLE_DIGITS)
        return Term("double", "DOUBLE", (term,))

    def _converted(self, term: Term, to: str) -> Term:
        _require(term.op == "value")
        return self._value(f"{quote_text(term.text)}::{term.type}::{to}")

    def _value(self, sql: str) -> Term:
        try:
            [(kind, text)] = self.binder.rows(f"SELECT typeof(v), v::VARCHAR FROM (SELECT {sql} AS v)")
        except duckdb.Error:
            raise _Unsafe from None
        if text is None:
            return NULL
        term = Term("value", kind, text=text.removesuffix("+00") if kind_of(kind) == "timestamp" else text)
        _require(term.is_plain_value)
        return term

    def _is_constant(self, node: Node) -> bool:
        if node["class"] == "COLUMN_REF":
            return bare_name(node) in _CLOCK and not self.holder(node)
        reads_rows = (
            node["class"] in ("SUBQUERY", "STAR", "POSITIONAL_REFERENCE") or node["type"] == "GROUPING_FUNCTION"
        )
        return not reads_rows and self.binder.is_per_row(node)

    def _type(self, node: Node) -> str:
        columns = self.binder.columns(self.binder.reading(self.select["from_table"], node), self.ctes)
        _require(columns)
        assert columns
        return next(iter(columns.values()))


def sortable(term: Term) -> Term:
    """DuckDB orders text by its bytes."""
    return Term("bytes", term.type, (term,)) if term.kind == "text" else term


def _test(op: str, *args: Term) -> Term:
    return Term(op, "BOOLEAN", args)


def _truth(term: Term) -> Term:
    _require(term.kind in ("boolean", "integer"))
    return term if term.kind == "boolean" else _test("<>", term, ZERO)


def _require(condition: object) -> None:
    if not condition:
        raise _Unsafe
