"""What one step has to answer, from which documents, and where the answers go."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyst.agent.contract.terms import Slot
from analyst.agent.documents.fields import asks_for_evidence, role
from analyst.agent.documents.questions import Question, evidence, named_list, questions_in, read_list
from analyst.tools.catalog import Catalog, Document
from analyst.tools.errors import ToolError
from analyst.tools.passages.outline import with_outline
from analyst.tools.passages.words import stems

REPLY = "reply"


@dataclass(frozen=True)
class Form:
    """Something that a layout describes: a file, or the reply as a whole, which is then shared among its slots."""

    name: str
    slots: Sequence[Slot]

    @property
    def slot(self) -> Slot:
        return self.slots[0] if len(self.slots) == 1 else Slot(name=self.name)

    @property
    def is_text(self) -> bool:
        return self.slot.file.format in ("md", "txt") if self.slot.file else self.slot.type == "string"

    @property
    def is_table(self) -> bool:
        return self.slot.file is not None and self.slot.file.format in ("csv", "tsv", "xlsx", "jsonl")


@dataclass(frozen=True)
class Assignment:
    task: str
    questions: list[Question]
    documents: list[Document]
    slots: Sequence[Slot]
    forms: list[Form]
    """Without any, each slot takes the bare answer to the question in its own position."""
    feeds_steps: bool = False
    """Its findings go to later steps, which need them in a form that they know beforehand."""

    def digests(self) -> dict[str, str]:
        asked = [[[item.id, item.text, item.fields] for item in self.questions], [slot.name for slot in self.slots]]
        questions = hashlib.sha256(json.dumps(asked, default=str).encode()).hexdigest()
        return {document.source: document.digest for document in self.documents} | {"(questions)": questions}


def assign(program: str, task: str, slots: Sequence[Slot], catalog: Catalog) -> Assignment:
    """Blocks on the disk."""
    listed = named_list(program, catalog)
    documents = [with_outline(document) for document in evidence(catalog, listed)]
    if not documents:
        causes = "".join(f" {problem.source}: {problem.cause}" for problem in catalog.problems[:3])
        raise ToolError(f"There is no document with text to answer from. Attach one.{causes}")
    if not listed and re.fullmatch(r"[\w./-]+", program, re.ASCII) and not any(slot.question for slot in slots):
        raise ToolError(f"No table, file or earlier step is named {program!r}. Name one, or write the questions out.")

    questions = read_list(listed) if listed else _written(program or task)
    if not slots and (listed or len(questions) > 1):
        slots = [Slot(name="answer", type="json")]
        return Assignment(task, questions, documents, slots, [Form(REPLY, slots)], feeds_steps=True)
    slots = slots or [Slot(name="answer", type="string")]
    if any(slot.file for slot in slots):
        forms = [Form(slot.name, [slot]) for slot in slots]
    elif listed or _is_nested(questions, slots, task):
        forms = [Form(REPLY, slots)]
    else:
        forms = []
        questions = questions if len(slots) == len(questions) == 1 else question_for_each(questions, slots)
    return Assignment(task, questions, documents, slots, forms)


def _written(program: str) -> list[Question]:
    found = questions_in(f"Questions:\n{program}" if re.match(r"1[.)] ", program) else program)
    is_list = len(found) > 1 or program.startswith(("Questions:", "Claims:"))
    return found if found and is_list else [Question(1, program.strip())]


def _is_nested(questions: list[Question], slots: Sequence[Slot], task: str) -> bool:
    if len(slots) == 1:
        return slots[0].type == "json" and (len(questions) > 1 or asks_for_evidence(task))
    roles = {role(slot.name) for slot in slots if not slot.question}
    are_fields = len(questions) == 1 and bool(roles & {"source", "quote"}) and bool(roles & {"answer", "verdict"})
    return are_fields or (asks_for_evidence(task) and all(slot.type == "json" for slot in slots))


def question_for_each(questions: list[Question], slots: Sequence[Slot]) -> list[Question]:
    """A key that the request does not tie to a question takes the one that alone shares most words with it."""
    chosen = []
    for position, slot in enumerate(slots):
        key = f"{slot.name.replace('_', ' ')} {slot.hint}".strip()
        shared = [len(set(stems(key)) & set(stems(question.text))) for question in questions]
        if slot.question:
            text = slot.question
        elif len(questions) > 1 and max(shared) and shared.count(max(shared)) == 1:
            text = questions[shared.index(max(shared))].text
        elif len(questions) == len(slots) and not any(shared):
            text = questions[position].text
        else:
            text = key
        chosen.append(Question(slot.name, text, any(q.is_claim and q.text == text for q in questions)))
    return chosen
