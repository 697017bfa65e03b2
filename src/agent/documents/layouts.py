"""Fill a layout with checked findings. Quotations and paths reach the answer by this way alone."""

import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, get_args

from analyst.agent.documents.assignment import Form
from analyst.agent.documents.fields import role
from analyst.agent.documents.findings import Finding, withdrawn
from analyst.agent.documents.reply import Layout, Status
from analyst.tools.errors import ToolError
from analyst.tools.passages.quotes import Quote
from analyst.tools.passages.sentences import says_absent

_PLACEHOLDER = re.compile(r"\$(=?)([A-Za-z_]\w*)")
_STRING_OR_BARE = re.compile(r'("(?:[^"\\]|\\.)*")|\$([A-Za-z_]\w*)')
_EVIDENCE = frozenset({"source", "filename", "quote", "section", "page"})
_STATUSES: list[Status] = list(get_args(Status))


def lay_out(layout: Layout, form: Form, findings: list[Finding]) -> Any:
    """Raises `ToolError`, worded for the model, if the layout does not give what the form needs."""
    whole, entry, unanswered = (_parse(text, form) for text in (layout.whole, layout.entry, layout.unanswered))
    if not {"entries", "entry"} & _names(whole) or ("entry" in _names(whole) and len(findings) > 1):
        raise ToolError("whole must contain $entries")
    _refuse_unchecked_evidence(entry)
    if findings[0].question.is_claim and "status" in _names(entry) and "answer" not in _names(entry):
        raise ToolError("a claim's verdict is $answer; $status only says whether there is one")
    statuses = dict(zip(_STATUSES, _status_words(layout), strict=True))
    extras = dict.fromkeys(_identifier(name) for finding in findings for name in finding.extra)

    def fill(finding: Finding) -> Any:
        template = unanswered if finding.status == "insufficient" else entry
        return _fill(template, extras | _values(finding, statuses[finding.status]), finding)

    _hold_to_form(fill(withdrawn(findings[0].question)), form)
    entries: Any = [filled for finding in findings if (filled := fill(finding)) != ""]
    for filled in entries:
        _hold_to_form(filled, form)
    first = entries[0] if entries else None
    if form.is_text:
        entries = "\n".join(entries)
    elif isinstance(entry, dict) and list(entry) in (["$id"], ["$question"]):
        entries = _merged(entries)
    counts = Counter(finding.status for finding in findings)
    totals = {str(status): counts[status] for status in _STATUSES} | {"total": len(findings)}
    return _fill(whole, {"entries": entries, "entry": first, **totals}, None)


def explanation(finding: Finding) -> str:
    """What is missing, and the documents' own words on that where they have any."""
    text = "; ".join(part.rstrip(".") for part in finding.missing) + "." if finding.missing else ""
    notes = [quote for quote in finding.quotes if finding.missing and says_absent(quote.text, finding.question.text)]
    return text + "".join(f" {quote.place.source} says: {' '.join(quote.text.split())}" for quote in notes)


def _status_words(layout: Layout) -> list[str]:
    match layout.statuses:
        case [answered, partial, insufficient]:
            return [answered or "answered", partial or answered or "partial", insufficient or "insufficient_evidence"]
        case [answered, insufficient]:
            return [answered, answered, insufficient]
    return ["answered", "partial", "insufficient_evidence"]


def _parse(text: str, form: Form) -> Any:
    if form.is_text:
        return text
    try:
        return json.loads(_STRING_OR_BARE.sub(lambda match: match[1] or f'"$={match[2]}"', text))
    except (ValueError, RecursionError):
        raise ToolError(f"{text[:200]!r} is not JSON") from None


def _names(template: Any) -> set[str]:
    return {name for _, name in _PLACEHOLDER.findall(json.dumps(template))}


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name.lstrip("$"))


def _values(finding: Finding, status: str) -> dict[str, Any]:
    question = finding.question
    return {
        **{_identifier(name): value for name, value in (finding.extra | question.fields).items()},
        "id": question.id,
        "question": question.text,
        "status": status,
        "answer": finding.answer or status,
        "missing": explanation(finding),
        **(_evidence(finding, finding.quotes[0]) if finding.quotes else dict.fromkeys(_EVIDENCE)),
    }


def _evidence(finding: Finding, quote: Quote) -> dict[str, Any]:
    place = quote.place
    return {
        "source": place.source,
        "filename": PurePosixPath(place.source).name,
        "quote": quote.text,
        "section": finding.section(place),
        "page": place.page,
    }


def _fill(template: Any, values: dict[str, Any], finding: Finding | None) -> Any:
    match template:
        case dict():
            return {str(_fill(key, values, finding)): _fill(item, values, finding) for key, item in template.items()}
        case ["$entries" | "$=entries"]:
            return values["entries"]
        case [item] if finding and _names(item) & _EVIDENCE:
            each = [_fill(item, values | _evidence(finding, quote), finding) for quote in finding.quotes]
            return [filled for at, filled in enumerate(each) if filled not in each[:at]]
        case [item] if finding and "missing" in _names(item):
            return [_fill(item, values | {"missing": text}, finding) for text in finding.missing]
        case list():
            return [_fill(item, values, finding) for item in template]
        case str():
            return _substitute(template, values)
    return template


def _substitute(template: str, values: dict[str, Any]) -> Any:
    """In one pass, so that a `$` in a document stays text."""
    if unknown := _names(template) - values.keys():
        raise ToolError(f"${min(unknown)} is not a placeholder, nor the name of an extra")
    if not (alone := _PLACEHOLDER.fullmatch(template)):
        return _PLACEHOLDER.sub(lambda match: "" if values[match[2]] is None else str(values[match[2]]), template)
    value = values[alone[2]]
    if alone[1] and isinstance(value, str) and alone[2] not in _EVIDENCE:
        with suppress(ValueError):
            return json.loads(value)
    return value


def _merged(entries: list[Any]) -> dict[str, Any]:
    merged = {key: value for entry in entries if isinstance(entry, dict) for key, value in entry.items()}
    if len(merged) != len(entries):
        raise ToolError('each entry needs an "$id" key, and no two questions may share an id')
    return merged


def _refuse_unchecked_evidence(template: Any, key: str = "") -> None:
    """A field that readers will take for a quotation or a path may only be filled from checked evidence."""
    if isinstance(template, dict | list):
        for name, item in template.items() if isinstance(template, dict) else ((key, item) for item in template):
            _refuse_unchecked_evidence(item, name)
    elif template and isinstance(template, str) and not _names(template) & _EVIDENCE:
        is_quote = re.search(r"quot|excerpt|snippet|verbatim|phrase|^evidence$", key, re.I)
        if is_quote or (role(key) == "source" and not re.search(r"type|kind|count|date|status", key, re.I)):
            raise ToolError(f"{key} must be filled from {'$quote' if is_quote else '$source'}")


def _hold_to_form(entry: Any, form: Form) -> None:
    rule = form.slot.file
    if form.is_table and not isinstance(entry, dict):
        raise ToolError("a row must be an object")
    if rule and rule.columns and list(entry) != rule.columns:
        raise ToolError(f"a row must have the keys {', '.join(rule.columns)}, in that order")
    for key, allowed in rule.allowed.items() if rule and isinstance(entry, dict) else ():
        if key in entry and entry[key] not in allowed and role(key) in ("status", "verdict"):
            raise ToolError(f"{key} must be one of {', '.join(allowed)}, and came out as {entry[key]!r}")
