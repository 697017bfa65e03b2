import duckdb

from analyst.tools.profile import measures

MIXED = """SELECT * FROM (VALUES
    (10, -2.5, 1e30, DATE '2024-10-01', 'é', true, [1]), (9, 11.0, '-inf'::DOUBLE, DATE '0999-01-01', 'b', NULL, [2]),
    (9, 11.0, '-inf'::DOUBLE, DATE '0999-01-01', 'b', NULL, [2]), (NULL, 3.0, 'nan'::DOUBLE, NULL, 'Z', false, NULL))"""


def test_a_short_table_is_measured_as_a_long_one_is(tmp_path, monkeypatch):
    con, path = duckdb.connect(), tmp_path / "t.parquet"
    con.sql(MIXED).write_parquet(str(path))
    short = measures.measure(con, "t", path, "")
    monkeypatch.setattr(measures, "SHORT_ROWS", 0)
    assert short == measures.measure(con, "t", path, "")
    assert (short.columns[0].min, short.columns[0].max, short.repeated_rows) == ("9", "10", 1)
