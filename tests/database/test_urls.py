import json
import subprocess
import sys

import pytest

from analyst.tools.database import is_database_url, without_secrets
from analyst.tools.database.urls import parse, shown
from analyst.tools.errors import ToolError

PASSWORDS = ["plain", "p@ss", "a/b#c?d", "x@y/z#w", "5432", "12/34", "with space", "100%", "q'uo\"te", "a:b&c=d", "pä§"]


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg2", "MySQL", "mariadb+pymysql"])
def test_a_password_is_found_as_typed_and_removed(scheme, password):
    url, clean = (
        f"{scheme}://ann:{password}@db.test:99/shop?sslmode=require",
        f"{scheme}://ann@db.test:99/shop?sslmode=require",
    )
    address = parse(url)
    assert is_database_url(url)
    assert (address.user, address.password, address.host, address.port) == ("ann", password, "db.test", 99)
    assert shown(url) == clean
    assert without_secrets(f"Use {url} and ask bo@x.test") == f"Use {clean} and ask bo@x.test"
    assert json.loads(without_secrets(json.dumps({"a": url, "b": "c:d@e"}))) == {"a": clean, "b": "c:d@e"}
    assert password not in repr(address)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("postgresql://db:5432/shop?password=a@b&user=ann", "postgresql://db:5432/shop?user=ann"),
        ("postgresql:///shop?host=/run/pg&sslpassword=k&ey", "postgresql:///shop?host=/run/pg"),
        ("mysql://ann@cloud:secret@[::1]/shop", "mysql://ann@cloud@[::1]/shop"),
        ("(mysql://a:secret@h:3306), then", "(mysql://a@h:3306), then"),
        ("mysql://a:secret@h/x,postgres://b:secret@h/y", "mysql://a@h/x,postgres://b@h/y"),
        ("postgres://ann:secret", "postgres://ann"),
        ("postgres://ann:secret@db:port/shop", "postgres://ann@db:port/shop"),
        ("postgres://db:5432/shop is run by bo@x.test", "postgres://db:5432/shop is run by bo@x.test"),
        ("See https://a:b@x.test", "See https://a:b@x.test"),
    ],
)
def test_other_spellings(text, clean):
    assert without_secrets(text) == clean


def test_escapes_are_read_and_a_bad_url_is_named_without_its_password():
    assert parse("mysql://ann:p%40ss@db/my%20shop").password == "p@ss"
    assert not is_database_url("mysql.csv")
    with pytest.raises(ToolError, match=r"^postgres://ann@db:port/shop is not a database URL"):
        parse("postgres://ann:secret@db:port/shop")


def test_importing_loads_no_driver():
    code = "import sys, analyst.tools.database; print({'psycopg', 'pymysql', 'duckdb', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
