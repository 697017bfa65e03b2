"""What a column's name says about it."""

from __future__ import annotations

import re
from functools import lru_cache

from analyst.tools.catalog import Column
from analyst.tools.words import words

_ID = r"id|uuid|guid|key|no|nr|num|number|code|ref|reference"
_NUMBERED = (
    "account|aisle|bib|booking|bus|client|customer|employee|flight|gate|invoice|item|movie|order|patient|platform"
    "|product|room|route|seat|session|station|store|student|ticket|train|transaction|user|visit|ward|zone"
)
_CODES = r"zip|zipcode|postcode|phone|telephone|sku|isbn|ean|upc|barcode|fips|ssn"
_ENDS_IN_ID = re.compile(r"(?:[aou]|val|sol|hybr|gr|ac|cov|lip|rap|hum|madr|dav|pyram|morb|turb|rig)id$")
"""Words such as paid and humid, as against userid."""
_QUANTITY = re.compile(r"\b(?:of|per|total|count|sum|avg|average|mean|ha|is)\b|^(?:n|no|num|number) ")


@lru_cache(maxsize=4096)
def spaced(name: str) -> str:
    """
    >>> spaced("CustomerID"), spaced("Order #"), spaced("userid"), spaced("unit_prices")
    ('customer id', 'order no', 'user id', 'unit price')
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    text = re.sub(rf"^({_NUMBERED})(no|number|key)$", r"\1 \2", " ".join(words(name)))
    return text if _ENDS_IN_ID.search(text) else re.sub(r"^([a-z]{3,})id$", r"\1 id", text)


def says(name: str, pattern: str) -> bool:
    """Whether the name holds one of the words, in the singular, that `pattern` lists."""
    return re.search(rf"\b(?:{pattern})\b", spaced(name)) is not None


def identified(name: str) -> str | None:
    """What an id column identifies: empty if its name does not say, and None if it is no id.

    >>> [identified(name) for name in ("Order ID", "id_sale", "ID", "No. of Guests", "paid")]
    ['order', 'sale', '', None, None]
    """
    text = spaced(name)
    found = re.fullmatch(rf"(?:(.+) )?(?:{_ID})|id (.+)", text)
    return None if not found or _QUANTITY.search(text) else found[1] or found[2] or ""


def is_whole(column: Column) -> bool:
    return column.kind == "number" and "INT" in column.type


def is_label_number(column: Column) -> bool:
    """A number that names a thing. `flight` does, and `flights` counts them."""
    if not is_whole(column) or column.unit or spaced(column.name) in ("no", "num", "number"):
        return False
    named = re.fullmatch(_NUMBERED, column.name.lower()) or re.search(rf"\b(?:{_CODES})$", spaced(column.name))
    return identified(column.name) is not None or (bool(named) and not _QUANTITY.search(spaced(column.name)))


def is_time(column: Column) -> bool:
    named = re.fullmatch(r"(?:\w+ )?(?:year|month|week|day|quarter|period|date)|time", spaced(column.name))
    return column.kind == "date" or (bool(named) and not column.name.lower().endswith("s"))


def is_amount(column: Column) -> bool:
    return column.kind == "number" and not is_label_number(column) and not is_time(column)
