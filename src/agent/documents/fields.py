"""Read, with no model, what a task's answer fields are for and how it wants an abstention worded."""

import re
from typing import Literal

Role = Literal["id", "question", "status", "verdict", "answer", "source", "quote", "section", "page", "missing"]

# In order: the first that fits a name decides.
_ROLES: list[tuple[Role, str]] = [
    ("missing", r"missing|\bgaps?\b|lacking"),
    ("section", r"(?:evidence|section|passage|paragraph|clause|chunk) (?:id|ref|number)|section|heading"),
    ("page", r"\bpage"),
    ("quote", r"quot|excerpt|snippet|verbatim|phrase|sentence|passage|\bspan\b|(?:evidence|source|supporting) text"),
    ("source", r"source|\bfile|\bdoc(?:ument)?s?\b|\bpath|\burl\b"),
    ("quote", r"evidence|citation|proof|support(?:ing)?$"),
    ("id", r"\bq?id\b|\b(?:no|num|number|ref|key)$"),
    ("verdict", r"classification|verdict|stance|label|judge?ment"),
    ("status", r"status|outcome"),
    ("answer", r"answer(?!able|ed)|response|reply|result|finding"),
    ("question", r"question|query|claim|statement"),
]
_EVIDENCE = re.compile(
    r"\b(?:cite|citing|citations?|quote|quotations?)\b|\b(?:with|give|include|and) (?:\w+ ){0,2}(?:sources?|evidence)\b"
    r"(?! (?:of|code)\b)|[\"`](?:source|quote|evidence)\w*[\"`]",
    re.I,
)
_CANNOT = re.compile(
    r"insufficient|unanswerable|not enough|no (?:evidence|answer)|cannot be|can't be|silent|"
    r"(?:\bnot|n['’]t) (?:\w+ )?(?:say|state|answer|contain|give|found|find|cover|support|in the)",
    re.I,
)
_LITERAL = re.compile(r"[`\"“]([A-Za-z][\w /'’-]{1,40})[`\"”]|(?<!\w)'([A-Za-z][\w /-]{1,40})'|\b([A-Z]{2,}_[A-Z_]+)\b")
_ABSTAINING = re.compile(r"insufficient|unknown|unanswer|unclear|^no[nt]?[ _-]|^n/a$|cannot|don.t know|abstain", re.I)


def role(key: str) -> Role | None:
    """
    >>> [role(key) for key in ("qid", "sourcePath", "supporting_quote", "final_answer", "confidence")]
    ['id', 'source', 'quote', 'answer', None]
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", key).lower()
    return next((name for name, pattern in _ROLES if re.search(pattern, words)), None)


def asks_for_evidence(task: str) -> bool:
    instructions = re.sub(r"[^.?!\n]{0,500}\?", "", task)
    return bool(_EVIDENCE.search(instructions))


def abstention_word(task: str) -> str | None:
    """
    >>> abstention_word('If the files do not say, reply "not found".'), abstention_word("Who signs?")
    ('not found', None)
    """
    for line in task.splitlines():
        literals = ["".join(groups) for groups in _LITERAL.findall(line)] if _CANNOT.search(line) else []
        if word := next((text for text in literals if _ABSTAINING.search(text)), None):
            return word
    return None


def status_words(allowed: list[str], abstention: str) -> list[str]:
    """The task's words for answered, partial and insufficient."""
    insufficient = next((word for word in allowed if _ABSTAINING.search(word)), allowed[-1] if allowed else abstention)
    partial = next((word for word in allowed if "part" in word.lower()), None)
    answered = next((word for word in allowed if word not in (insufficient, partial)), "answered")
    return [answered, partial or (answered if allowed else "partial"), insufficient]
