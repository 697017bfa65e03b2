"""Awkward results, rendered and read back."""

import datetime as dt
import io
import json
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from analyst.agent.file_rules import FileRule, file_format
from analyst.agent.validator.files import file_faults
from analyst.agent.validator.values import Setting, make_file
from analyst.tools.errors import ToolError
from analyst.tools.results import Frame, Result


def table(columns, *rows):
    return Result("table", frame=Frame(Path("unread"), list(columns), len(rows), [list(row) for row in rows]))


def written(ending, result, **terms):
    return make_file(FileRule(format=file_format(f"a.{ending}"), **terms), result, Setting())[0]


def faults(ending, result, **terms):
    return file_faults(FileRule(format=ending, **terms), written(ending, result, **terms))


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "json", "jsonl", "txt"])
@pytest.mark.parametrize("result", [table("ab"), Result("value", value=[])], ids=["table", "list"])
def test_no_rows_is_a_right_file(ending, result):
    assert faults(ending, result, columns=["a", "b"], sort=[("a", "asc")], entry_keys=["a"]) == ([], [])


def test_columns_of_one_name_keep_their_own_values():
    twice = table("aab", (1, 2, 3))
    assert written("csv", twice, decimals={"b": 1}) == b"a,a,b\n1,2,3.0\n"
    with pytest.raises(ToolError, match="Two columns are named a"):
        written("json", twice)


ODD = [float("nan"), float("-inf"), Decimal("sNaN"), 10**5000, sys.float_info.max, "1e999", Decimal("1e400")]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json", "md"])
def test_odd_numbers_are_written(ending):
    assert faults(ending, table("ab", *((cell, 1) for cell in ODD)), decimals={"a": 2}) == ([], [])


def test_json_has_no_nan_or_infinity():
    assert json.loads(written("json", Result("value", value=ODD[:5]))) == [None] * 4 + [sys.float_info.max]


def test_a_workbook_keeps_as_text_what_it_would_change():
    data = written("xlsx", table("ab", (Decimal("12345678901234567.89"), dt.date(1850, 1, 2))))
    assert [cell.value for cell in openpyxl.load_workbook(io.BytesIO(data)).active[2]] == [
        "12345678901234567.89",
        "1850-01-02",
    ]


def test_other_endings_take_only_text():
    assert written("yaml", Result("value", value="a: 1")) == b"a: 1\n"
    assert written("txt", table("a", ["x"], ["y"])) == b"x\ny\n"
    with pytest.raises(ToolError, match="as one string"):
        written("html", table("ab", (1, 2)))


@pytest.mark.parametrize(
    ("cells", "in_order"),
    [
        (["A2", "A10"], True),
        (["Jan", "Feb"], True),
        (["$900", "$1,200"], True),
        (["31/01/2025", "01/02/2025"], True),
        (["b", "a"], False),
        (["10", "9"], False),
        (["2025-02-01", "2025-01-31"], False),
    ],
)
def test_sort_orders(cells, in_order):
    _, doubts = faults("csv", table("ab", *((cell, 1) for cell in cells)), sort=[("a", "asc")])
    assert (not doubts) == in_order


def test_allowed_values_are_those_of_one_depth():
    rule = {"allowed": {"state": ["open", "1"]}}
    assert faults("json", Result("value", value={"state": "done", "rows": [{"state": "open"}]}), **rule) == ([], [])
    assert faults("csv", table(["state", "n"], (Decimal("1.0"), 1)), **rule) == ([], [])
    assert "'shut'" in faults("json", Result("value", value={"rows": [{"state": "shut"}]}), **rule)[0][0]
