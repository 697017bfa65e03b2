"""What a typed line is: a question, an instruction or description, a courtesy, or the rest of the line before."""

import re
from typing import Literal

from analyst.agent.contract.prose import only_words, vocabulary
from analyst.agent.contract.wording import asks_for_drawing

Kind = Literal["question", "phrase", "remark", "note", "sequel", "courtesy"]
"""A note is plainly an instruction or a description. A phrase ("Revenue in March") is nothing for certain, so it asks.
A remark ("In March") is a note above the questions, and a phrase among them. A sequel ("Return it as a data URI") is
about the question before it."""

_OPENS = (
    r"(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|does|did|has|have|plot|draw|chart|graph|visuali[sz]e|show"
    r"|list|find|compute|calculate|count|give|tell|identify|determine|compare|name|report|estimate|return|provide"
    r"|look up|do (?:we|you|i|they)|(?:can|could|would) you|(?:i|we)(?: want| need|'d like| would like))\b"
)
# The second group are also nouns, as in "Round trips in May", so they need a full stop or a verb's next word.
_ORDERS = (
    r"(?:exclude|ignore|skip|omit|drop|remove|filter|keep|include|consider|restrict|only|use|treat|assume|express"
    r"|respond|reply|analy[sz]e|scrape|fetch|look at|see|remember|do not|don't|never|always|make sure|ensure|count only"
    r"|(?:without|(?:ex|in)cluding|using)(?![^,]{0,80},)"
    r"|(?:leave|limit|no(?!\.)|round|format|answer|output|load|read|note|stay|be)"
    r"(?=.{0,200}[.:]$| (?:the|an?|all|to|as|in|with|out|off|it|them|each|that|from|only|answers|results|everything)\b)"
    r")\b(?! (?:of|rates?|by|per)\b)"
)
_LINKS = r"(?:for|in|on|at|by|per|from|with|without|within|during|between|since|before|after|(?:ex|in)cluding|using)\b"
_START = r"\W*+(?:(?:please|also|and|but|now|then|next|finally|just),? )*+"

_QUESTION_MARK = re.compile(r"(?<![=(,] )(?<![=(])\?(?![\w=])|？")
_INQUIRES = re.compile(r"wh|(?:how|is|are|was|were|does|did|has|do \w+)\b", re.I)
_LITERAL = re.compile(r"`[^`]{0,300}`|\"[^\"]{0,3}\"|'[^']{0,3}'")
_ASKS = re.compile(rf"{_START}(?:(?:{_ORDERS}|{_LINKS}).{{0,200}}?(?:,| and| then| to) )?(?P<verb>{_OPENS})", re.I)
# After the opening verb, these show that the sentence says how to answer, and asks for nothing.
_HOW = re.compile(
    r" (?:(?:me|with|as|in|only|just|exactly|the|your|all|each|an?|final|single|valid|raw|this|these) )*+"
    r"(?:(?:answers?|results?|output|json|array|object|keys?|work(?:ing)?)\b(?! (?:of|by|per)\b)"
    r"|(?:amounts|figures|numbers|values|percentages|money|dates|everything) (?:in|as|to|with|rounded)\b)"
    r"|.{0,80}\b(?:the following|these questions|questions below)\b|(?: with| exactly| a list)?\W*$",
    re.I,
)
_INSTRUCTS = re.compile(rf"{_START}(?:(?:if|when|where|unless|{_LINKS})[^,]{{1,80}}, )?{_ORDERS}", re.I)
# A verb of the main clause. "Orders that are late" has none.
_STATES = re.compile(
    r"(?:(?!\b(?:that|who|which|what|where|when|whose|how|if)\b).){1,200}?"
    r"(?:\b(?:is|are|was|were|has|have|had|must|should|shall|will|can|cannot|do|does|\w+n't|means|contains?"
    r"|holds|lists|shows|describes|covers|comes|includes|equals|refers|stands|counts? (?:as|for)|attached)\b|\w's the)",
    re.I,
)
_FOR_ALL = re.compile(
    r"\b(?:all|any|each|every|both)(?: \w+){0,2} (?:answers?|questions?|results|charts?|plots?)\b|\bthroughout", re.I
)
_NOT_A_PHRASE = re.compile(
    r"^[^\w\"'“$£€¿*]|^[\W\d_]*$|://|[{\[]|\bjson\b|^\S+\.[a-z]\w+$|^(?:\S+ ){1,2}only\W*$"
    rf"|^(?:(?:i|we|our|my|this|these|it|there|each|all|some)\b|the \w+ \w+s (?!of |{_LINKS})).*\.$",
    re.I,
)
_REFERS_BACK = re.compile(
    rf"\(|{_START}(?:(?:{_OPENS}|{_ORDERS}|make|break|label|sort) (?:it|them)\b"
    r"|encode\b|as an? |(?:sort|order)(?:ed)? by )",
    re.I,
)
_REMARK = re.compile(rf"(?i:{_START}{_LINKS})[^,:]*$|\w+: [A-Z\d]|(?:\S+ ){{1,2}}= |No |.*[Qq]uestions")
_OBLIGES = re.compile(r"\b(?:must|should|not|\w+n't)\b|\.[a-z]\w\w|[.:]$", re.I)

_GREETING = re.compile(
    r"^(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening))\b"
    rf"(?:(?: (?!{_OPENS})[^\W\d]+){{0,2}}(?: ?[,!.:–—-]+|$)| there)? *"
    r"|(?:^|,? )(?:many )?(?:thanks|thank you|thx|cheers)(?: a lot| so much| in advance)?\W*$",
    re.I,
)
SIGN_OFF = re.compile(
    r"(?:(?:many|best|kind|warm|all the) )?(?:thanks|thank you|thx|cheers|regards|wishes|best(?! \w)|sincerely"
    r"|sent from my \w+|have a \w+ (?:day|weekend))"
    r"(?: a lot| so much| in advance| again| for your \w+)?(?:[,!. -]++(?-i:[A-Z])\w*+){0,2}\W*$(?<!\?)",
    re.I,
)
_SMALL_TALK = vocabulary(
    "i we you me us my our your it this these the a an some few couple two three four five of for with to on about "
    "from and if is are am m re ve d s be have got can could would will doing please pls kindly hope well how help "
    "need like want know let quick question questions answer following below here there look take at calculate "
    "compute find tell give also more one much very appreciate appreciated any anything unclear attached file data "
    "spreadsheet part b c"
)
_POLITE_QUERY = re.compile(r"(?:can|could|would|will|how are) you\b", re.I)
_DANGLES = re.compile(r"(?:,|\b(?:the|an?(?-i:(?<!A))|and|or|of|than|by|per|between|each))$", re.I)
_GOES_ON = re.compile(rf"(?:{_LINKS}|(?:and|or|of|to|than|that|as|over|under)\b)")
_FULL_LINE = 60
"""A line of this many characters may have been wrapped by an editor or a mail program."""


def is_query(text: str) -> bool:
    return bool(_QUESTION_MARK.search(_LITERAL.sub("x", text)))


def is_for_all(sentence: str) -> bool:
    return bool(_FOR_ALL.search(sentence))


def without_greeting(line: str) -> str:
    return _GREETING.sub("", line)


def kind_of(sentence: str) -> Kind:
    """
    >>> [kind_of(text) for text in ("Plot the totals.", "Sales in May", "Give the answer as JSON.", "Can you help?")]
    ['question', 'phrase', 'note', 'courtesy']
    """
    inquires = is_query(sentence) or _INQUIRES.match(sentence)
    if only_words(sentence, _SMALL_TALK) and (not inquires or _POLITE_QUERY.match(sentence)):
        return "courtesy"
    asks = _ASKS.match(sentence)
    if asks and _HOW.match(sentence, asks.end()) and not _INQUIRES.match(asks["verb"]):
        return "note"
    if is_query(sentence) or asks_for_drawing(sentence):
        return "question"
    if _INSTRUCTS.match(sentence) and not (asks and asks["verb"].lower() not in ("when", "where")):
        return "sequel" if _REFERS_BACK.match(sentence) else "note"
    if is_for_all(sentence):
        return "note"
    if _REFERS_BACK.match(sentence) and not _STATES.match(sentence):
        return "sequel"
    if asks:
        return "question"
    if re.search(r"\b(?:what|which|how m\w+)\b[^.]{0,200}$", sentence, re.I):
        return "phrase"
    states = _STATES.match(sentence)
    if _NOT_A_PHRASE.search(sentence) or (states and _OBLIGES.search(sentence)):
        return "note"
    return "remark" if states or _REMARK.match(sentence) else "phrase"


def is_wrapped(line: str, following: str) -> bool:
    """Whether `following` is plainly the rest of the sentence that `line` leaves open.

    >>> is_wrapped("What is the mean", "fare in York?"), is_wrapped("total fare", "mean fare")
    (True, False)
    """
    if line.endswith((".", "?", "!", ":", "？", "。")) or line.startswith("#") or SIGN_OFF.match(following):
        return False
    if _DANGLES.search(line[-20:]):
        return True
    if (opens := _ASKS.match(following)) and not re.match(r"(?:is|are|was|were) ", following):
        return (
            len(line) >= _FULL_LINE and following.startswith(("which ", "where ", "whose ")) and not _ASKS.match(line)
        )
    if _GOES_ON.match(following) or re.search(rf" {_LINKS}$", line[-20:]):
        return True
    closes = bool(re.search(r"[.?:](?: |$)", following))
    if len(line) >= _FULL_LINE:
        return not _INSTRUCTS.match(following) and (closes or (following[0].islower() and not line.islower()))
    return (
        following[0].islower() and closes and not opens and kind_of(line) != "phrase" and kind_of(following) != "note"
    )
