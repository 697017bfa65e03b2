"""The project file, analyst.toml: notes, metrics, reading options and databases for every run. A stored format."""

import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from analyst.agent.errors import BadRequest
from analyst.agent.job import Job
from analyst.tools.catalog import Metric
from analyst.tools.read_options import ReadOptions

PROJECT_NAME = "analyst.toml"
MOST_PROJECT_BYTES = 2**20

_OUTSIDE = re.compile(r"^/|^~/|(?:^|/)\.\./")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Definition(_Part):
    table: str
    sql: str
    about: str = ""

    @field_validator("sql")
    @classmethod
    def _is_one_expression(cls, sql: str) -> str:
        import sqlglot

        try:
            parsed = sqlglot.parse(sql, read="duckdb")
        except (sqlglot.errors.SqlglotError, RecursionError):
            parsed = []
        if len(parsed) != 1 or not isinstance(parsed[0], sqlglot.exp.Condition | sqlglot.exp.Filter):
            raise ValueError("it must be one SQL expression, such as sum(price * quantity)")
        return sql


class Database(_Part):
    url: str | None = None
    url_env: str | None = None
    """The environment variable that holds the URL, so that its password stays out of the file."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if bool(self.url) == bool(self.url_env):
            raise ValueError("give either url_env or url")
        return self


class Project(_Part):
    version: Literal[1] = 1
    notes: str = ""
    metrics: dict[str, Definition] = {}
    files: dict[str, ReadOptions] = {}
    databases: dict[str, Database] = {}

    def applied_to(self, job: Job) -> Job:
        """What the job has already, as from a project applied earlier, comes first. Raises `BadRequest`."""
        defined = {metric.name for metric in job.metrics}
        metrics = [Metric(name=name, **dict(each)) for name, each in self.metrics.items() if name not in defined]
        return replace(
            job,
            notes="\n".join(filter(None, [self.notes, job.notes])),
            metrics=[*job.metrics, *metrics],
            read_options={name: each for name, each in self.files.items() if name not in job.read_options}
            | job.read_options,
            databases=self.urls() | job.databases,
        )

    def urls(self) -> dict[str, str]:
        urls = {name: each.url or os.environ.get(each.url_env or "", "") for name, each in self.databases.items()}
        if unset := next((name for name, url in urls.items() if not url), None):
            # Its value is not quoted, since people put the URL itself there.
            variable = self.databases[unset].url_env or ""
            named = f" {variable}" if variable.isidentifier() else ""
            raise BadRequest(f"{PROJECT_NAME}: databases.{unset}.url_env: the environment variable{named} is not set.")
        return urls


def parse_project(text: bytes, name: str = PROJECT_NAME, *, posted: bool = False) -> Project:
    """Raises `BadRequest` with the key at fault. A project that was `posted` to a server may name nothing of it."""
    if len(text) > MOST_PROJECT_BYTES:
        raise BadRequest(f"{name} is larger than {MOST_PROJECT_BYTES // 2**20} MB. Attach long notes as a document.")
    try:
        fields: dict[str, Any] = tomllib.loads(text.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadRequest(f"{name} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadRequest(f"{name} is not valid TOML: {error}.") from None
    if posted and "databases" in fields:
        raise BadRequest(f"{name}: databases: only the server's operator can name a database, in ANALYST_PROJECT.")
    files = fields.get("files") if posted else None
    if isinstance(files, dict) and (path := next(filter(_OUTSIDE.search, files), None)):
        raise BadRequest(f"{name}: files.{path[:100]}: it can name only an uploaded file, not a path of the server.")
    try:
        return Project.model_validate(fields)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: "
            + (
                "there is no such key"
                if fault["type"] == "extra_forbidden"
                else fault["msg"].removeprefix("Value error, ")
            )
            for fault in error.errors()[:5]
        )
        raise BadRequest(f"{name}: {'; '.join(faults)}.") from None


def read_project(path: Path | None, folder: Path | None = None) -> Project:
    """The project at `path`, else the one in `folder`, else an empty one. Blocks. Raises `BadRequest`."""
    if path is None and not (folder and (folder / PROJECT_NAME).is_file()):
        return Project()
    path = path or (folder or Path()) / PROJECT_NAME
    try:
        with path.open("rb") as file:
            return parse_project(file.read(MOST_PROJECT_BYTES + 1), path.name)
    except OSError as error:
        raise BadRequest(f"Cannot read the project file {path}: {error.strerror}. Check the path.") from None
