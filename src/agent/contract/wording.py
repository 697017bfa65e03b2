"""What a few words say about one answer: its type, its image format, its size limit."""

import re

from agent.contract.terms import DEFAULT_MAX_CHARS, Slot
from agent.plan import OutputType
from tools.results import ImageFormat

_TYPE_WORDS: tuple[tuple[OutputType, str], ...] = (
    ("json", r"array|list|object|dict(?:ionary)?|map(?:ping)?|json|\w+\[\]"),
    ("integer", r"int(?:eger)?|whole number"),
    ("number", r"number|numeric|float|double|decimal"),
    ("boolean", r"bool(?:ean)?|true ?(?:/|or|\|) ?false"),
    ("string", r"str(?:ing)?|text"),
)
_DATA_URI = re.compile(r"data[ -]?ur[il]|data:image", re.I)
_BASE64 = re.compile(r"base[ -]?64", re.I)
_DRAWS = re.compile(
    r"\b(?:plot|draw|chart|graph|visuali[sz]e|histogram|scatter ?plot|heat ?map|boxplot|image|png)\b", re.I
)
_LIMIT = re.compile(
    r"(?:under|below|less than|smaller than|at most|no more than|within|up to|max(?:imum)?(?: of)?|exceed|<=?|≤)"
    r"\s*(\d[\d,_]{0,12}(?:\.\d{1,3})?)\s*(kib|mib|kb|mb|kilobytes?|megabytes?|k\b|bytes?|char)",
    re.I,
)
_UNITS = {"kib": 1024, "mib": 1024**2, "k": 1000, "m": 1000**2}


def stated_type(words: str) -> OutputType | None:
    """The type that a key's description states. "Number of rows" describes; it does not state one.

    >>> [stated_type(words) for words in ("number", "base64 PNG string", "list of strings", "the best region")]
    ['number', 'png_base64', 'json', None]
    """
    if encoding := image_encoding(words):
        return encoding
    for output_type, pattern in _TYPE_WORDS:
        follows = "" if output_type == "json" else r"(?! of\b)"
        if re.search(rf"(?:^[\W_]*(?:an? )?|\()(?:{pattern})(?!\w){follows}", words, re.I):
            return output_type
    return None


def image_encoding(words: str) -> OutputType | None:
    plain = re.sub(r"\b(?:no|not|without)(?: an?| the| any)? [`\"']?data[ :-]?(?:ur[il]|image)", "", words, flags=re.I)
    if _DATA_URI.search(plain):
        return "data_uri"
    return "png_base64" if _BASE64.search(words) else None


def likely_type(question: str) -> OutputType:
    """A guess for an answer that nobody planned, so that `missing=typed` has an empty value to give."""
    if re.match(r"\W*(?:is|are|was|were|does|do|did|has|have)\b", question, re.I):
        return "boolean"
    if re.match(r"\W*(?:(?:on|in) )?(?:which|who|when|where|name)\b", question, re.I) or _DRAWS.search(question):
        return "string"
    numeric = r"how m(?:any|uch)|\b(?:total|sum|mean|average|median|count|number|correlation|slope|percent|m(?:in|ax))"
    return "number" if re.search(numeric, question, re.I) else "string"


def mentions_drawing(slot: Slot) -> bool:
    return bool(_DRAWS.search(f"{slot.name} {slot.hint} {slot.question}".replace("_", " ")))


def with_image_terms(slot: Slot, request: str) -> Slot:
    """The slot with its image format and size limit: from its own words, else from the whole request's."""
    own = f"{slot.hint} {slot.question}"
    output_type = slot.type
    if output_type in (None, "string") and mentions_drawing(slot):
        output_type = image_encoding(own) or output_type
    return slot.model_copy(
        update={
            "type": output_type,
            "image_format": _image_format(own) or _image_format(request) or "png",
            "max_chars": _size_limit(own) or _size_limit(request) or DEFAULT_MAX_CHARS,
        }
    )


def forbids_network(request: str) -> bool:
    """
    >>> forbids_network("Do not use network access."), forbids_network("Do not draw the network.")
    (True, False)
    """
    means = r"(?:the |any )?(?:internet|web(?! ?(?:page|site))|network(?= access| calls?| requests?| conn|,| or |\.|$))"
    pattern = (
        rf"(?:do not|don't|never|must not|may not|without) (?:go(?:ing)? online|(?:us|access|call)\w* {means})"
        r"|\b(?:no|without) (?:internet|network|web) (?:access|calls?|requests?)|\b(?:work|stay|run) offline"
    )
    return bool(re.search(pattern, request, re.I | re.M))


def _image_format(words: str) -> ImageFormat | None:
    found = re.search(r"image/(png|webp|jpe?g)", words, re.I) or re.search(r"(?<!\.)\b(png|webp|jpe?g)\b", words, re.I)
    if not found:
        return None
    name = found[1].lower()
    return "png" if name == "png" else "webp" if name == "webp" else "jpeg"


def _size_limit(words: str) -> int | None:
    """The tightest size that is stated. A short one, as in "under 200 characters", is about prose."""
    sizes = (
        int(float(re.sub("[,_]", "", number)) * (_UNITS.get(unit.lower()) or _UNITS.get(unit[0].lower(), 1)))
        for number, unit in _LIMIT.findall(words)
    )
    return min((size for size in sizes if size >= 1000), default=None)
