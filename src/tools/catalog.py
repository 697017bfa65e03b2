"""What a run knows about its data: tables with their profiles, documents, pictures, and what could not be read."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from analyst.tools.read_options import ReadOptions

Kind = Literal["number", "date", "boolean", "text", "nested"]

RAW_SUFFIX = "_raw"
_NUMBER_TYPES = ("INT", "DECIMAL", "DOUBLE", "FLOAT", "REAL")


class Attachment(BaseModel):
    """A file as the user gave it. `name` is its relative path; an upload's field name is an alias."""

    name: str
    path: Path
    aliases: list[str] = []
    options: ReadOptions = ReadOptions()


class Note(BaseModel):
    """Something that reading did to the data: a plain change, a choice between readings, or a reason for doubt."""

    level: Literal["change", "assumption", "warning"] = "change"
    text: str
    column: str | None = None
    shows_cells: bool = False
    """Whether the text quotes cell values, which a setting withholds from the model."""


class Column(BaseModel):
    """One column's profile. Cell values are held as the text that DuckDB casts them to."""

    name: str
    type: str
    """A DuckDB type, such as BIGINT, DECIMAL(18,2), DOUBLE, DATE, TIMESTAMP, BOOLEAN or VARCHAR."""
    unit: str | None = None
    comment: str = ""
    """What the source itself says that the column holds."""
    nulls: int | None = None
    distinct: int | None = None
    """Approximate on large tables."""
    min: str | None = None
    max: str | None = None
    values: list[tuple[str, int]] = []
    """A text column's values with their counts, commonest first: all of them unless `values_cut`."""
    values_cut: bool = False
    items: list[str] = []
    """The values inside a list column, or those of a column of a few whole numbers: all of them, or none."""
    matches: list[str] = []
    """Cell values that resemble words of the question."""

    @property
    def kind(self) -> Kind:
        if self.type.endswith("]") or self.type.startswith(("STRUCT", "MAP", "UNION")):
            return "nested"
        if self.type.startswith(("DATE", "TIMESTAMP")):
            return "date"
        if self.type == "BOOLEAN":
            return "boolean"
        if self.type != "INTERVAL" and any(word in self.type.partition("(")[0] for word in _NUMBER_TYPES):
            return "number"
        return "text"


class Link(BaseModel):
    """A key from some columns of one table to those of another."""

    columns: list[str]
    table: str
    to: list[str]
    declared: bool = False
    matched: float | None = None
    """The share of this table's rows with a key that find a row there, where it was measured."""


FactKind = Literal["repeats", "name", "running", "total", "unit", "direction", "signed", "variants", "choices"]


class Fact(BaseModel):
    """Something about a column that a query can get wrong. `analyst.tools.facts` finds these and puts them in words."""

    kind: FactKind
    column: str
    amounts: list[str] = []
    """The number columns that it affects."""
    related: list[str] = []
    """Other columns by which a query can allow for it."""
    cells: list[str] = []
    """The values that show it."""


class Table(BaseModel):
    """A table that programs can name. Its rows are a Parquet file in the run's folder, in source order."""

    name: str
    source: str
    """The file's name or the URL, as the user spelled it."""
    origin: Literal["file", "lake", "database"] = "file"
    """The kind of source that answers queries on it. A fetched page is a file."""
    path: Path | None = None
    """None unless it is a file."""
    raw_path: Path | None = None
    """Every cell as typed, rows that were set aside included. Programs name it `<name>_raw`."""
    raw_alias: str = ""
    """Its name where another table is called `<name>_raw`."""
    aliases: list[str] = []
    """Other names that programs may use for it."""
    caption: str = ""
    rows: int
    rows_estimated: bool = False
    repeated_rows: int | None = None
    columns: list[Column]
    sample: list[list[str | None]] = []
    partitions: list[str] = []
    notes: list[Note] = []
    primary_key: list[str] = []
    """As the source declares it."""
    links: list[Link] = []
    key: list[str] = []
    """Columns that were found to tell its rows apart."""
    facts: list[Fact] | None = None
    """None where they were not measured."""
    members: list[str] = []
    """For a family of files: the tables that it combines."""
    read_with: ReadOptions = ReadOptions()
    """The options that were given, and the choices that the cells settled which another file's may leave open."""
    incomplete: str = ""
    """Why only a part of the source was read. No answer that stands on it is complete."""

    @property
    def raw_name(self) -> str:
        return self.raw_alias or self.name + RAW_SUFFIX


class Passage(BaseModel):
    """A paragraph or so of a document, verbatim, with its place."""

    text: str
    heading: str = ""
    page: int | None = None


class Document(BaseModel):
    source: str
    path: Path
    """The whole text as a UTF-8 file in the run's folder: what `text(source)` gives a program."""
    digest: str
    """SHA-256 of the original bytes."""
    passages: list[Passage]


class Picture(BaseModel):
    """An image, or a PDF page without text, scaled down for a vision model."""

    source: str
    page: int | None = None
    path: Path
    mime: str
    digest: str


class Problem(BaseModel):
    """A file or URL that could not be read, or not all of it."""

    source: str
    cause: str


class Metric(BaseModel):
    """An agreed measure: an aggregate in SQL over one table."""

    name: str
    table: str
    sql: str
    about: str = ""


class Catalog(BaseModel):
    tables: list[Table] = []
    documents: list[Document] = []
    pictures: list[Picture] = []
    problems: list[Problem] = []
    metrics: list[Metric] = []

    def add(self, other: Catalog) -> None:
        self.tables += other.tables
        self.documents += other.documents
        self.pictures += other.pictures
        self.problems += other.problems
        self.metrics += other.metrics

    def table(self, name: str) -> Table | None:
        """The table that a program means by `name`, in any letter case. A table's own name beats an alias."""
        wanted = name.lower()
        named = (table for table in self.tables if table.name == wanted)
        aliased = (table for table in self.tables if wanted in table.aliases)
        return next(named, None) or next(aliased, None)

    def table_behind(self, name: str) -> Table | None:
        """The table that `name` means, cleaned or as typed."""
        typed = (table for table in self.tables if table.raw_alias == name)
        return self.table(name) or self.table(name.removesuffix(RAW_SUFFIX)) or next(typed, None)
