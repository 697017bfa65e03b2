"""The formats that can be read, and how a file's format is told: by its content, then by its name.

A new format is one reader (see `parts`) and one row of `FORMATS`.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from analyst.tools.catalog import Attachment, Note
from analyst.tools.errors import ToolError
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers.decoding import as_utf8, encoding_of, open_text
from analyst.tools.readers.delimited import is_table
from analyst.tools.readers.dialects import SAMPLE_CHARS
from analyst.tools.readers.limits import MAX_FILE_BYTES, MAX_PARSED_BYTES, MB
from analyst.tools.readers.parts import Part


@dataclass(frozen=True)
class Format:
    name: str
    reader: str
    """As "module:function", imported when it is needed."""
    suffixes: str = ""
    magic: bytes = b""
    """A pattern for a binary file's first bytes."""
    zipped: str = ""
    """A member that marks a zip file as this format."""
    opening: str = ""
    """A pattern for the start of a text file."""
    max_bytes: int = MAX_PARSED_BYTES
    takes_options: bool = False
    """Whether its reader has a fourth parameter, the `ReadOptions`."""

    def read(self, path: Path, name: str, folder: Path, options: ReadOptions) -> Iterable[Part]:
        if path.stat().st_size > self.max_bytes:
            raise ToolError(f"it is over the limit of {self.max_bytes // MB:,} MB for {self.name}; send it in parts")
        module, _, function = self.reader.partition(":")
        read: Callable[..., Iterable[Part]] = getattr(import_module(module), function)
        yield from read(path, name, folder, options) if self.takes_options else read(path, name, folder)


@dataclass(frozen=True)
class Identified:
    format: Format
    path: Path
    """What the reader is given: the file, or a copy of its text in UTF-8."""
    notes: tuple[Note, ...] = ()


_ANY = MAX_FILE_BYTES
_WORKBOOK = "analyst.tools.readers.workbooks:read"
_IMAGE = rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0|....ftypavif"
_COMMENTS = r"(?:\s|<\?xml[^>]*>|<!--.*?-->)*+"
_HTML = (
    _COMMENTS
    + r"<(?:!doctype\s+html|html|head|body|meta|table[^>]*>\s*<(?:t[rhb]|c[ao])|div|h[1-6]\b|p[ >]|script|style)"
)
_SQL = (
    r"(?:\s|--[^\n]*|/\*.*?\*/;?)*+(?:create\s+(?:table|database|schema)\s|insert\s+into\s|drop\s+table\s|pragma\s+\w+"
    r"|begin(?:\s+transaction)?;|start\s+transaction;|set\s+\w+\s*=[^\n]*;|set\s+names\s|use\s+\S+;|\\restrict\s)"
)
_JSON = r"""\s*(?:\{\s*["'}]|\[\s*(?:[\[{\]"]|[-0-9.]+\s*,))"""

FORMATS = (
    Format("Excel", _WORKBOOK, ".xlsx .xlsm", zipped="xl/workbook.xml", takes_options=True),
    Format("Excel", _WORKBOOK, ".xlsb", zipped="xl/workbook.bin", takes_options=True),
    Format("Excel", _WORKBOOK, ".xls", magic=rb"\xd0\xcf\x11\xe0", takes_options=True),
    Format("ODS", _WORKBOOK, ".ods", zipped="content.xml", takes_options=True),
    Format("Word", "analyst.tools.readers.word:read", ".docx", zipped="word/document.xml"),
    Format("PDF", "analyst.tools.readers.pdf:read", ".pdf", magic=rb"\s*%PDF-", max_bytes=_ANY),
    Format("image", "analyst.tools.readers.image:read", ".png .jpg .jpeg .gif .webp .tif .tiff .bmp", magic=_IMAGE),
    Format(
        "Parquet",
        "analyst.tools.readers.databases:read_parquet",
        ".parquet .pq",
        magic=rb"PAR[1E][\0-\x1f]",
        max_bytes=_ANY,
    ),
    Format(
        "SQLite",
        "analyst.tools.readers.databases:read_sqlite",
        ".sqlite .sqlite3 .db",
        magic=b"SQLite format 3\0",
        max_bytes=_ANY,
    ),
    Format("DuckDB", "analyst.tools.readers.databases:read_duckdb", ".duckdb", magic=rb".{8}DUCK...\0", max_bytes=_ANY),
    Format("zip", "analyst.tools.readers.archives:read_zip", ".zip", magic=rb"PK(?:\x03\x04|\x05\x06)", max_bytes=_ANY),
    Format("tar", "analyst.tools.readers.archives:read_tar", ".tar", magic=rb".{257}ustar[\0 ]", max_bytes=_ANY),
    Format(
        "compressed",
        "analyst.tools.readers.archives:read_compressed",
        ".gz .tgz .bz2 .xz",
        magic=rb"\x1f\x8b|BZh[1-9][1\x17]|\xfd7zXZ",
        max_bytes=_ANY,
    ),
    Format("HTML", "analyst.tools.readers.html:read", ".html .htm .xhtml", opening=_HTML),
    Format(
        "XML",
        "analyst.tools.readers.xml_files:read",
        ".xml",
        opening=r"\s*<(?:\?xml|!doctype|!--|[\w:.-]+(?:\s[^<>]*)?>\s*<)",
        takes_options=True,
    ),
    Format(
        "JSON", "analyst.tools.readers.json_files:read", ".json .jsonl .ndjson .geojson", opening=_JSON, max_bytes=_ANY
    ),
    Format("SQL", "analyst.tools.readers.dumps:read", ".sql", opening=_SQL),
    Format("CSV", "analyst.tools.readers.delimited:read", ".csv .tsv .tab .psv", max_bytes=_ANY, takes_options=True),
    Format("Markdown", "analyst.tools.readers.markdown:read", ".md .markdown"),
    Format("text", "analyst.tools.readers.text:read", ".rst .yaml .yml .toml .ini .cfg .py .js .log"),
)
_NAMED = {each.name: each for each in FORMATS}
_MEDIA_SUFFIXES = {"csv": ".csv", "tab-separated-values": ".tsv", "markdown": ".md", "json": ".json", "html": ".html"}
_CONTROLS = re.compile("[\x00\x02-\x08\x0e-\x19]")


def identify(file: Attachment, folder: Path, content_type: str = "") -> Identified:
    path, options = file.path, file.options
    if re.search(r"[*?\[]", str(path)):  # DuckDB would take the path for a pattern.
        path = Path(shutil.copyfile(path, folder / "source"))
    if binary := _identify_binary(path):
        return Identified(binary, path)
    encoding = options.encoding or encoding_of(path)
    path = as_utf8(path, encoding, folder, strict=bool(options.encoding))
    with open_text(path) as text:
        format_ = _identify_text(text.read(SAMPLE_CHARS), file.name, content_type)
    if options.delimiter and format_.name == "text":
        format_ = _NAMED["CSV"]
    if options.encoding or encoding.startswith("utf"):
        return Identified(format_, path)
    guess = f"the file is not UTF-8, and was read as {encoding}; if letters look wrong, set the option `encoding`"
    return Identified(format_, path, (Note(level="assumption", text=guess),))


def _identify_binary(path: Path) -> Format | None:
    with path.open("rb") as file:
        head = file.read(1024)
    if head.startswith(b"PK\x03\x04") and (zipped := _identify_zipped(path)):
        return zipped
    if re.match(rb"PGDMP[\0-\x1f]", head):
        raise ToolError("it is a dump in Postgres's own format; convert it with `pg_restore -f dump.sql FILE`")
    return next((each for each in FORMATS if each.magic and re.match(each.magic, head, re.DOTALL)), None)


def _identify_text(text: str, name: str, content_type: str) -> Format:
    if not text.strip("\ufeff \t\r\n"):
        raise ToolError("the file is empty")
    by_name = _identify_name(name, content_type)
    if len(_CONTROLS.findall(text.rstrip("\0") or text)) > 2 + len(text) / 100:
        if by_name and (by_name.magic or by_name.zipped):
            raise ToolError(f"it is named as {by_name.name} but its content is not: it is corrupt or encrypted")
        raise ToolError("it is binary, and of no known format; send it as CSV, Excel, JSON, Parquet, PDF or text")
    if by_name and by_name.name in ("Markdown", "text"):
        return by_name
    openings = (each for each in FORMATS if each.opening and re.match(each.opening, text, re.I | re.DOTALL))
    if opened := next(openings, None):
        return by_name if by_name and (opened.name, by_name.name) == ("XML", "HTML") else opened
    if by_name and by_name.name == "CSV":
        return by_name
    if is_table(text if len(text) < SAMPLE_CHARS else text[: text.rfind("\n")]):
        return _NAMED["CSV"]
    if by_name and (by_name.magic or by_name.zipped):
        raise ToolError(f"it is named as {by_name.name} but holds only text: it is corrupt or wrongly named")
    return by_name or _NAMED["text"]


def _identify_name(name: str, content_type: str) -> Format | None:
    suffix = PurePosixPath(urlsplit(name).path if "://" in name else name).suffix.lower()
    served = _MEDIA_SUFFIXES.get(content_type.partition(";")[0].strip().lower().rpartition("/")[2])
    return next((each for each in FORMATS if (served or suffix) in each.suffixes.split()), None)


def _identify_zipped(path: Path) -> Format | None:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(path) as archive:
            members = set(archive.namelist())
            media = archive.open("mimetype").read(100) if "mimetype" in members else b""
    except BadZipFile:
        raise ToolError("it is a zip archive or an Office file that is corrupt or cut short") from None
    if "ppt/presentation.xml" in members or (media and b"spreadsheet" not in media):
        raise ToolError("it is a presentation or a document of a kind that cannot be read; save it as PDF")
    is_package = media or "[Content_Types].xml" in members
    return next((each for each in FORMATS if is_package and each.zipped in members), None)
