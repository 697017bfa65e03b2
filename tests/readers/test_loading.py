"""Whole loads through real workers: names, archives, bad files and pasted tables."""

import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from analyst.tools.catalog import Attachment
from analyst.tools.errors import ToolError
from analyst.tools.readers import load, load_page, load_pasted
from analyst.tools.readers.pasted import pasted_tables
from tests.support.reading import names, query, read, write

CSV = "item,n\nnut,4\nbolt,6\n"


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


async def load_files(workers, folder, *files, **options):
    attachments = [file if isinstance(file, Attachment) else write(folder, *file) for file in files]
    return await load(workers, attachments, folder, **{"question": "", "timeout": 60, **options})


async def test_names(workers, tmp_path):
    upload = write(tmp_path, "Depot-Stock.csv", CSV)
    upload.aliases = ["sample-stock.csv"]
    others = ["report'2024 (1).CSV", "Depot-Stock.csv", "depot_stock_raw.csv", "a[1]*.csv", "used.csv"]
    catalog = await load_files(workers, tmp_path, upload, *((name, CSV) for name in others), taken=["used"])
    found = ["depot_stock", "report_2024__1_", "depot_stock_2", "depot_stock_raw", "a_1__", "used_2", "combined"]
    assert [table.name for table in catalog.tables] == found
    assert catalog.table("sample_stock") is catalog.tables[0]
    assert all(query(table) == [("nut", 4), ("bolt", 6)] for table in catalog.tables[:-1])


async def test_the_only_upload_answers_to_the_name_in_the_question(workers, tmp_path):
    catalog = await load_files(workers, tmp_path, ("stock.csv", CSV), question="Sum n in `old-stock.csv`.")
    assert catalog.table("old_stock").name == "stock"


async def test_bad_files_cost_only_themselves(workers, tmp_path):
    bad = {
        "empty.csv": (b"", "empty"),
        "blob.bin": (bytes(range(256)) * 4, "no known format"),
        "cut.xlsx": (zipped({"a": CSV})[:40], "corrupt"),
        "cut.parquet": (b"PAR1\x15" + bytes(40), "cut short"),
        "cut.json": (b'[{"a": 1},\n{"a": ', "line 2"),
        "deep.json": (b"[" * 5000 + b"]" * 5000, "nested"),
        "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "corrupt"),
        "locked.xlsx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
    }
    missing = Attachment(name="gone.csv", path=tmp_path / "gone.csv")
    files = [(name, content) for name, (content, _) in bad.items()]
    catalog = await load_files(workers, tmp_path, *files, missing, ("good.csv", CSV))
    assert [table.name for table in catalog.tables] == ["good"]
    causes = {problem.source: problem.cause for problem in catalog.problems}
    assert causes.pop("gone.csv") == "there is no such file"
    assert {name: causes[name] for name, (_, said) in bad.items() if said not in causes[name]} == {}


async def test_a_parser_that_hangs_is_stopped(workers, tmp_path):
    endless = "CREATE TABLE t AS WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x FROM c) SELECT count(*) FROM c;"
    await load_files(workers, tmp_path, ("warm.csv", CSV))
    catalog = await load_files(workers, tmp_path, ("slow.sql", endless), ("good.csv", CSV), timeout=3)
    assert ([t.name for t in catalog.tables], [p.source for p in catalog.problems]) == (["good"], ["slow.sql"])


async def test_archives(workers, tmp_path):
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        entry, link = tarfile.TarInfo("in/c.csv"), tarfile.TarInfo("link.csv")
        entry.size, link.type, link.linkname = len(CSV), tarfile.SYMTYPE, "in/c.csv"
        archive.addfile(entry, io.BytesIO(CSV.encode()))
        archive.addfile(link)
    members = {"docs/a.csv": CSV, "../b.csv": CSV, "__MACOSX/._a.csv": "x", "more.tgz": tar.getvalue(), "r.md": "Hi."}
    folder = tmp_path / "run"
    folder.mkdir()
    catalog = await load_files(workers, folder, ("all.zip", zipped(members)), ("d.csv.xz", lzma.compress(CSV.encode())))
    sources = {"a": "docs/a.csv", "b": "b.csv", "c": "in/c.csv", "d": "d.csv"}
    assert {table.name: table.source for table in catalog.tables[:-1]} == sources
    assert [each.source for each in catalog.documents + catalog.problems] == ["r.md", "link.csv"]
    assert not list(tmp_path.rglob("b.csv"))


async def test_archives_nest_only_so_deep(workers, tmp_path):
    data = CSV.encode()
    for _ in range(6):
        data = gzip.compress(data)
    assert "nested" in (await load_files(workers, tmp_path, ("deep.gz", data))).problems[0].cause


def test_archives_unpack_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr("analyst.tools.readers.archives.FREE_EXPANSION_BYTES", 1 << 20)
    for name, data in {"a.zip": zipped({"a": bytes(9 << 20)}), "a.gz": gzip.compress(bytes(9 << 20))}.items():
        assert "unpacks to more than" in read(tmp_path, name, data).problems[0].cause
    many = zipped({f"{number}.csv": "" for number in range(2001)})
    assert "2,000 files" in read(tmp_path, "many.zip", many).problems[0].cause


def test_an_encrypted_member_is_named(tmp_path):
    data = bytearray(zipped({"a.csv": CSV}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    [problem] = read(tmp_path, "all.zip", bytes(data)).problems
    assert problem.source == "a.csv" and "encrypted" in problem.cause


def test_a_presentation_is_refused_by_kind(tmp_path):
    with pytest.raises(ToolError, match="presentation"):
        read(tmp_path, "talk.pptx", zipped({"ppt/presentation.xml": "<p/>"}))


async def test_a_page_of_any_format(workers, tmp_path):
    page = """<table><tr><th rowspan=2>Film<th colspan=2>Result<tr><th>Peak<th>Gross
        <tr><td>Avatar<sup>[1]</sup> †<td>4<sup>TS3</sup><td><sup>F8</sup>$1,238,764,765
        <tr><td>Up<td><span style="display:none">0009</span>9<td>$5</table>"""
    found = []
    for content, type_ in ((page, "text/html"), (CSV, "text/csv; charset=utf-8")):
        file = Attachment(name="http://example.test/get?id=1", path=write(tmp_path, "body", content).path)
        found += (await load_page(workers, file, "page1", tmp_path, question="", timeout=60, content_type=type_)).tables
    assert [(table.name, table.source) for table in found] == [("page1_table1", file.name)] * 2
    assert names(found[0]) == ["Film", "Result Peak", "Result Gross"]
    assert query(found[0]) == [("Avatar", 4, 1238764765), ("Up", 9, 5)]


async def test_a_pasted_table_is_loaded(workers, tmp_path):
    [table] = (await load_pasted(workers, f"Sum n, please:\n{CSV}What is it?", tmp_path, timeout=60)).tables
    assert (table.name, query(table)) == ("pasted", [("nut", 4), ("bolt", 6)])


async def test_a_plain_question_needs_no_worker(tmp_path):
    assert not (
        await load_pasted(None, "Read a.csv, then answer.\nWhat, if any, is the sum?", tmp_path, timeout=1)
    ).tables


@pytest.mark.parametrize(
    ("question", "count"),
    [
        ("Sum it.\n\n| item | n |\n|---|---|\n| nut | 4 |\n", 1),
        (f"Sum it.\n```csv\n{CSV}```\nand\n```\n{CSV}```", 2),
        ("Data:\nitem\tn\nnut\t4\n\nSum it.", 1),
        ('```json\n[{"item": "nut", "n": 4}, {"item": "bolt", "n": 6}]\n```', 1),
        ('Answer as\n```json\n{"sum": 0, "top": "..."}\n```', 0),
        ('Answer as\n```json\n{"sum": 12, "mean": 4.5}\n```', 0),
        ('Answer as\n```json\n{"top": ["a", "b"], "shares": [1.5, 2], "n": 3}\n```', 0),
        ("| Column | Type | Description |\n|---|---|---|\n| n | INT | A count |\n", 0),
        ("1. Sum n, by item\n2. Plot it, in blue\n3. Round it, to 2\n", 0),
        ("```sql\nSELECT a,b\nFROM t,u\nORDER BY 1,2\n```", 0),
        ('{\n"a": 1,\n"b": 2,\n"c": 3\n}', 0),
    ],
)
def test_what_counts_as_a_pasted_table(question, count):
    assert len(list(pasted_tables(question))) == count


async def test_small_files_share_workers_and_still_fail_alone(workers, tmp_path, monkeypatch):
    files = {f"day{n}.csv": f"day,units\n0{n}/04/2024,{n}\n" for n in range(1, 9)}
    files |= {"day13.csv": "day,units\n13/04/2024,13\n", "empty.csv": "", "packed.csv": gzip.compress(b"a,b\n1,2\n")}
    attachments = [write(tmp_path, name, content) for name, content in files.items()]
    targets, call = [], workers.call
    monkeypatch.setattr("analyst.tools.readers.loading.CORES", 2)
    monkeypatch.setattr(workers, "call", lambda target, *a, **k: targets.append(target) or call(target, *a, **k))
    catalog = await load(workers, attachments, tmp_path, question="", timeout=60)
    assert query(catalog.tables[-1], "SELECT sum(units) FROM t WHERE month(day) = 4") == [(49,)]
    assert [(problem.source, problem.cause) for problem in catalog.problems] == [("empty.csv", "the file is empty")]
    assert sum(target.endswith("read_file") for target in targets) == 3  # Those two, and the member of the archive.
