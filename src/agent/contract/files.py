"""The files that a task asks for, and what it says about each.

A rule that is read wrongly would reject a right file, so only plain statements are taken.
"""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from agent.contract.terms import FileRule, Slot, file_format

_ENDINGS = "csv|tsv|jsonl|json|md|txt|xlsx|png|jpe?g|webp"
_NAME = rf"((?:[\w.-]{{1,80}}/){{0,8}}[\w-][\w.-]{{0,120}}\.(?:{_ENDINGS}))(?![\w/])"
_UNDER_OUT = re.compile(rf"(?:\$\{{?WORKSPACE\}}?/|(?<![\w/.-])(?:\./)?)out/{_NAME}", re.I)
_WRITTEN = re.compile(
    rf"\b(?:(?:write|save|export)\b[^.\n]{{0,60}}? (?:to|as|into)|write|create|produce|generate) (?:a |the )?"
    rf"(?:file )?(?:named |called )?[`\"']?{_NAME}",
    re.I,
)
_CREATE_HEADING = re.compile(
    r"\W*(?:create|write|produce|deliverables|output files|files to create)[\w ]{0,25}:\W*", re.I
)
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_WORD = r"[`\"']?[\w%/-]+[`\"']?"
_WORDS = rf"{_WORD}(?:(?:, ?(?:and |or )?| and | or ){_WORD})*"
_COUNTS = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_ORDER_WORDS = re.compile(r"first|last|est\b|order|asc|desc|revers|alphab|high|low|recent|before|then", re.I)
_MONEY = re.compile(r"amount|revenue|price|cost|spend|budget|balance|(?:^|_)(?:usd|eur|gbp|fees?)(?:_|$)", re.I)


def file_slots(task: str, inputs: list[str]) -> list[Slot]:
    lines = [line[:2000] for line in task.splitlines()]
    rules = {path: FileRule(format=file_format(path)) for path in _paths(task, lines, inputs)}
    if not rules:
        return []
    owners = _owners(lines, list(rules))
    for read in _PASSES:
        for number, owner in enumerate(owners):
            read(lines[number], lines[number + 1 : number + 40], rules.get(owner or ""), list(rules.values()))
    return [Slot(name=path, type="file", file=rule) for path, rule in rules.items()]


def _paths(task: str, lines: list[str], inputs: list[str]) -> list[str]:
    paths = _UNDER_OUT.findall(task)
    if not paths:
        paths = _WRITTEN.findall(task)
        for number, line in enumerate(lines):
            if _CREATE_HEADING.fullmatch(line):
                paths += [name[1] for item in _bullets(lines[number + 1 :]) if (name := re.match(rf"\W?{_NAME}", item))]
        given = {PurePosixPath(name).name.lower() for name in inputs}
        paths = [path for path in paths if PurePosixPath(path).name.lower() not in given]
    return [path for path in dict.fromkeys(paths) if ".." not in path.split("/")]


def _owners(lines: list[str], paths: list[str]) -> list[str | None]:
    """The file that each line is about: the one that it names, else the one that heads its paragraph."""
    only = paths[0] if len(paths) == 1 else None
    owners: list[str | None] = []
    section, after_heading = only, False
    for line in lines:
        named = [path for path in paths if re.search(rf"(?<![\w-]){re.escape(PurePosixPath(path).name)}", line)]
        if not line.strip():
            section = section if after_heading else only
        elif len(named) == 1 and (line.rstrip().endswith(":") or (section is None and not _BULLET.match(line))):
            section = named[0]
        # A line that only refers to another file, as in "Sum all a.csv rows", stays in its section.
        subject = named[0] if len(named) == 1 and re.search(rf"\.(?:{_ENDINGS})\W? (?:must|should)", line) else None
        about_input = not named and re.search(rf"\.(?:{_ENDINGS})\W? (?:has|have|contains|columns)", line)
        owners.append(None if about_input else subject or section or (named[0] if len(named) == 1 else None))
        after_heading = line.rstrip().endswith(":") or line.startswith("#") or (after_heading and not line.strip())
    return owners


def _read_columns(line: str, below: list[str], rule: FileRule | None, rules: list[FileRule]) -> None:
    tabular = [other for other in rules if other.format in ("csv", "tsv", "xlsx")]
    if rule is None and len(tabular) == 1 and re.search(r"\b(?:must|exact|output)", line, re.I):
        rule = tabular[0]
    cue = re.search(r"\b(?:columns|header)\b[^:`]{0,40}(?::|(?=`))(.*)", line, re.I)
    if not cue or rule is None or rule.columns or rule not in tabular or re.search(r"\b(?:input|sheet)", line, re.I):
        return
    listed = cue[1].strip() or next((text for text in below if text.strip() and "```" not in text), "")
    names = [name.strip(" `\"'") for name in re.split(r",(?: and )?", _BULLET.sub("", listed).strip().rstrip("."))]
    if len(names) > 1 and all(re.fullmatch(r"[\w%#/-]+(?: [\w%#/-]+){0,2}", name) for name in names):
        rule.columns = [] if any(" and " in name for name in names) else names


def _read_sort(line: str, below: list[str], rule: FileRule | None, rules: list[FileRule]) -> None:
    cue = re.search(r"\b(?:sort|sorted|order|ordered)(?: \w+){0,2} by (.+)", line, re.I)
    if not cue or rule is None or rule.sort:
        return
    clause = re.sub(
        r",? \(?(?:in )?(asc|desc)(?:ending)?\b(?: order)?\)?", r" \1", cue[1].partition(". ")[0], flags=re.I
    )
    for part in re.split(r",? (?:and )?then(?: by)? |, | and ", clause.rstrip(". ")):
        column, _, direction = part.replace("`", "").partition(" ")
        if column not in rule.columns or direction.lower() not in ("", "asc", "desc"):
            # What follows may qualify the key before it, as in "by risk, highest first".
            rule.sort = rule.sort[:-1] if _ORDER_WORDS.search(part) else rule.sort
            return
        rule.sort.append((column, "desc" if direction.lower() == "desc" else "asc"))


def _read_decimals(line: str, below: list[str], rule: FileRule | None, rules: list[FileRule]) -> None:
    start = 0
    for cue in re.finditer(rf"(\d|{'|'.join(_COUNTS)}) decimals?\b", line, re.I):
        subject, start = line[start : cue.start()].lower(), cue.end()
        if re.search(r"at most|up to|at least|except", line, re.I):
            return
        places = int(_COUNTS.get(cue[1].lower(), cue[1]))
        kinds = re.findall(r"(\w+) (?:fields|columns|values)", subject)
        money = re.search(r"\b(?:money|monetary|currency|amounts)\b", subject)
        for target in [rule] if rule and rule.columns else rules:
            for column in target.columns:
                parts = column.lower().split("_")
                is_percentage = "percentages" in subject and {"pct", "percent"} & set(parts)
                if is_percentage or column.lower() in re.findall(r"\w+", subject):
                    target.decimals[column] = places
                elif not {"count", "id", "pct", "percent", "rate", "ratio", "rank", "year"} & set(parts) and (
                    set(kinds) & set(parts) or (money and _MONEY.search(column))
                ):
                    target.decimals.setdefault(column, places)


def _read_keys(line: str, below: list[str], rule: FileRule | None, rules: list[FileRule]) -> None:
    if rule is None or rule.format != "json":
        return
    each = r"\beach (?:\w+ )?(?:value|element|entry|item|object) (?:must |should )?(?:contains?|includes?|ha(?:ve|s))"
    if entry := re.search(rf"{each}(?: the)?(?: keys| fields)?:? ({_WORDS})\.?\s*$", line, re.I):
        rule.entry_keys = rule.entry_keys or _split(entry[1])
    elif not rule.keys and (
        top := re.search(rf"(?:json|object|top-level)[\w -]* keys:? ?({_WORDS})?\.?\s*$", line, re.I)
    ):
        listed = _split(top[1]) if top[1] else [item.strip("`\"'") for item in _bullets(below)]
        if not re.search(r"\b(?:each|array|list)\b", line, re.I) and all(
            re.fullmatch(r"[\w-]+", key) for key in listed
        ):
            rule.keys = listed


def _read_allowed(line: str, below: list[str], rule: FileRule | None, rules: list[FileRule]) -> None:
    cue = re.fullmatch(
        rf"`?(\w+)`? (?:must be|is) (?:exactly one of|one of|exactly|either):? ({_WORDS})\.?",
        _BULLET.sub("", line).strip(),
    )
    if cue and len(values := _split(cue[2])) > 1:
        for target in [rule] if rule else [other for other in rules if cue[1] in other.columns]:
            target.allowed[cue[1]] = values


def _read_mentions(line: str, below: list[str], rule: FileRule | None, rules: list[FileRule]) -> None:
    cue = re.search(r"\b(?:mention|include|contain|name|state)s?\b(.*)", line, re.I)
    hedged = re.search(r"\b(?:not|never|if|any|each|every|or|such as|e\.g)\b", line, re.I)
    if cue and not hedged and rule and rule.format in ("md", "txt"):
        rule.mentions += re.findall(r"[\"“]([^\"”]{2,60})[\"”]", cue[1])


def _bullets(lines: list[str]) -> list[str]:
    """The items of the list that starts at the first line that is not blank."""
    items: list[str] = []
    indent = None
    for line in lines:
        if not line.strip() and not items:
            continue
        depth = len(line) - len(line.lstrip())
        if not (bullet := _BULLET.match(line)) or (indent is not None and depth != indent):
            break
        indent = depth
        items.append(line[bullet.end() :].strip())
    return items


def _split(words: str) -> list[str]:
    return [word.strip("`\"'") for word in re.split(r", ?(?:and |or )?| and | or ", words)]


_PASSES: tuple[Callable[[str, list[str], FileRule | None, list[FileRule]], None], ...] = (
    _read_columns,
    _read_sort,
    _read_decimals,
    _read_keys,
    _read_allowed,
    _read_mentions,
)
