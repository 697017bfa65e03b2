import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analyst.tools.errors import ToolError
from analyst.tools.lake import scan, survey
from analyst.tools.lake.needs import need_of
from tests.support.lake import FolderLake, write

DAY = dt.date(2020, 1, 31)


def lake_of(root, *files):
    for index, columns in enumerate(files):
        write(root / f"data/n={index}/part.parquet", **columns)
    return FolderLake(root, "s3://data")


@pytest.fixture
def first_and_last_sampled(monkeypatch):
    monkeypatch.setattr(survey, "_FOOTERS", 2)


def test_profile(freight):
    table = FolderLake(freight.root, freight.location, "What of depot=33_10?").dataset.table
    columns = {column.name: column for column in table.columns}
    notes = {note.column: note.text for note in table.notes}
    assert (table.path, table.origin) == (None, "lake")
    assert table.partitions == ["year", "depot", "dock"]
    assert table.rows_estimated and table.rows == pytest.approx(6000, rel=0.05)
    assert (columns["year"].type, columns["year"].min, columns["year"].max) == ("BIGINT", "2018", "2022")
    assert {value for value, _ in columns["depot"].values} == {"33_10", "7_2", "3310"}
    assert (columns["depot"].type, columns["depot"].matches) == ("VARCHAR", ["33_10"])
    assert (columns["weight"].type, columns["delivered_on"].type) == ("DOUBLE", "DATE")
    assert columns["outcome"].values[0][0] == "DELIVERED" and columns["outcome"].values_cut
    assert "'%d-%m-%Y'" in notes["booked_on"] and "Costly" in notes["label_html"]
    assert all(row[list(columns).index("label_html")] is None and len(row) == len(columns) for row in table.sample)


def test_dates_that_fit_two_formats_are_an_assumption(tmp_path):
    note = lake_of(tmp_path, {"day": ["01/02/2020", "03/04/2020"]}).dataset.table.notes[-1]
    assert note.level == "assumption" and "%d/%m/%Y" in note.text and "%m/%d/%Y" in note.text


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([1], pa.int8()), [2**40], [1, 2**40]),
        ([1], [2.5], [1.0, 2.5]),
        ([2**53 + 1], [2.5], [str(2**53 + 1), "2.5"]),
        ([1], [Decimal("2.50")], [1, Decimal("2.50")]),
        ([1], ["x"], ["1", "x"]),
        ([DAY], ["soon"], ["2020-01-31", "soon"]),
        ([DAY], [dt.datetime(2020, 2, 1, 12)], [dt.datetime(2020, 1, 31), dt.datetime(2020, 2, 1, 12)]),
        ([None], [DAY], [None, DAY]),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.large_string()), ["a", "b"]),
        ([[1]], [[2.5]], [[1.0], [2.5]]),
        ([{"a": 1}], [{"a": 2, "b": "x"}], [{"a": 1, "b": None}, {"a": 2, "b": "x"}]),
    ],
)
def test_types_that_differ_are_unified(tmp_path, first, second, expected):
    assert [
        value for (value,) in lake_of(tmp_path, {"v": first}, {"V": second}).query("SELECT v FROM lake1")
    ] == expected


@pytest.mark.usefixtures("first_and_last_sampled")
@pytest.mark.parametrize(
    ("usual", "stray", "expected", "warned"),
    [(1, "7", [1, 7, 1], False), (1, "007", ["1", "007", "1"], True), (DAY, "2020-01-31", [DAY] * 3, False)],
)
def test_stray_text_keeps_the_profiled_type_only_if_nothing_is_lost(tmp_path, usual, stray, expected, warned):
    lake = lake_of(tmp_path, {"v": [usual]}, {"v": [stray]}, {"v": [usual]})
    assert [value for (value,) in lake.query("SELECT v FROM lake1")] == expected
    assert bool(lake.warnings) == warned


@pytest.mark.usefixtures("first_and_last_sampled")
def test_a_column_that_the_sampled_files_lack(tmp_path):
    lake = lake_of(tmp_path, {"a": [1]}, {"a": [2], "rare.one": ["x"]}, {"a": [3]})
    assert [column.name for column in lake.dataset.table.columns] == ["a", "n"]
    assert lake.query('SELECT "rare.one" FROM lake1') == [(None,), ("x",), (None,)]
    assert lake.query("FROM lake1")[1] == (2, "x", 1)


def test_a_column_that_cannot_be_unified_fails_only_its_own_queries(tmp_path):
    lake = lake_of(tmp_path, {"a": [1], "v": [[1]]}, {"a": [2], "v": [3]})
    assert lake.query("SELECT sum(a) FROM lake1") == [(3,)]
    with pytest.raises(ToolError, match="cannot be combined"):
        lake.query("SELECT v FROM lake1")


def test_a_costly_column_is_found_behind_nested_ones(tmp_path):
    tags = pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64()))
    lake = lake_of(tmp_path, {"place": [{"x": 1, "y": [2]}], "tags": tags, "essay": ["word " * 5000], "v": [1]})
    assert [note.column for note in lake.dataset.table.notes if "Costly" in note.text] == ["essay"]
    assert lake.query("SELECT place.y[1] + tags['k'] FROM lake1") == [(3,)]


def test_partition_values(tmp_path):
    write(tmp_path / "data/day=2020-01-31/City=Le%20Havre/a.parquet", v=[1], city=["overridden"])
    write(tmp_path / "data/day=2020-02-01/City=__HIVE_DEFAULT_PARTITION__/a.parquet", v=[2])
    write(tmp_path / "data/day=2020-02-02/a.parquet", v=[3], city=["Brest"])
    lake = FolderLake(tmp_path, "s3://data/")
    assert lake.query("SELECT city FROM lake1") == [("Le Havre",), (None,), ("Brest",)]
    assert lake.query("SELECT v FROM lake1 WHERE city = 'Brest'") == [(3,)]
    early = "SELECT day FROM lake1 WHERE day < DATE '2020-02-01'"
    assert lake.query(early) == [(DAY,)] and need_of(early, lake.dataset).files == {0}


def test_a_broken_file_is_an_error_for_the_queries_that_need_it(tmp_path):
    (tmp_path / "data/n=1").mkdir(parents=True)
    (tmp_path / "data/n=1/part.parquet").write_bytes(b"cut short")
    lake = lake_of(tmp_path, {"v": [1]})
    assert lake.dataset.table.notes[1].level == "warning"
    assert lake.query("SELECT v FROM lake1 WHERE n = 0") == [(1,)]
    with pytest.raises(ToolError, match=r"n=1/part\.parquet cannot be read"):
        lake.query("SELECT count(*) FROM lake1")


def test_a_scan_past_the_limit_is_refused_and_names_the_column(freight):
    with pytest.raises(ToolError, match="the column label_html"):
        FolderLake(freight.root, freight.location).query("SELECT max(label_html) FROM lake1", max_bytes=100_000)


def test_rows_keep_their_order_across_row_groups_and_empty_files(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "_BATCH_ROWS", 64)
    monkeypatch.setattr(scan, "_WINDOW_BYTES", 5000)
    monkeypatch.setattr(survey, "_SMALL_GROUP_BYTES", 1)
    write(tmp_path / "data/a.parquet", v=pa.array([], pa.int64()))
    pq.write_table(pa.table({"v": range(1000)}), tmp_path / "data/b.parquet", row_group_size=50)
    pq.write_table(pa.table({"v": range(1000, 2000)}), tmp_path / "data/c.parquet")
    lake = FolderLake(tmp_path, "s3://data/*.parquet")
    assert (lake.dataset.table.rows, lake.dataset.table.rows_estimated) == (2000, False)
    assert lake.query("SELECT v FROM lake1") == [(value,) for value in range(2000)]
    assert lake.query("SELECT count(*) FROM lake1") == [(2000,)]
