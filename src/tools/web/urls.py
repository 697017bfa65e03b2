"""URLs in text, and how two of them compare."""

import re
from urllib.parse import urlsplit

NEXT_LABEL = re.compile(
    r"^(?:(?:go to )?(?:the )?next(?: page| results| \d+)?|older(?: posts| entries)?|more results"
    r"|(?:load|show|view|see) (?:\d+ )?more(?: (?!about|info|detail)[a-z]+)?|weiter|nächste(?: seite)?"
    r"|(?:page )?suivante?|siguiente|próxim[ao]|volgende|次へ|下一页|[›»>→])[ ›»>→….]*$",
    re.IGNORECASE,
)
"""What a control that leads to more of a list says. The browser runs this pattern too."""

_URL = re.compile(r"""https?://[^\s<>"`“”«»，。、；）」]+""", re.IGNORECASE)
_OPENERS = {")": "(", "]": "[", "}": "{"}


def find_urls(text: str) -> list[str]:
    """The http and https URLs of a text, in order, each once, without the punctuation around them.

    >>> find_urls("See [this](https://a.example/Mercury_(planet)), or http://b.example/x?y=1.")
    ['https://a.example/Mercury_(planet)', 'http://b.example/x?y=1']
    """
    apart = re.sub(r"(\]\(|[,;|])(?=https?://)", r"\1 ", text)
    urls = (_trim(found) for found in _URL.findall(apart))
    return list(dict.fromkeys(url for url in urls if site(url)))


def site(url: str) -> str:
    """The host without `www.`, and its port if it has one. Empty for a URL without a usable host.

    >>> site("https://www.shop.example/a"), site("http://shop.example:81/"), site("mailto:a@shop.example")
    ('shop.example', 'shop.example:81', '')
    """
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").removeprefix("www.")
        return host if parts.port in (None, 80, 443) else f"{host}:{parts.port}"
    except ValueError:
        return ""


def _trim(url: str) -> str:
    depth = dict.fromkeys(_OPENERS.values(), 0)
    for at, character in enumerate(url):
        if character in depth:
            depth[character] += 1
        elif character in _OPENERS:
            depth[_OPENERS[character]] -= 1
            if depth[_OPENERS[character]] < 0:
                url = url[:at]
                break
    return url.rstrip(".,;:!?'’*…|([")
