"""Where sentences end, and which of them only say that a fact is not on record."""

import re

from analyst.tools.passages.words import stem, stems

_BREAK = re.compile(
    r"(?<=[.?!])[\"'”’)\]*]*(?:\[\w{1,20}\])*(?P<gap>\s+)(?=[^a-z\s])|(?<=[。？！])(?P<none>)"
    r"|(?P<line>\s*\n\s*)(?=[-*•|>#]\s|\d+[.)]\s|[A-Z][\w -]{0,30}: )|(?P<blank>\n\s*\n\s*)"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mr|Mrs|Ms|Dr|Prof|St|No|Fig|Art|Sec|Inc|Ltd|Co|vs|approx|ca?|e\.g|i\.e)|^\s*\d+)\.$"
)

_TEXT = (
    r"(?:documents?|notes?|memos?|reports?|manuals?|guides?|pages?|sections?|minutes|records?|files?|bulletins?|faq|"
    r"handbook|policy|letter|summary|sources?)"
)
_ABSENCE = re.compile(
    r"(?:\bnot|n['’]t|\bnever) (?:\w+ly )?(?:state|specify|mention|disclose|say|name|indicate)\b"
    rf"|\b{_TEXT} (?:\w+ly )?(?:(?:does|do|did)(?: not|n['’]t) (?:record|list|define|document|give|identify|contain|"
    r"evaluate|describe|address|discuss)|omits?|(?:is|are) silent|(?:gives?|names?|lists?|records?|states?) no)\b"
    r"|(?:\bnot|n['’]t|\bnever) (?:yet |been |\w+ly )*(?:stated|specified|mentioned|disclosed|documented|"
    r"known\b(?! as| if| whether)|determined|decided|announced|(?P<verb>recorded|listed|published|named|defined))\b"
    r"|\bno [^.;,]{1,60} (?:(?:is|are|was|were|has been) (?:stated|specified|mentioned|disclosed|documented|named)|"
    r"(?:is|are) (?:recorded|listed|given|on file))\b"
    r"|\bno (?:record|mention|information|details?) (?:of|on|about)\b"
    r"|\b(?:is|are|remains?) (?:unknown|undisclosed|unspecified|undocumented)\b"
    r"|\bto be (?:determined|confirmed)\b|\bTBD\b",
    re.I,
)
_CLAUSE = re.compile(r";|,? \b(?:but|although|though|while|whereas)\b|, and\b")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """
    >>> text = "Dr. Roth signs. It costs 3.5 euros.\\n- One item"
    >>> [text[start:end] for start, end in sentence_spans(text)]
    ['Dr. Roth signs.', 'It costs 3.5 euros.', '- One item']
    """
    spans, start = [], len(text) - len(text.lstrip())
    for gap in _BREAK.finditer(text, start):
        end = gap.start(gap.lastgroup or 0)
        if gap.lastgroup == "gap" and _ABBREVIATION.search(text[max(start, end - 10) : end]):
            continue
        spans.append((start, end))
        start = gap.end()
    spans.append((start, len(text.rstrip())))
    return [(start, end) for start, end in spans if end > start]


def says_absent(sentence: str, question: str) -> bool:
    """Whether the sentence says that something is not on record.

    >>> says_absent("Calls are not recorded.", "Who takes calls?"), says_absent("Calls are not recorded.", "Recorded?")
    (True, False)
    """
    match = _ABSENCE.search(" ".join(sentence.split()))
    return match is not None and not (match["verb"] and stem(match["verb"]) in stems(question))


def only_says_absent(text: str, question: str) -> bool:
    """Whether no clause of the text states a fact."""
    clauses = [clause for start, end in sentence_spans(text) for clause in _CLAUSE.split(text[start:end])]
    return all(says_absent(clause, question) for clause in clauses if clause.strip())
