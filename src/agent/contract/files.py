"""What a task says about each file, for a plan that states no rule: one made with no model, or an older saved one.

Only what changes a file's bytes or a documents step's layout is read.
A rule that is read wrongly would reject or reformat a right file. So a statement counts only if every word of it that
could change its meaning is known, and a rule is dropped when another statement may qualify it.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import TypeVar

from analyst.agent.contract.decimals import read_decimals
from analyst.agent.contract.lists import find_lists
from analyst.agent.contract.paths import BULLET
from analyst.agent.contract.prose import Name, defined_name, is_placeholder, name_run, only_words, vocabulary
from analyst.agent.contract.statements import ANY, FILE, Statement, statements
from analyst.agent.contract.terms import Slot
from analyst.agent.file_rules import FileRule, file_format

_T = TypeVar("_T")

_TABULAR = ("csv", "tsv", "xlsx")
_MOST_STATEMENTS, _MOST_CHARS = 400, 30_000
_PLAIN = vocabulary(
    "file the a an its it of for in to be is are as must should shall has have with exact exactly these this following "
    "order only required output write create save produce use valid containing contain contains and"
)
_OF_HEADER = _PLAIN | vocabulary("header csv tsv row line first under")
_OF_KEYS = _PLAIN | vocabulary("json object single one include")

_COLUMNS = re.compile(
    r"\b(columns|header)\b((?:[ ,(]++(?:[a-z]++|FILE)\)?){0,8}?:\**+|(?: row| are| is| must be)?) ?", re.I
)
_MORE_COLUMNS = re.compile(
    r"\b(?:add|append|plus|also|additional|extra|followed by|then|keep)\b[^.]{0,40}\bcolumns?\b"
    r"|\bcolumns? (?:per|for)|any order",
    re.I,
)
_NO_PLAIN_HEADER = re.compile(r"\b(?:sheets?|tabs?|(?:no|without an?) header)\b", re.I)
_HEADERLESS = re.compile(r"(?:FILE,?|with|has|have|^) ?(?:no|without an?) header(?: row| line)?(?=[.,;)]|$)", re.I)
_SEPARATORS = {"semicolon": ";", "pipe": "|", "tab": "\t"}
# Only of the file itself, because a cell's own list is often "separated by semicolons" too.
_SEPARATED = re.compile(
    r"FILE,? \(?(?:(?:must be|is|as) (?:an? )?)?(?:(NAME)[- ](?:separated|delimited)|(?:separated|delimited) by (NAME))"
    r"|(NAME)[- ](?:separated|delimited) (?:CSV|file)"
    r"|(?:use|using|with) (?:an? )?(NAME)s? as (?:the |its )?delimiter".replace("NAME", "|".join(_SEPARATORS)),
    re.I,
)
_TITLE = re.compile(r"[A-Z][\w%#/-]*+(?: [\w%#/()-]++|(?: [A-Z(][\w%#/()-]*+){2,3})?")
_NEGATION = re.compile(r"\b(?:not|no|never|don't)\b", re.I)

_KEYS = re.compile(r"\b(?:keys|fields)\b(?: (?:are|must be))?:? ?", re.I)
_ENTRY = re.compile(
    r"(?:^each (?:\w+ )?(?:value|element|entry|item|object) (?:must |should )?(?:contains?|includes?|ha(?:ve|s))"
    r"|\b(?:array|list) of objects,? (?:each )?with)(?: exactly)?(?: the| these)?(?P<keys> keys| fields)?:? ?",
    re.I,
)
_NOT_AN_OBJECT = re.compile(
    r"(?:^|FILE:? |level (?:\w+ ){0,3}|be |is |as )(?:an? |valid |json )*+(?:array|list)\b|keyed by", re.I
)
_OPTIONAL = re.compile(
    r"\b(?:optional\w*|omit\w*|only (?:if|when|for)|if any|if (?:present|available|applicable))\b", re.I
)

_ALLOWED = re.compile(
    r"(?:In FILE, )?(?:The )?`?(\w++)`?(?: column| field)? (?:must be|is) "
    r"(?:(?:exactly )?(one of)|exactly|either)\b:? ?"
)
_BLANK = re.compile(r"\b(?:blank|empty|null|n/a|otherwise|except|unless|also|other values?)\b", re.I)
# A row of totals has no value in most columns.
_TOTAL_ROW = re.compile(r"\b(?:totals?|subtotal|summary|footer|last|final)\W? row\b", re.I)


def file_slots(task: str, paths: list[str], inputs: Sequence[str]) -> list[Slot]:
    rules = {path: FileRule(format=file_format(path)) for path in paths}
    said = list(islice(statements(task, paths, inputs), _MOST_STATEMENTS + 1)) if paths else []
    # Each statement is weighed against every other, so a task of pasted data has no rules read.
    if len(said) > _MOST_STATEMENTS or sum(len(statement.text) for statement in said) > _MOST_CHARS:
        said = []
    general = [statement for statement in said if statement.owner == ANY]
    tables = [path for path, rule in rules.items() if rule.format in _TABULAR]
    for path, rule in rules.items():
        own = [statement for statement in said if statement.owner == path]
        if path in tables:
            about_csv = [statement for statement in general if tables == [path] and "CSV" in statement.text]
            rule.columns = _columns(own + about_csv)
            if rule.format != "xlsx":
                _read_layout([statement.text for statement in own + about_csv if not statement.nested], rule)
        elif rule.format == "json":
            rule.keys, rule.entry_keys = _keys(own), _entry_keys(own)
    read_decimals(said, rules)
    _read_allowed(said, rules)
    return [Slot(name=path, type="file", file=rule) for path, rule in rules.items()]


def _read_layout(said: list[str], rule: FileRule) -> None:
    named = (_SEPARATED.search(text) for text in said if not re.search(r"\b(?:not|never|don't)\b", text, re.I))
    rule.separator = "".join(_agreed([_SEPARATORS[cue[cue.lastindex or 0].lower()]] for cue in named if cue))
    rule.headerless = any(map(_HEADERLESS.search, said))


def _columns(said: list[Statement]) -> list[str]:
    headers = []
    for statement in said:
        text = statement.text
        if _NO_PLAIN_HEADER.search(text) or (_MORE_COLUMNS.search(text) and not _NEGATION.search(text)):
            return []
        for cue in islice(_COLUMNS.finditer(text), 3):
            # To include some columns is not to have only those. A header is always whole.
            known = _OF_HEADER | {"include"} if cue[1].lower() == "header" else _OF_HEADER - {"contain", "contains"}
            lead = re.split(rf"{FILE}|[,(]| (?=with )", text[: cue.start()])[-1]
            if only_words(lead + cue[2], known) and not _NEGATION.search(text[: cue.start()]) and not statement.nested:
                headers.append(_header(text[cue.end() :], statement.below))
    return _agreed(header for header in headers if len(set(header)) == len(header) > 1)


def _header(listed: str, below: list[str]) -> list[str]:
    first = next((line.strip() for line in below if line.strip() and "```" not in line), "")
    if not listed and BULLET.match(first) and sum(1 for line in below[:3] if BULLET.match(line)) > 1:
        names = _names("", below)
        return [] if any(_OPTIONAL.search(name.words) for name in names) else [name.text for name in names]
    listed = listed or BULLET.sub("", first, count=1)
    if re.fullmatch(r"`[^`]*,[^`]*`\.?", listed):
        listed = listed.rstrip(".").strip("`")
    titles = [title.strip() for title in listed.rstrip(".").split(",")]
    if all(_TITLE.fullmatch(title) and " and " not in title for title in titles):
        return titles
    names = _names(listed, [])
    # Brackets after a name may be a remark, or part of it, as in "weight (kg)".
    return [] if any(name.words and not name.is_code for name in names) else [name.text for name in names]


def _keys(said: list[Statement]) -> list[str]:
    lists = []
    for statement in said:
        if _NOT_AN_OBJECT.search(statement.text) and only_words(statement.text.partition(" ")[0], _OF_KEYS | {"array"}):
            return []
        if not (cue := _KEYS.search(statement.text)) or statement.nested:
            continue
        lead = re.sub(r"(?i)^:|top.level", "", statement.text[: cue.start()].rpartition(FILE)[2])
        # In "`output`: an object with keys", the known word is a key.
        if only_words(lead, _OF_KEYS) and not re.search(r"[`\":]", lead):
            lists.append(_required(_names(statement.text[cue.end() :], statement.below), said))
    return _agreed(filter(None, lists))


def _entry_keys(said: list[Statement]) -> list[str]:
    lists = []
    for statement in said:
        if (cue := _ENTRY.search(statement.text)) and not statement.nested:
            names = _names(statement.text[cue.end() :], statement.below)
            if cue["keys"] or any(name.is_code for name in names):
                lists.append(_required(names, said))
    return _agreed(filter(None, lists))


def _required(names: list[Name], said: list[Statement]) -> list[str]:
    hedged = {
        word
        for statement in said
        if _OPTIONAL.search(statement.text) and not (_KEYS.search(statement.text) and "(" in statement.text)
        for word in re.findall(r"\w+", statement.text)
    }
    return [name.text for name in names if name.text not in hedged and not _OPTIONAL.search(name.words)]


def _read_allowed(said: list[Statement], rules: dict[str, FileRule]) -> None:
    cues = [(statement, cue) for statement in said if (cue := _ALLOWED.match(statement.text))]
    for statement, cue in cues:
        column, names = cue[1], _names(statement.text[cue.end() :], statement.below, choices=True)
        # "Either positive or zero" describes the values; it does not list them.
        if statement.nested or len(names) < 2 or not (cue[2] or all(name.is_code for name in names)):
            continue
        values = ["" if name.text in ("blank", "empty", "null") and not name.quoted else name.text for name in names]
        values += [""] if "null" in values else []
        near = [other for other in said if other is not statement and other.owner in (statement.owner, ANY)]
        following = said[said.index(statement) + 1 :][:1]
        if any(_widens(other.text, column, values, follows=other in following) for other in near):
            continue
        having = [path for path, rule in rules.items() if column in (*rule.columns, *rule.keys, *rule.entry_keys)]
        path = having[0] if statement.owner == ANY and len(having) == 1 else statement.owner
        if path in rules and rules[path].format in (*_TABULAR, "json"):
            rules[path].allowed[column] = values


def _widens(text: str, column: str, values: list[str], *, follows: bool) -> bool:
    """Whether this other statement may allow a value beyond `values`."""
    if _TOTAL_ROW.search(text):
        return True
    if column not in text:
        return follows and bool(_BLANK.search(text) and re.match(r"(?:it|leave|use|otherwise)\b", text, re.I))
    given = re.findall(rf"\b{column}`? ?(?:to|=|is|must be|as) [`\"']?([\w/]+)", text)
    return bool(_BLANK.search(text.replace("otherwise", ""))) or not set(given) <= set(values)


def _names(listed: str, below: list[str], *, choices: bool = False) -> list[Name]:
    """The names in the rest of a statement, else those of the list under it. None unless all can be read."""
    lines = list(takewhile(str.strip, below[1:] if below and not below[0].strip() else below))
    if listed or not lines or not BULLET.match(lines[0]):
        names = name_run(listed or " ".join(lines[:1]).strip(), choices=choices)[0]
    else:
        margin = len(lines[0]) - len(lines[0].lstrip())
        block = find_lists(list(takewhile(lambda line: not line[:margin].strip(), lines)))[0]
        names = [name for entry in block.entries if (name := defined_name(entry[0]))]
        names = names if len(names) == len(block.entries) else []
    return [] if any(is_placeholder(name.text) or "." in name.text for name in names) else names


def _agreed(readings: Iterable[list[_T]]) -> list[_T]:
    """The reading, if every statement gives the same."""
    first, *others = list(readings) or [[]]
    return first if all(other == first for other in others) else []
