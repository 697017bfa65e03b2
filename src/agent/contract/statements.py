"""A task's statements, each with the output file that it is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analyst.agent.contract.paths import BULLET, Mention, base_name, is_written, mentions
from analyst.agent.contract.prose import sentences

FILE = "FILE"
"""Stands for the file's name in a statement's text."""
ANY = "/any"
"""The owner of a statement that is about no file in particular."""
_NONE = "/none"
"""The owner of one that is about an input, or whose file is in doubt."""

_ON_INPUT = re.compile(
    r"\W*+(?:(?:the|each|every|all|an?|both) )?"
    r"(?:inputs?\b|(?:source|raw|original|attached) (?:data|files?|tables?|rows?)"
    r"|(?:data(?:set)?|log|export|tables?) (?:is|are|has|have|contains?|comes?)\b)",
    re.I,
)
_DESCRIBES = re.compile(r"\b(?:columns|header|keys|fields:|ha(?:s|ve)|(?:is|are) (?:one|either|sorted|ordered))", re.I)
_DEMANDS = re.compile(r"\b(?:must|should|output|exact\w*|requirements)\b", re.I)
_GENERAL_HEADING = re.compile(r"\W*+(?:\w+ )?(?:rules|general|constraints|prohibitions|notes)\W*$", re.I)
_CONDITION = re.compile(r"\W*+(?:if|when|unless|otherwise|for|only|optional\w*)\b", re.I)
_LONGEST_LINE = 2000
_MOST_BELOW = 200


@dataclass(frozen=True)
class Statement:
    text: str
    owner: str
    """A file's path, or `ANY`."""
    nested: bool
    """It stands under a condition, or under an item that may be about a part of the file."""
    below: list[str]
    """The lines after it, if it ends its line with a colon."""


@dataclass(frozen=True)
class _Scope:
    indent: int
    owner: str
    nested: bool = False


def statements(task: str, paths: list[str], inputs: Sequence[str]) -> Iterator[Statement]:
    """A statement is about the file that it names, else that of the item, paragraph or section that it is in."""
    lines = [line if len(line) <= _LONGEST_LINE else "" for line in task.splitlines()]
    given = {base_name(name) for name in inputs} | {base_name(m.path) for m in mentions(task) if m.path[:3] == "in/"}
    known = {base_name(path): path for path in paths if sum(base_name(p) == base_name(path) for p in paths) == 1}
    known |= {path: path for path in paths}

    def owner_of(mention: Mention) -> str:
        return known.get(mention.path, _NONE) if mention.under_out or mention.path not in given else _NONE

    section, heading = ANY, ""
    scopes: list[_Scope] = []
    after_heading = False
    for number, line in enumerate(lines):
        if not line.strip() or line.lstrip().startswith("```"):
            scopes = scopes if after_heading or line.strip() else []
            continue
        bullet = BULLET.match(line)
        text = line[bullet.end() :] if bullet else line.strip()
        # An item is deeper than a paragraph at the same margin.
        indent = 2 * (len(line) - len(line.lstrip())) + bool(bullet)
        while scopes and scopes[-1].indent >= max(indent, 1):
            scopes.pop()
        after_heading = line.rstrip("*").endswith(":") or line.startswith("#")
        if line.startswith("#"):
            section, scopes = ANY, []
        elif not bullet and _GENERAL_HEADING.match(line) and section == ANY:
            scopes = []
        outer = scopes[-1] if scopes else _Scope(0, section)
        owner, names_file = outer.owner, False
        pieces = [piece for sentence in sentences(text) for piece in _pieces(sentence)]
        for position, (piece, mention) in enumerate(pieces, 1):
            if mention:
                before = piece.partition(FILE)[0]
                is_subject = len(before.split()) < 2 or is_written(before) or (after_heading and not bullet)
                named = owner_of(mention)
                # "Sum the rows of a.csv", among the rules of b.csv, is about neither for certain.
                owner = named if is_subject or outer.owner in (ANY, _NONE, named) else _NONE
                names_file = True
            elif _ON_INPUT.match(piece):
                owner = _NONE
            elif owner == _NONE and re.match(r"\W*+(?:the )?output\b", piece, re.I):
                owner = ANY
            # A description that names no file and demands nothing may be of the data.
            binds = owner != ANY or _DEMANDS.search(f"{heading} {piece}") or not _DESCRIBES.search(piece)
            if owner != _NONE and binds:
                below = lines[number + 1 : number + _MOST_BELOW] if position == len(pieces) and after_heading else []
                sole = paths[0] if owner == ANY and len(paths) == 1 else owner
                yield Statement(piece, sole, outer.nested and not names_file, below)
        section = owner if line.startswith("#") else section
        heading = line if after_heading and not bullet else heading if bullet else ""
        scope = _Scope(indent, owner, not names_file and (bool(bullet) or bool(_CONDITION.match(text))))
        scopes = [*scopes, scope] if indent else [scope]


def _pieces(sentence: str) -> Iterator[tuple[str, Mention | None]]:
    """The sentence, cut before each file's name but the first."""
    found = list(mentions(sentence))
    if not found:
        yield sentence, None
    for position, mention in enumerate(found):
        end = found[position + 1].start if position + 1 < len(found) else len(sentence)
        before = "" if position else sentence[: mention.start].rstrip("`\"'")
        yield before + FILE + sentence[mention.end : end].lstrip("`\"'"), mention
