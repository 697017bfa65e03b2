"""Prompts, as template files in this folder. An undefined variable is an error."""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

_FOLDER = Path(__file__).parent


def render(name: str, /, **variables: Any) -> str:
    return _templates().get_template(f"{name}.md").render(**variables).strip()


@cache
def version() -> str:
    """Changes whenever any prompt does."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_FOLDER.glob("*.md")))).hexdigest()[:12]


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(_FOLDER)
    return Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
