import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyarrow import fs

from analyst.tools.errors import ToolError
from analyst.tools.lake import find_locations
from analyst.tools.lake.listing import list_files
from analyst.tools.lake.locations import name_tables, parse_s3

GLOB = "s3://tides/daily/year=*/port=*/part.parquet"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f"FROM read_parquet('{GLOB}?s3_region=eu-west-1');", [f"{GLOB}?s3_region=eu-west-1"]),
        (f"See `{GLOB}`, that is, {GLOB}?s3_region=eu-west-1.", [f"{GLOB}?s3_region=eu-west-1"]),
        ("How many rows are in s3://tides/daily/?", ["s3://tides/daily/"]),
        ("(in s3://tides/y=202[01]/*)", ["s3://tides/y=202[01]/*"]),
        ("Use **s3://tides/a.parquet** and s3://tides/b/**", ["s3://tides/a.parquet", "s3://tides/b/**"]),
        ("read_parquet(['s3://tides/a.parquet','s3://tides/b.pq'])", ["s3://tides/a.parquet", "s3://tides/b.pq"]),
        (f"The bucket s3://tides holds s3://tides/scans/*.pdf and {GLOB}", [GLOB]),
        ("Only s3://tides/a.csv", ["s3://tides/a.csv"]),
        ("[it](https://x.org/a.parquet?dl=1), https://x.org/parquet.html", ["https://x.org/a.parquet?dl=1"]),
        ("https://x.org/view?file=a.parquet", []),
    ],
)
def test_locations_are_found(text, found):
    assert find_locations(text) == found


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("s3://tides/a?s3_endpoint=127.0.0.1:9", "only s3_region"),
        ("s3://tides/a?s3_region=eu-west-1&s3_access_key_id=a/b", "only s3_region"),
        ("s3://tides/a?s3_region=example.org%23", "not an S3 region"),
        ("s3://key:secret@tides/a", "bucket name"),
        ("s3://ti*/a", "bucket name"),
        ("s3://tides/../private/a.parquet", "full path"),
        ("s3://tides/a.csv", "Only Parquet"),
    ],
)
def test_a_location_says_nothing_but_bucket_path_and_region(location, cause):
    with pytest.raises(ToolError, match=cause):
        parse_s3(location)


def test_a_direct_read_becomes_the_table():
    names = {GLOB: "lake1"}
    assert name_tables(f"SELECT 1 FROM READ_PARQUET('{GLOB}?s3_region=eu-west-1') a JOIN '{GLOB}' b", names) == (
        "SELECT 1 FROM lake1 a JOIN lake1 b"
    )
    for untouched in ("FROM read_parquet('s3://tides/daily/year=2020/*/*')", f"SELECT '{GLOB}'"):
        assert name_tables(untouched, names) == untouched


def test_importing_is_light():
    code = (
        "import sys, analyst.tools.lake; print({'pyarrow', 'sqlglot', 'pyspark', 'duckdb', 'httpx'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


class Spy:
    """A folder as a file system that notes which folders each listing went through."""

    def __init__(self, root):
        self.system = fs.SubTreeFileSystem(str(root), fs.LocalFileSystem())
        self.listings = 0
        self.seen = []

    def get_file_info(self, what):
        found = self.system.get_file_info(what)
        if isinstance(what, fs.FileSelector):
            self.listings += 1
            self.seen += [info.path for info in found]
        return found


@pytest.fixture
def listed(tmp_path):
    for year in (2020, 2021, 2022):
        for name in ("p=a/t/1.parquet", "p=b/t/2.parquet", "p=b/t/notes.json", "p=b/scans/3.pdf", "_temporary/0/4.pq"):
            path = tmp_path / "b" / f"y={year}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("x")
    (tmp_path / "b/_SUCCESS").touch()

    def run(pattern):
        run.spy = Spy(tmp_path)
        with ThreadPoolExecutor(2) as pool:
            return [file.path for file in list_files(run.spy, "b", pattern, pool)]

    return run


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("", 6),
        ("y=2020", 2),
        ("y=*", 6),
        ("y=2020/p=a/t/1.parquet", 1),
        ("**/*.parquet", 6),
        ("**/2.parquet", 3),
        ("*/*/*/*", 6),
        ("*/*.parquet", 0),
        ("y=202[01]/p=?/t/*.parquet", 4),
        ("y={2020,2022}/**", 4),
        ("y=1999/*", 0),
    ],
)
def test_globs(listed, pattern, count):
    assert len(listed(pattern)) == count


def test_excluded_folders_are_not_entered(listed):
    assert len(listed("y=202[01]/p=*/t/*.parquet")) == 4
    assert not [path for path in listed.spy.seen if path.endswith(".pdf") or "y=2022/" in path]


def test_open_levels_take_one_listing_for_each_top_folder(listed):
    listed("y=*/p=*/*/*.parquet")
    assert listed.spy.listings == 4


def test_a_delta_table_is_not_read_as_plain_parquet(listed, tmp_path):
    (tmp_path / "b/_delta_log").mkdir()
    with pytest.raises(ToolError, match="Delta Lake"):
        listed("")


@pytest.mark.parametrize("pattern", ["t", "t/**/*.parquet", "t/data", "t/data/y=*/*.parquet", "t/data/y=1"])
@pytest.mark.parametrize("log", ["v3.metadata.json", "00001-5f2c-41aa.gz.metadata.json"])
def test_an_iceberg_table_is_not_read_as_plain_parquet(listed, tmp_path, pattern, log):
    for name in ("data/y=1/0.parquet", "metadata/columns.metadata.json"):
        (tmp_path / "b/t" / name).parent.mkdir(parents=True)
        (tmp_path / "b/t" / name).write_text("x")
    assert listed(pattern) == ["b/t/data/y=1/0.parquet"]
    (tmp_path / "b/t/metadata" / log).write_text("{}")
    with pytest.raises(ToolError, match="b/t is an Iceberg table"):
        listed(pattern)
