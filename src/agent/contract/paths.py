"""The files that a task asks for, as opposed to those that it reads, forbids or gives as examples."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyst.agent.contract.prose import sentences
from analyst.agent.plan import is_plain_path

MOST_FILES = 100

BULLET = re.compile(r"\s*+(?:[-*+•]|\d{1,3}[.)])\s++")

_TOKEN = re.compile(r"[\w$./<{*:-][\w$./<>{}*:-]*+")
_FILE = re.compile(r"[^:]*[\w>}*]\.([a-z][a-z0-9]{0,7})", re.I)
_ROOT = re.compile(r"(?:\$\{?WORKSPACE\}?|/workspace|\.)/", re.I)
_KNOWN_ENDING = re.compile(
    r"csv|tsv|jsonl?|md|txt|xls[xm]?|png|jpe?g|webp|svg|html?|ya?ml|xml|sql|py|parquet|pdf|db|sqlite|zip|log"
    r"|ipynb|docx?|pptx?|od[st]",
    re.I,
)
_PATTERN = re.compile(r"[<{*]|YYYY|NNN|XXX")
_FILE_FOR_EACH = re.compile(
    r"\b(?:one|a|separate) (?:\w+ )?(?:file|csv|png|workbook)s? (?:per|for (?:each|every))\b", re.I
)
_VERB = r"\b(?:write|save|export|create|produce|generate|deliver|output)"
_WRITES = re.compile(
    rf"(?:{_VERB}\b[^.]{{0,60}} (?:to|as|into)|{_VERB}:?) (?:(?:an?|the|new|files?|csv|json|named|called) )*+\W?$", re.I
)
_CREATE_HEADING = re.compile(
    rf"(?:{_VERB}s?|deliverables|files to create)\b(?:(?!from|using)[\w $/`]){{0,50}}:\W*$", re.I
)
_INPUT_HEADING = re.compile(r"\W*+(?:inputs?(?: files)?|(?:do not|don't|never)(?: \w++){1,4}):\W*$", re.I)
_ALSO = re.compile(r"\W?(?: \([^()]*\))?(?:,|,? and|,? or) \W?")
_NOT_WANTED = re.compile(
    rf"(?:\b(?:not|never|don't|no need to) (?:{_VERB}|modify|overwrite|touch|edit|change|use) "
    r"(?:(?:to|an?|the|file|called|named) ){0,4}"
    r"|\b(?:not|instead of|rather than|e\.g\.|for example|such as|like),? "
    r"|\b(?:read|load|ignore|delete|existing|from) (?:the )?)\W?$",
    re.I,
)
_WANTS_A_REPLY = re.compile(r"\?(?:\s|$)|\b(?:return|respond with|reply with) (?:an? |only )?json|base-?64", re.I)


class Mention(NamedTuple):
    path: str
    """Relative to out/ if it is there, else to the workspace."""
    under_out: bool
    start: int
    end: int


def mentions(text: str) -> Iterator[Mention]:
    """
    >>> [found[:2] for found in mentions("Sum $WORKSPACE/in/a.csv into **out/b.yaml**, not https://c.org/out/d.csv.")]
    [('in/a.csv', False), ('b.yaml', True)]
    """
    for token in _TOKEN.finditer(text):
        written = token[0].rstrip(".:*-").removeprefix("**")
        if len(written) < 300 and (file := _FILE.fullmatch(written)):
            path = written[root.end() :] if (root := _ROOT.match(written)) else written
            if path.startswith("out/") or _KNOWN_ENDING.fullmatch(file[1]):
                end = token.start() + len(token[0].rstrip(".:"))
                yield Mention(path.removeprefix("out/"), path.startswith("out/"), token.start(), end)


def wanted_paths(task: str, inputs: Sequence[str]) -> list[str] | None:
    """None if it wants no files, and no paths if it wants some whose names it does not all give."""
    given = {name.lower() for name in inputs}
    given_names = {base_name(name) for name in given}
    named: dict[str, bool] = {}
    for mention in _wanted(task):
        if mention.under_out and f"out/{mention.path.lower()}" not in given:
            named[mention.path] = True
        elif not mention.under_out and base_name(mention.path.lower()) not in given_names:
            named.setdefault(mention.path, False)
    placed = {base_name(path) for path, under_out in named.items() if under_out}
    # In a request for a reply, "save it as plot.png" does not make the reply a set of files.
    if not placed and _WANTS_A_REPLY.search(task):
        return None
    paths = [
        path
        for path, under_out in named.items()
        if is_plain_path(path) and (under_out or not (base_name(path) in placed or path.startswith("in/")))
    ]
    if len(paths) > MOST_FILES or any(map(_PATTERN.search, paths)) or (paths and _FILE_FOR_EACH.search(task)):
        return []
    return paths or None


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def is_written(before: str) -> bool:
    """Whether the words before a file's name order it written."""
    return bool(_WRITES.search(before[-120:]))


def _wanted(task: str) -> Iterator[Mention]:
    heading = ""
    for line in filter(str.strip, task.splitlines()):
        bullet = BULLET.match(line)
        heading = heading if bullet else line[-200:]
        if "." not in line or (bullet and _INPUT_HEADING.match(heading)):
            continue
        listed = bool(bullet and _CREATE_HEADING.search(heading))
        for sentence in sentences(line[bullet.end() :] if bullet else line):
            wanted, previous_end = False, 0
            for mention in mentions(sentence):
                before = sentence[previous_end : mention.start][-120:]
                if _NOT_WANTED.search(before):
                    wanted = False
                elif not (previous_end and _ALSO.fullmatch(before)):
                    wanted = mention.under_out or is_written(before) or (listed and len(before) < 2)
                if wanted:
                    yield mention
                previous_end = mention.end
            listed = False
