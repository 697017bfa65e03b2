"""What a task says about a file that it wants. A plan states these rules; else the contract reads some of them."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field

FileFormat = Literal[
    "csv", "tsv", "json", "jsonl", "md", "txt", "png", "jpeg", "webp",
    "html", "pdf", "xlsx", "ipynb", "source", "binary",
]  # fmt: skip
"""`source` is any other text, such as YAML or SQL, which a step spells out. `binary` cannot be written."""

_BINARY = "parquet doc docx odt ppt pptx xls xlsm ods zip gz db sqlite duckdb pkl gif"
_FORMATS: dict[str, FileFormat] = {name: name for name in get_args(FileFormat)}
_FORMATS |= {"jpg": "jpeg", "ndjson": "jsonl", "geojson": "json", "markdown": "md", "log": "txt", "htm": "html"}
_FORMATS |= dict.fromkeys(_BINARY.split(), "binary")

UNWRITABLE = "Files of this kind cannot be written. Ask for PDF, HTML, xlsx, ipynb, CSV, JSON, Markdown or an image."


def file_format(path: str) -> FileFormat:
    """The format that a file's ending stands for."""
    return _FORMATS.get(path.rpartition(".")[2].lower(), "source") if "." in path else "txt"


class FileRule(BaseModel):
    """What the task says about one file that it wants."""

    format: FileFormat
    columns: list[str] = []
    """The exact header, in order."""
    separator: str = Field(default="", pattern=r'^[^"\r\n]?$')
    """Between a CSV's cells, where the task names one."""
    headerless: bool = False
    sort: list[tuple[str, Literal["asc", "desc"]]] = []
    decimals: dict[str, Annotated[int, Field(ge=0, le=20)]] = {}
    """Columns whose numbers have an exact count of decimals."""
    keys: list[str] = []
    """Keys that a JSON file has at its top level."""
    entry_keys: list[str] = []
    """Keys that each element or value of a JSON file has."""
    allowed: dict[str, list[str]] = {}
    """The only values that a column or key may take."""
    mentions: list[str] = []
    """Terms that a text must contain."""

    @property
    def delimiter(self) -> str:
        return self.separator or ("\t" if self.format == "tsv" else ",")
