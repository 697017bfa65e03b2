"""What a few words say: an answer's type, image format and size limit, and whether the network may be used."""

import re
from typing import NamedTuple

from analyst.agent.contract.prose import only_words, sentences_with, vocabulary
from analyst.agent.contract.terms import DEFAULT_MAX_CHARS, Slot
from analyst.agent.plan import OutputType
from analyst.tools.results import ImageFormat

ANSWERING = re.compile(
    r"\b(?:return(?:ed)?|respond|response|reply|answers?|output|give|provide|produce|fill|write|send|emit|want|need)\b",
    re.I,
)
DATA = re.compile(
    r"\b(?:data(?:set)?|inputs?|files?|rows?|records?|lines?|logs?|columns?|events?|payloads?|config|api|attach\w+)\b"
    r"(?! ur[il])",
    re.I,
)

_TYPE_WORDS: dict[OutputType, str] = {
    "json": r"(?:json )?(?:array|list|object|dict(?:ionary)?|map(?:ping)?)|json|\w{1,20}\[\]",
    "integer": r"int(?:eger)?|whole number",
    "number": r"number|numeric|float|double|decimal",
    "boolean": r"bool(?:ean)?|true ?(?:/|or|\|) ?false",
    "string": r"str(?:ing)?|text",
}
# A type's word is followed by a stop or one of these. "List price" and "number of rows" describe; they state no type.
_QUALIFIER = r"with|in|rounded|between|under|mapping|keyed|from|containing|representing|indicating|value|to|or null"
_STATED = {
    output_type: re.compile(
        rf"(?:^[\W_]*+(?:an? )?|\()(?:{words})"
        rf"(?= ?(?:$|[^\w\s|/-]|- |\| ?null)| (?:{_QUALIFIER}{'|of' if output_type == 'json' else ''})\b)",
        re.I,
    )
    for output_type, words in _TYPE_WORDS.items()
}
_SEVERAL = re.compile(r"\b(?:list|array|each|per)\b", re.I)
_DATA_URI = re.compile(r"data[ -]?ur[il]|data:image", re.I)
_NO_DATA_URI = re.compile(
    r"\b(?:no|not|without|omit|strip|never)(?: (?:an?|the|any|as|add|use|include|including|prepend|leading)){0,4}"
    r" [`\"']?data[ :-]{0,2}(?:ur[il]|image)",
    re.I,
)
_BASE64 = re.compile(r"base[ -]?64", re.I)
_DRAWS = re.compile(
    r"\b(?:plot|draw|chart|graph|visuali[sz]e|histogram|scatter ?plot|heat ?map|boxplot|image|png)\b", re.I
)
_ORDERS_DRAWING = re.compile(
    r"\W*+(?:plot|draw|chart|graph|visuali[sz]e|(?:create|make|generate)\b.{0,40}(?:plot|chart|graph|histogram))\b",
    re.I,
)
_ON_IMAGES = re.compile(r"base[ -]?64|data[ :-]?(?:ur[il]|image)|\b(?:chart|plot|image|figure|png|webp)s?\b", re.I)
_FORMAT = re.compile(r"(?<!\.)(?<!attached )(?<!not )\b(png|webp|jpe?g)s?\b", re.I)
_LIMIT = re.compile(
    r"(?P<before>(?:under|below|less than|smaller than|at most|no (?:more|larger|bigger|longer) than|within|up to"
    r"|exceed|(?:max(?:imum|\.)?|limit(?:ed)?)(?: (?:file |image )?(?:size|length))?(?: of| is| to|:)?|<=?|≤) ?)?"
    r"(?<![\d,_.])(?P<number>\d[\d,_]{0,12}+(?:\.\d{1,3})?) ?"
    r"(?P<unit>kib|mib|kb|mb|kilobyte|megabyte|k(?= char| byte)|byte|char)"
    r"(?(before)|\w*+ (?:or (?:less|fewer|smaller|under)|at most|max))",
    re.I,
)
_ON_SIZES = re.compile(r"(?<![a-z])(?:[km]i?b|\w{0,4}bytes?|char\w{0,6})\b", re.I)
# A sentence with a limit and no other words than these has no subject of its own, so it is about the image.
_OF_A_BARE_LIMIT = vocabulary(
    "keep it them each the its their size length total string strings result output response answer whole encoded "
    "must should be is stay not do please ensure make sure that in of a an and has to needs limit file"
)
_UNITS = {"kib": 1024, "mib": 1024**2, "k": 1000, "m": 1000**2}

# An order or a statement to the reader. "Homes with no internet access" is about the data.
_NETWORK = r"(?:the |any )?(?:internet|web|network)(?: access| calls?| requests?| connections?)?"
_FORBIDS_NETWORK = re.compile(
    r"(?:(?:^\W*+|[,;:] |\b(?:you|please|and) )(?:do not|don't|never|(?:must|may|should) not) "
    r"(?:go online|(?:use|access|call|make|browse|search) "
    rf"(?:[\w ]{{1,30}}(?:,| or|, or) ){{0,3}}{_NETWORK}(?=[,.;]| or | and | at all| for |$))"
    r"|(?:^\W*+|[,;:] |\b(?:you have|there is) )no (?:internet|network)(?: access| calls?| requests?|(?=[.,;]|$))"
    r"(?! (?:means|is (?:coded|recorded)))"
    rf"|\b(?:it|this|task|work) without (?:using )?{_NETWORK}(?=[,.;]|$)"
    r"|(?:^\W*+|\b(?:must|and) )(?:work|stay|run) (?:\w+ly )?offline"
    r"|^\W*+(?:internet|network) access is (?:not (?:allowed|permitted|available)|forbidden|disabled|prohibited))",
    re.I,
)
_ON_NETWORK = re.compile(r"internet|web|network|online|offline", re.I)
_EXCEPTION = re.compile(r"\b(?:except|other than|apart from|beyond|unless|else)\b|\?$", re.I)


class ImageTerms(NamedTuple):
    format: ImageFormat = "png"
    max_chars: int = DEFAULT_MAX_CHARS


def describes_input(sentence: str) -> bool:
    """
    >>> describes_input("Each record has these keys:"), describes_input("From the data, return these keys:")
    (True, False)
    """
    return bool(DATA.search(sentence) or re.search(r"\w\.json", sentence)) and not ANSWERING.search(sentence)


def is_negated(sentence: str) -> bool:
    """
    >>> is_negated("Do not return these keys:"), is_negated("Return these keys, not prose:")
    (True, False)
    """
    return bool(re.search(r"\b(?:not|never|don't)\b", ANSWERING.split(sentence, maxsplit=1)[0], re.I))


def stated_type(words: str) -> OutputType | None:
    """The type that a key's description states.

    >>> [stated_type(words) for words in ("number", "base64 PNG string", "list of strings", "list price")]
    ['number', 'png_base64', 'json', None]
    """
    places = {kind: found.start() for kind, pattern in _STATED.items() if (found := pattern.search(words))}
    stated = min(places, key=places.__getitem__, default=None)
    if stated in (None, "string") and (encoding := image_encoding(words)):
        return encoding
    # In "the top names (string), as a list", the type in brackets is that of each part.
    return None if stated and stated != "json" and places[stated] and _SEVERAL.search(words) else stated


def image_encoding(words: str) -> OutputType | None:
    if _DATA_URI.search(_NO_DATA_URI.sub("", words)):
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


def asks_for_drawing(sentence: str) -> bool:
    return bool(_ORDERS_DRAWING.match(sentence))


def mentions_drawing(slot: Slot) -> bool:
    return bool(_DRAWS.search(f"{slot.name} {slot.hint} {slot.question}".replace("_", " ")))


def image_terms(request: str) -> ImageTerms:
    """What holds for an image that has no terms of its own. A size or format in other sentences is about the data."""
    about_images = " ".join(text for text in sentences_with(_ON_IMAGES, request) if not text.endswith("?"))
    bare = [text for text in sentences_with(_ON_SIZES, request) if _is_bare_limit(text)]
    limits = _size_limits(" ".join([about_images, *bare]))
    return ImageTerms(_image_format(about_images) or "png", min(limits, default=DEFAULT_MAX_CHARS))


def with_image_terms(slot: Slot, usual: ImageTerms) -> Slot:
    """The slot with its encoding, image format and size limit."""
    own = f"{slot.question} {slot.hint}"
    output_type = slot.type
    is_query = re.match(r"\W*(?:how many|which|is|are|does)\b[^?]*\?\s*$", own, re.I)
    if output_type in (None, "string") and not is_query and (mentions_drawing(slot) or "encode" in own.lower()):
        output_type = image_encoding(own) or output_type
    # The last size is the image's, as in "Plot the files under 2 kB, as a PNG under 50 kB".
    max_chars = [usual.max_chars, *_size_limits(own)][-1]
    image_format = _image_format(own) or usual.format
    return slot.model_copy(update={"type": output_type, "image_format": image_format, "max_chars": max_chars})


def forbids_network(request: str) -> bool:
    """
    >>> forbids_network("Do not use network access."), forbids_network("Do not draw the network.")
    (True, False)
    """
    said = sentences_with(_ON_NETWORK, request)
    return any(_FORBIDS_NETWORK.search(text) and not _EXCEPTION.search(text) for text in said)


def _image_format(words: str) -> ImageFormat | None:
    found = re.search(r"image/(png|webp|jpe?g)", words, re.I) or _FORMAT.search(words)
    if not found:
        return None
    name = found[1].lower()
    return "png" if name == "png" else "webp" if name == "webp" else "jpeg"


def _is_bare_limit(sentence: str) -> bool:
    return len(sentence) < 200 and only_words(
        re.sub(rf"(?i)(?:{_LIMIT.pattern})\w*(?: char\w+| bytes)?", "", sentence), _OF_A_BARE_LIMIT
    )


def _size_limits(words: str) -> list[int]:
    """A short one, as in "under 200 characters", is about prose."""
    sizes = (
        int(float(re.sub("[,_]", "", number)) * (_UNITS.get(unit.lower()) or _UNITS.get(unit[0].lower(), 1)))
        for _, number, unit in _LIMIT.findall(words)
    )
    return [size for size in sizes if size >= 1000]
