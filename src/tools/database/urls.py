"""Database URLs: telling one, taking it apart, and removing its password."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from analyst.tools.errors import ToolError

_SCHEME = r"(?:postgres(?:ql)?|mysql|mariadb)(?:\+\w+)?://"
_SECRET = r"\w*(?:password|passwd|pwd)"
# People paste passwords unescaped, so one ends at the first @ after which the rest is a host, a database and options.
_URL = re.compile(
    rf"""(?P<scheme>{_SCHEME})
    (?:(?P<user>[^:/?]*)(?::(?P<password>.*?))?@)??
    (?P<place>(?P<host>\[[^\]@]*\]|[^:/?#@\[]*)(?::(?P<port>\d+))?(?:/(?P<database>[^?@]*))?)
    (?:\?(?P<options>[^@]*|(?:[^@]*&)?(?:user|{_SECRET})=.*))?""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_IN_TEXT = re.compile(
    rf"""(?<=(?P<quote>["'`])){_SCHEME}(?:(?!{_SCHEME})\S)*?(?=(?P=quote)(?:[\s,;:.)\]}}]|$))
    | {_SCHEME}[^\s:/@]*:(?!\d+\b)[^\s@]*(?:\ [^\s@]*){{1,6}}@\S*  # a password with spaces
    | {_SCHEME}(?:(?!{_SCHEME})\S)*""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Address:
    postgres: bool
    host: str
    port: int
    database: str
    user: str
    password: str = field(repr=False)
    options: dict[str, str] = field(repr=False)

    def __str__(self) -> str:
        return f"the database {self.database or self.user} at {self.host or 'localhost'}:{self.port}"


def is_database_url(text: str) -> bool:
    return bool(re.match(_SCHEME, text.strip(), re.IGNORECASE))


def without_secrets(text: str) -> str:
    """
    >>> without_secrets("Use postgresql://ann:p@ss/w#rd@db:5432/shop?sslmode=require&password=x now")
    'Use postgresql://ann@db:5432/shop?sslmode=require now'
    """
    return _IN_TEXT.sub(lambda found: _without_password(found[0]), text)


def shown(url: str) -> str:
    """Like `without_secrets`, for a text that is known to be one URL, whatever its password holds."""
    return _without_password(url.strip())


def database_name(url: str) -> str:
    """
    >>> database_name("mysql://ann@db/web-shop")
    'web_shop'
    """
    found = _URL.fullmatch(shown(url))
    return re.sub(r"\W", "_", unquote((found and found["database"]) or "db"))


def parse(url: str) -> Address:
    found = _URL.fullmatch(url.strip())
    if not found or int(found["port"] or 0) > 65535:
        raise ToolError(
            f"{shown(url)} is not a database URL. Write it as postgresql://user:password@host:port/database."
        )
    options = {key: unquote(value) for key, _, value in (pair.partition("=") for pair in _options(found))}
    user, password, database = (unquote(found[part] or "") for part in ("user", "password", "database"))
    postgres = found["scheme"].lower().startswith("postgres")
    return Address(
        postgres=postgres,
        host=options.pop("host", unquote(found["host"].strip("[]"))),
        port=int(found["port"] or (5432 if postgres else 3306)),
        database=options.pop("dbname", database),
        user=options.pop("user", user),
        password=options.pop("password", password),
        options=options,
    )


def _options(found: re.Match[str]) -> list[str]:
    return re.split(r"&(?=[\w-]+=)", found["options"]) if found["options"] else []


def _without_password(url: str) -> str:
    found = _URL.fullmatch(url)
    if not found:  # Where the password ends is not known, so all that may be a part of it goes.
        url = re.sub(rf"(?is)[?&]{_SECRET}=.*", "", url)
        return re.sub(r"(?s)(://[^:]*):(?:.*(?=@)|(?!\d+\W*$).*)", r"\1", url, count=1)
    kept = "&".join(pair for pair in _options(found) if not re.match(f"(?i){_SECRET}=", pair))
    user = "" if found["user"] is None else f"{found['user']}@"
    return f"{found['scheme']}{user}{found['place']}{'?' * bool(kept)}{kept}"
