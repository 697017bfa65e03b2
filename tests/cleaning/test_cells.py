"""Numbers, ids, dates and null words, from the cells as typed to the stored values."""

import csv
import io
from datetime import date, datetime
from decimal import Decimal as D

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.reading import column, notes, query, read_table

seeded = settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))


def table_of(folder, cells, name="x"):
    text = io.StringIO()
    csv.writer(text).writerows([["item", name], *([f"r{at}", cell] for at, cell in enumerate(cells))])
    return read_table(folder, text.getvalue())


@pytest.mark.parametrize(
    ("cells", "type_", "unit", "values"),
    [
        (["$1,200", "$300", "($50)", "−20"], "BIGINT", "$", [1200, 300, -50, -20]),
        (["87%", "73%"], "BIGINT", "%", [87, 73]),
        (["53,2", "1.207,04"], "DECIMAL(18,2)", None, [D("53.2"), D("1207.04")]),
        (["1 234,5 €", "-7 €"], "DECIMAL(18,1)", "€", [D("1234.5"), -7]),
        (["1'234.50", "12.00-"], "DECIMAL(18,2)", None, [D("1234.5"), -12]),
        (["₹1,23,456", "₹12"], "BIGINT", "₹", [123456, 12]),
        (["1.2 million", "350 thousand", "7"], "BIGINT", None, [1200000, 350000, 7]),
        (["$1.25bn", "$30m", "$5K"], "BIGINT", "$", [1250000000, 30000000, 5000]),
        (["1.5M", "320K"], "BIGINT", None, [1500000, 320000]),
        (["5 kg", "7.5 kg"], "DECIMAL(18,1)", "kg", [5, D("7.5")]),
        (["12 km2", "3 km2"], "BIGINT", "km2", [12, 3]),
        (["4[1]", "1,238 †", "9*"], "BIGINT", None, [4, 1238, 9]),
        (["10", "N/A", "-", "", "#DIV/0!", "20"], "BIGINT", None, [10, None, None, None, None, 20]),
        ([".5", "-.25", "+1"], "DECIMAL(18,2)", None, [D(".5"), D("-.25"), 1]),
        (["0.123456", "1e-3", "2"], "DOUBLE", None, [0.123456, 0.001, 2]),
        (["１２．５", " 3\u00a0"], "DECIMAL(18,1)", None, [D("12.5"), 3]),
        (["9007199254740993", "1"], "BIGINT", None, [9007199254740993, 1]),
        (["1.0E5", "2E3"], "DOUBLE", None, [100000, 2000]),
        (["4 [1]", "4 [2]", "5[n]"], "BIGINT", None, [4, 4, 5]),
        (["2020-01-02", "0000-00-00"], "DATE", None, [date(2020, 1, 2), None]),
        (["TRUE", "false", "NA"], "BOOLEAN", None, [True, False, None]),
    ],
)
def test_values(tmp_path, cells, type_, unit, values):
    table = table_of(tmp_path, cells)
    assert (table.columns[1].type, table.columns[1].unit, column(table, "x")) == (type_, unit, values)
    assert query(table, "SELECT x FROM t", raw=True) == [(cell or None,) for cell in cells]


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "US", "FR"],
        ["41_10_1", "33_10"],
        ["00123", "456"],
        ["12345678901234567890", "1"],
        ["+14155550100", "+442071838750"],
        ["$5", "€6", "$7"],
        ["5 kg", "6 lb"],
        ["12B", "3K"],
        ["1.2.10", "1.3.11"],
        ["yes", "no"],
        ["1", "2", "three", "four", "5"],
        ["0x10", "0x11"],
        ["x[0]", "x[1]"],
        ["2024-01", "2024-02"],
        ["=SUM(A1)", "@x", "<b>x</b>"],
        ["-", "n/a"],
        ["1E5", "123", "456"],
        ["12-3", "2-1"],
        ["5ms", "6m"],
        ["Hat [m]", "Coat [s]"],
        ["Gate [1]", "Gate [2]", "Yard"],
        ["A*", "A", "B"],
    ],
)
def test_text_stays_as_it_is(tmp_path, cells):
    assert column(table_of(tmp_path, cells), "x") == cells


def test_a_name_can_make_digits_a_label(tmp_path):
    assert column(table_of(tmp_path, ["1.10", "1.1"], "version"), "version") == ["1.10", "1.1"]
    assert column(table_of(tmp_path, ["1.9", "1.10"], "section"), "section") == ["1.9", "1.10"]
    ids = [*map(str, range(1, 40)), "A7"]
    assert column(table_of(tmp_path, ids, "order_id"), "order_id") == ids


@pytest.mark.parametrize("name", ["Tip", "Bid", "PAID", "UNPAID", "Total Tip"])
def test_a_name_that_only_ends_like_an_id_has_numbers(tmp_path, name):
    assert column(table_of(tmp_path, ["1.5", "2.25"], name), name) == [D("1.5"), D("2.25")]


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["1.250 €", "985 €"], [1250, 985]), (["12.400", "980"], [12400, 980]), (["1.659 €"] * 2, [D("1.659")] * 2)],
)
def test_a_point_that_may_group_digits_is_reported(tmp_path, cells, values):
    table = table_of(tmp_path, cells)
    assert column(table, "x") == values and "decimals or thousands" in notes(table, "assumption")


@pytest.mark.parametrize(("cells", "said"), [(["5m", "1.5m"], "millions"), (["5%", "6%", "0.2"], "without a % sign")])
def test_a_guess_about_a_unit_is_reported(tmp_path, cells, said):
    assert said in notes(table_of(tmp_path, cells), "assumption")


def test_a_no_break_space_makes_no_second_group(tmp_path):
    assert column(table_of(tmp_path, ["San Remo", "San\u00a0Remo"]), "x") == ["San Remo"] * 2


def test_footnote_marks_leave_text(tmp_path):
    table = table_of(tmp_path, ["Avatar[1] †", "Up", "†"])
    assert column(table, "x") == ["Avatar", "Up", "†"]
    assert "footnote" in notes(table)


def test_a_few_misfits_become_null_with_a_warning(tmp_path):
    table = table_of(tmp_path, [*map(str, range(30)), "see memo"])
    assert column(table, "x") == [*range(30), None]
    [note] = table.notes
    assert (note.level, note.column, note.shows_cells) == ("warning", "x", True)
    assert "1 cell" in note.text and "see memo" in note.text


def test_a_mark_before_three_digits_follows_the_table(tmp_path):
    table = read_table(tmp_path, "a;b\n1.200;0,5\n3.400;1,25\n")
    assert column(table, "a") == [1200, 3400]
    assert "thousands" in notes(table, "assumption")
    assert column(read_table(tmp_path, "a,b\n1.200,x\n3.400,y\n"), "a") == [D("1.2"), D("3.4")]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["01/02/2020", "20/02/2020"], [date(2020, 2, 1), date(2020, 2, 20)]),
        (["1/2/2020", "2/20/2020"], [date(2020, 1, 2), date(2020, 2, 20)]),
        (["01.02.2020", "2020-03-04"], [date(2020, 2, 1), date(2020, 3, 4)]),
        (["Sept. 3rd, 2021", "Monday, 4 October 2021"], [date(2021, 9, 3), date(2021, 10, 4)]),
        (["3. März 2021", "4 de mayo de 2021", "2021年6月5日"], [date(2021, 3, 3), date(2021, 5, 4), date(2021, 6, 5)]),
        (["2020-01-02 00:00:00", "2020-01-03 00:00:00"], [date(2020, 1, 2), date(2020, 1, 3)]),
        (["2020-01-02", "2020-01-03T04:05:06.5Z"], [datetime(2020, 1, 2), datetime(2020, 1, 3, 4, 5, 6, 500000)]),
        (["1/13/2020 12:30 AM", "1/13/2020 1:05 pm"], [datetime(2020, 1, 13, 0, 30), datetime(2020, 1, 13, 13, 5)]),
        (["20200102", "20200103"], [date(2020, 1, 2), date(2020, 1, 3)]),
    ],
)
def test_dates(tmp_path, cells, values):
    table = table_of(tmp_path, cells, "date")
    assert column(table, "date") == values
    assert not notes(table, "assumption")


@pytest.mark.parametrize(
    ("cells", "first", "said"),
    [
        (["01/02/2020", "03/04/2020"], date(2020, 1, 2), "read month first"),
        (["05-Jan-24", "06-Feb-99"], date(2024, 1, 5), "two-digit years"),
        (["45296", "45300"], date(2024, 1, 5), "spreadsheet"),
    ],
)
def test_a_guess_about_dates_is_reported(tmp_path, cells, first, said):
    table = table_of(tmp_path, cells, "date")
    assert column(table, "date")[0] == first
    assert said in notes(table, "assumption")


def test_an_impossible_date_is_not_bent(tmp_path):
    table = table_of(tmp_path, [f"2023-02-{day:02}" for day in range(1, 31) if day != 29])
    assert column(table, "x")[-2:] == [date(2023, 2, 28), None]
    assert "2023-02-30" in notes(table, "warning")


@seeded
@given(
    cents=st.lists(st.integers(-(10**13), 10**13), min_size=1, max_size=8),
    marks=st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("'", ".")]),
    dress=st.sampled_from(["{}", "${}", "{} €", "USD {}", "{}%", "{} kg"]),
    negative=st.sampled_from(["-{}", "−{}", "({})"]),
)
def test_any_spelling_of_an_amount_reads_back(tmp_path, cents, marks, dress, negative):
    values = [D(cent).scaleb(-2) for cent in cents]
    digits = [f"{abs(value):,.2f}".translate({44: marks[0], 46: marks[1]}) for value in values]
    cells = [(negative if v < 0 else "{}").format(dress.format(text)) for v, text in zip(values, digits, strict=True)]
    assert column(table_of(tmp_path, cells), "x") == values


@seeded
@given(
    days=st.lists(st.dates(date(1900, 1, 1), date(2099, 12, 31)), max_size=6),
    spelling=st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%a %d %b %Y"]
    ),
)
def test_any_spelling_of_a_date_reads_back(tmp_path, days, spelling):
    days = [*days, date(2001, 2, 25)]
    assert column(table_of(tmp_path, [day.strftime(spelling) for day in days]), "x") == days


@seeded
@given(cells=st.lists(st.text("0123456789.,-$%() e/:k", min_size=1, max_size=9), min_size=2, max_size=6))
def test_no_cell_is_lost_without_a_note(tmp_path, cells):
    table = table_of(tmp_path, cells)
    assert query(table, "SELECT count(*) FROM t", raw=True)[0][0] >= len(cells) - 1
    lost = table.columns[1].nulls > sum(not cell.strip() for cell in cells) or table.rows != len(cells)
    assert table.notes or not lost
