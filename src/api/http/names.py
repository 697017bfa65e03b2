"""What a part's names mean: which part is the question, and what each file is called."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import PurePosixPath

from analyst.agent.errors import BadRequest
from analyst.api.http.bodies import Part
from analyst.tools.catalog import Attachment

PLAN, SCHEMA, PARAMETERS, PROJECT = RESERVED = "_plan", "_schema", "_parameters", "_project"
QUESTION_FILES = ("questions.txt", "question.txt")
QUESTION_FIELDS = ("question", "questions")

_INPUT_FOLDER = re.compile(r"(?:\$?workspace/)?in/", re.I)
_LONGEST_SEGMENT = 200
_DEEPEST = 20


def _names(part: Part) -> list[str]:
    return [_plain(name).lower() for name in (part.field, part.filename) if name]


def _is_text(part: Part) -> bool:
    return any(name.endswith(".txt") for name in _names(part))


def _is_input(part: Part) -> bool:
    return any(map(_INPUT_FOLDER.match, _names(part)))


_SIGNS_OF_THE_QUESTION: tuple[Callable[[Part], bool], ...] = (
    lambda part: part.field.lower() in QUESTION_FILES,
    lambda part: part.field.lower() in QUESTION_FIELDS,
    lambda part: not _is_input(part) and any(PurePosixPath(name).name in QUESTION_FILES for name in _names(part)),
    lambda part: not _is_input(part) and _is_text(part),
    _is_text,
)


def find_question(parts: list[Part]) -> Part | None:
    for sign in _SIGNS_OF_THE_QUESTION:
        found = list(filter(sign, parts))
        if len({part.digest for part in found}) > 1:
            listed = ", ".join(repr(part.filename or part.field) for part in found[:5])
            raise BadRequest(f"Several parts could be the question: {listed}. Name just one of them questions.txt.")
        if found:
            return found[0]
    return None


def name_files(parts: list[Part]) -> list[Attachment]:
    """A field name that several files share, such as `files`, is an alias of none."""
    uses = Counter(part.field for part in parts)
    attachments = []
    for number, part in enumerate(parts, 1):
        field, filename = safe_path(part.field), safe_path(part.filename or "")
        if part.field.endswith("/"):
            field = safe_path(part.field + filename)
        name = (field if _says_more(part.field, filename) else filename) or field or f"file{number}"
        others = {filename, field if uses[part.field] == 1 else ""} - {"", name, PurePosixPath(name).name}
        attachments.append(Attachment(name=name, path=part.path, aliases=sorted(others)))
    return attachments


def _says_more(field: str, filename: str) -> bool:
    """curl sends only a file's last name, and a browser calls a nameless one `blob`."""
    has_ending = bool(PurePosixPath(field).suffix)
    has_folder = field.endswith("/") or ("/" in _plain(field) and has_ending)
    return (has_folder and "/" not in filename) or (has_ending and not PurePosixPath(filename).suffix)


def safe_path(name: str) -> str:
    """A relative path, as a workspace's task would spell it below `in/`. It is a label: no file is put there.

    >>> [safe_path(name) for name in ("in/docs/a.md", "../../b.csv", "C:\\\\data\\\\c.csv", "$WORKSPACE/in/d.csv")]
    ['docs/a.md', 'b.csv', 'data/c.csv', 'd.csv']
    """
    path = _plain(name)
    return path[match.end() :] if (match := _INPUT_FOLDER.match(path)) else path


def _plain(name: str) -> str:
    segments = re.split(r"[/\\]", re.sub(r"^[A-Za-z]:(?=[/\\])", "", name))
    kept = [segment.strip()[-_LONGEST_SEGMENT:] for segment in segments if segment.strip() not in ("", ".", "..")]
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "_", "/".join(kept[-_DEEPEST:]))
