"""A question's outcome once its evidence has been checked, and the check itself."""

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from analyst.agent.documents.questions import Question
from analyst.agent.documents.reply import Cited, Draft, Status
from analyst.tools.passages.collection import Collection, Place
from analyst.tools.passages.outline import SEPARATOR
from analyst.tools.passages.quotes import Quote, find_quote, joined
from analyst.tools.passages.support import Objection, check_answer, check_topic, false_quotation

_ABSTAINS = re.compile(r"\W*(?:insufficient[ _](?:evidence|information)|unclear|unknown|unanswerable)\W*", re.I)
_QUICK_TO_SCAN = 500
_SECTION_ID = r"[A-Z]{1,8}[-.]?\d[\w.-]*\w|[A-Z]{1,8}-?\d|§ ?[\d.]*\d"


@dataclass(frozen=True)
class Finding:
    question: Question
    status: Status
    answer: str = ""
    quotes: list[Quote] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    extra: dict[str, str] = field(default_factory=dict)
    sections: dict[int, str] = field(default_factory=dict)
    """By passage number: the section ids that the model gave and the text confirms."""

    def section(self, place: Place) -> str:
        if place.number in self.sections:
            return self.sections[place.number]
        heading = place.heading.rpartition(SEPARATOR)[2]
        named = re.match(rf"\W*({_SECTION_ID})[:.)\]]", place.text) or re.search(
            rf"(?<!\w)({_SECTION_ID})", f"{place.label} {heading}"
        )
        return named[1] if named else place.label or heading


def verify(draft: Draft, question: Question, collection: Collection, task: str) -> tuple[Finding, Objection | None]:
    """The draft with the sources' own text as its quotes, and what speaks against it."""
    located = [(cited, _locate(cited, f"{question.text} {draft.answer}", collection)) for cited in draft.quotes]
    quotes = joined(quote.widened() for _, found in located for quote in found)
    sections = {
        quote.place.number: cited.section
        for cited, found in located
        for quote in found
        if cited.section and find_quote(cited.section, [replace(quote.place, text=_with_setting(quote.place))])
    }
    extra = {item.name: item.value for item in draft.extra}
    given = f"{task}\n{question.text}"
    missing = [text for text in draft.missing if text.strip() and not false_quotation(text, collection, given)]
    finding = Finding(question, draft.status, draft.answer.strip(), quotes, missing, extra, sections)

    if draft.status == "insufficient" or _ABSTAINS.fullmatch(draft.answer):
        honest = {name: text for name, text in extra.items() if not false_quotation(text, collection, given)}
        missing = missing or [f"The documents do not settle this: {question.text}"]
        return replace(finding, status="insufficient", answer="", missing=missing, extra=honest), None
    for cited, found in located:
        if not found:
            return finding, Objection(f"{cited.words[:200]!r} is not in {cited.source}")
    return finding, _objection(finding, collection, given)


def withdrawn(question: Question) -> Finding:
    return Finding(question, "insufficient", missing=[f"No quotation that passes the checks settles: {question.text}"])


def _objection(finding: Finding, collection: Collection, given: str) -> Objection | None:
    if not finding.quotes or not finding.answer:
        return Objection("it has no quotation" if finding.answer else "it has no answer")
    if finding.status == "partial" and not finding.missing:
        return Objection("it is partial, and does not say what is missing")
    question = finding.question.text
    titles = "\n".join(places[0].setting for places in list(collection.by_source.values())[:200] if places)
    stated = f"{question}\n{' '.join(finding.sections.values())}"
    # A short extra is a label or a score of the task's; a longer one is prose about the documents.
    for text in [finding.answer, *(text for text in finding.extra.values() if len(text.split()) > 3)]:
        if words := false_quotation(text, collection, given):
            return Objection(f"{words!r} is in quotation marks, and is not in the documents")
        if objection := check_answer(text, stated, finding.quotes, f"{given}\n{titles}"):
            return objection
    return check_topic(question, finding.quotes, collection)


def _locate(cited: Cited, about: str, collection: Collection) -> list[Quote]:
    """The path may be written with more or fewer folders than it has, as long as it names one file."""
    parts = PurePosixPath(cited.source.strip()).parts
    sources = [cited.source] if cited.source in collection.by_source else []
    for source in [] if sources or not parts else collection.by_source:
        own = PurePosixPath(source).parts
        if own[-len(parts) :] == parts[-len(own) :]:
            sources.append(source)
    if len(sources) != 1:
        return []
    places = collection.by_source[sources[0]]
    likely = collection.search(f"{cited.words} {about}", 40) if len(places) > _QUICK_TO_SCAN else []
    own_likely = [place for place in likely if place.source == sources[0]]
    return find_quote(cited.words, own_likely, about) or find_quote(cited.words, places, about)


def _with_setting(place: Place) -> str:
    return f"{place.heading}\n{place.label}\n{place.text}"
