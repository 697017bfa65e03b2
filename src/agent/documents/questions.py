"""Find the questions or claims: in a table, in a text file, or in the request itself."""

import json
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from analyst.tools.catalog import Catalog, Column, Document, Table
from analyst.tools.errors import ToolError

MOST_QUESTIONS = 1000

_CLAIM = r"claim|statement|assertion"
_ITEM = rf"question|quer(?:y|ie)|{_CLAIM}"
_ITEM_COLUMN = re.compile(rf"(?:{_ITEM}|q)s?(?:[_ ]?text)?", re.I)
_ID_COLUMN = re.compile(r"(?:.*[_ ]|q|question|claim)?(?:id|no|num|number|key|ref)|#", re.I)
_ID = r"[A-Za-z]{1,8}[-_]?\d{1,4}|\d{1,4}"
_LINE = re.compile(rf"\s*(?P<bullet>[-*•]\s+)?(?:[*`\[(]*(?P<id>{_ID})[*`]*[.:)\]\t][*`]*\s+)?(?P<text>\S.*?)\s*")
_LIST_HEADING = re.compile(rf"(?:#+ .*\b(?:{_ITEM})s\b.*|.*\b(?:{_ITEM})s\b[^.]*:\W*)", re.I)


@dataclass(frozen=True)
class Question:
    id: Any
    text: str
    is_claim: bool = False
    fields: dict[str, Any] = field(default_factory=dict)
    """Its whole row, where it comes from a table."""

    @property
    def other_fields(self) -> dict[str, Any]:
        return {key: cell for key, cell in self.fields.items() if cell not in (self.id, self.text)}


def question_list(catalog: Catalog) -> Table | Document | None:
    """The one file that is plainly a list of questions or claims."""
    lists: list[Table | Document] = [table for table in catalog.tables if _lists_questions(table)]
    lists = lists or [document for document in catalog.documents if _is_list(document)]
    return lists[0] if len(lists) == 1 else None


def named_list(program: str, catalog: Catalog) -> Table | Document | None:
    name = program.strip().strip("`\"'")
    files: list[Table | Document] = [*catalog.tables, *catalog.documents]
    return catalog.table(name) or next((file for file in files if file.source == name), None)


def evidence(catalog: Catalog, listed: Table | Document | None) -> list[Document]:
    """The documents to answer from. The list's own file is one only if it is the only one, and more than the list."""
    documents = [document for document in catalog.documents if document is not listed and document.passages]
    return [document for document in documents if not listed or document.source != listed.source] or documents


def read_list(source: Table | Document) -> list[Question]:
    """Blocks on the disk."""
    questions = _from_table(source) if isinstance(source, Table) else _from_document(source)
    if not questions:
        raise ToolError(f"{source.source} lists no questions. Put one on each line, or in a column named question.")
    if len(questions) > MOST_QUESTIONS:
        raise ToolError(f"{source.source} has more than {MOST_QUESTIONS:,} questions. Split it.")
    return questions


def questions_in(text: str) -> list[Question]:
    """The lines that ask something, and the items under a heading that announces questions or claims.

    >>> [(q.id, q.text, q.is_claim) for q in questions_in("Claims:\\n- K7: It rained.\\n\\nRules:\\n- Be brief.")]
    [('K7', 'It rained.', True)]
    """
    found: list[Question] = []
    heading, listed = "", 0
    for line in text.splitlines():
        if not (item := _LINE.fullmatch(line[:2000])):
            heading = "" if listed else heading
            continue
        marked = item["bullet"] or item["id"]
        is_claim = bool(marked and re.search(_CLAIM, heading, re.I) and "`" not in line)
        if item["text"].endswith(("?", "？")) or is_claim or (marked and _continues(item["id"], heading, found)):
            found.append(Question(_id(item["id"], len(found)), item["text"], is_claim))
            listed += 1
        elif not marked:
            heading, listed = line if _LIST_HEADING.fullmatch(line[:300]) else "", 0
    return found


def as_program(questions: list[Question]) -> str:
    """The text from which `questions_in` reads the same questions."""
    heading = "Claims:" if any(question.is_claim for question in questions) else "Questions:"
    return "\n".join([heading, *(f"{question.id}: {' '.join(question.text.split())}" for question in questions)])


def _continues(label: str | None, heading: str, found: list[Question]) -> bool:
    """Whether an item without a question mark ("Name the owner.") belongs to a list of questions."""
    return bool(re.fullmatch(r"\W*questions\W*", heading, re.I) or (heading and found) or (label or "")[:1] == "Q")


def _id(label: str | None, position: int) -> str | int:
    if label is None:
        return position + 1
    return int(label) if label.isdigit() and not label.startswith("0") else label


def _text_column(table: Table) -> Column | None:
    texts = [column for column in table.columns if column.kind == "text"]
    named = [column for column in texts if _ITEM_COLUMN.fullmatch(column.name)]
    if not named and re.search(_ITEM, table.name):
        named = [column for column in texts if not _ID_COLUMN.fullmatch(column.name)]
    return next((column for column in named if _holds_sentences(table, column)), None)


def _holds_sentences(table: Table, column: Column) -> bool:
    cells = [row[table.columns.index(column)] or "" for row in table.sample]
    return sum(len(cell.split()) >= 3 or cell.endswith(("?", "？", "。")) for cell in cells) * 2 > len(cells)


def _is_keyed(table: Table) -> bool:
    """A JSON object of id to question reads as one row."""
    return table.rows == 1 and any(all((cell or "").endswith("?") for cell in row) for row in table.sample)


def _lists_questions(table: Table) -> bool:
    """Figures or dates beside the text make it data, as in a survey or a ledger of insurance claims."""
    measures = [c for c in table.columns if c.kind in ("number", "date") and not _ID_COLUMN.fullmatch(c.name)]
    return table.path is not None and not measures and (_is_keyed(table) or _text_column(table) is not None)


def _is_list(document: Document) -> bool:
    if len(document.passages) > 2 * MOST_QUESTIONS:
        return False
    lines = [line.strip() for passage in document.passages for line in passage.text.splitlines() if line.strip()]
    asking = sum(line.endswith(("?", "？")) for line in lines)
    named = re.fullmatch(rf"(?:\w+[_ -])?(?:{_ITEM})s", PurePosixPath(document.source).stem, re.I)
    is_faq = len(lines) >= 4 and 0.2 * len(lines) < asking <= 0.5 * len(lines)
    return bool(lines) and (asking >= 0.8 * len(lines) or (bool(named) and not is_faq))


def _from_table(table: Table) -> list[Question]:
    import pyarrow.parquet as pq

    if table.path is None or table.rows > MOST_QUESTIONS:
        raise ToolError(f"{table.source} is too large for a list of questions ({MOST_QUESTIONS:,} at most). Split it.")
    rows = pq.read_table(table.path).to_pylist()
    column = _text_column(table)
    if column is None and _is_keyed(table) and not _ITEM_COLUMN.fullmatch(table.columns[0].name):
        return [Question(key, text) for key, text in rows[0].items()]
    if not (texts := [other for other in table.columns if other.kind == "text"]):
        names = ", ".join(other.name for other in table.columns[:10])
        raise ToolError(f"{table.name} has no text column to take the questions from. Its columns are {names}.")
    column = column or max(
        texts,
        key=lambda text: (bool(_ITEM_COLUMN.fullmatch(text.name)), sum(len(str(row[text.name] or "")) for row in rows)),
    )
    key = next((other.name for other in table.columns if _ID_COLUMN.fullmatch(other.name)), None)
    is_claim = bool(re.search(_CLAIM, f"{column.name} {table.name}", re.I))
    return [
        Question(row[key] if key else number, str(row[column.name] or ""), is_claim, row)
        for number, row in enumerate(rows, 1)
    ]


def _from_document(document: Document) -> list[Question]:
    text = document.path.read_text(encoding="utf-8")
    is_claim = bool(re.search(_CLAIM, PurePosixPath(document.source).stem, re.I))
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        items = [item for line in text.splitlines() if (item := _LINE.fullmatch(line)) and not line.startswith("#")]
        if any(item["id"] or item["bullet"] for item in items):
            items = [item for item in items if item["id"] or item["bullet"] or item["text"].endswith("?")]
        return [Question(_id(item["id"], at), item["text"], is_claim) for at, item in enumerate(items)]
    pairs = listed.items() if isinstance(listed, dict) else enumerate(listed, 1) if isinstance(listed, list) else ()
    return [Question(key, value, is_claim) for key, value in pairs if isinstance(value, str)]
