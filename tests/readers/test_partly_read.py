"""Files with broken, hidden or far-flung parts, and the limits of the machine."""

import errno

import openpyxl
import pytest
from reportlab.platypus import SimpleDocTemplate, Table

from analyst.tools.readers import load, pdf_tables
from tests.support.reading import column, notes, query, read, read_table, workbook, write


def test_a_broken_json_line_is_set_aside_where_programs_can_read_it(tmp_path):
    catalog = read(tmp_path, "log.jsonl", '{"n": 4}\n\n{"n": oops\n{"n": 6}\n')
    assert column(catalog.table("log"), "n") == [4, 6] and "line 3" in notes(catalog.table("log"), "warning")
    assert query(catalog.table("log_broken_lines")) == [(3, '{"n": oops')]


@pytest.mark.parametrize("hiding", ["hidden", "style='display: none'", "class=d-none"])
def test_a_row_that_a_page_hides_is_left_out(tmp_path, hiding):
    table = read_table(tmp_path, f"<table><tr><th>k<th>n<tr><td>a<td>1<tr {hiding}><td>b<td>9</table>", "a.html")
    assert query(table) == [("a", 1)] and "hides" in notes(table, "assumption")


def test_a_sheet_s_hidden_rows_stay_and_a_stray_cell_costs_nothing(tmp_path):
    def save(path):
        workbook(Stock=[["k", "n"], ["a", 1], ["b", 2]])(path)
        book = openpyxl.load_workbook(path)
        book["Stock"].row_dimensions[3].hidden = True
        book["Stock"]["AZ1048576"] = "oops"  # Its 54 million cells would be over the limit.
        book.save(path)

    table = read_table(tmp_path, save, "a.xlsx")
    assert column(table, "n") == [1, 2] and "1 row that the sheet hides" in notes(table, "warning")
    assert "oops" in query(table, raw=True)[-1]


def open_ended_pdf(path):
    style = [("LINEBELOW", (0, 0), (-1, -1), 1, "black"), ("LINEABOVE", (0, 0), (-1, 0), 1, "black")]
    style += [(side, (0, 0), (-1, -1), 1, "black") for side in ("LINEBEFORE", "LINEAFTER")]
    rows = [["k", "n"], *([f"r{n}", str(n)] for n in range(12))]
    halves = Table(rows[:7], 60, style=style), Table(rows[7:], 60, style=[style[0], *style[2:]])
    SimpleDocTemplate(str(path), pagesize=(300, 290)).build(list(halves))


def test_a_pdf_table_without_a_top_rule_on_its_next_page_loses_no_row(tmp_path):
    table = read_table(tmp_path, open_ended_pdf, "a.pdf")
    assert (column(table, "n"), table.incomplete) == (list(range(12)), "")


def test_a_pdf_that_is_cut_off_is_incomplete(tmp_path, monkeypatch):
    clock = iter([0, 0, 99])
    monkeypatch.setattr(pdf_tables, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    [table] = read(tmp_path, "a.pdf", open_ended_pdf).tables
    assert table.rows == 6 and "only up to page 1" in table.incomplete


def test_a_dump_with_a_failed_statement_is_incomplete(tmp_path):
    [table] = read(tmp_path, "a.sql", "CREATE TABLE t (n int);\nINSERT INTO t VALUES (1, 2);").tables
    assert "line 2" in table.incomplete


@pytest.mark.parametrize("where", ["staging._spool", "delimited.split"])
def test_a_full_disk_is_not_blamed_on_the_file(tmp_path, monkeypatch, where):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(f"analyst.tools.readers.{where}", full)
    [problem] = read(tmp_path, "a.csv", "k,n\na,1\n").problems
    assert problem.cause.startswith("the disk that holds temporary files is full")


@pytest.mark.slow
async def test_one_word_in_a_wide_table_fits_in_a_worker(workers, tmp_path):
    rows = [[f"m{at}" for at in range(200)], *([str(n)] * 200 for n in range(30))]
    rows[9][5] = "lost"
    file = write(tmp_path, "wide.csv", "\n".join(map(",".join, rows)))
    [table] = (await load(workers, [file], tmp_path, question="", timeout=120)).tables
    assert (table.columns[5].type, table.columns[5].nulls) == ("BIGINT", 1)
