import random
from decimal import ROUND_HALF_UP, Decimal, localcontext

import pytest

from analyst.tools.errors import ToolError
from analyst.tools.sandbox.helpers import div_round


def expected(a, b, places):
    with localcontext(prec=80):
        return (a / b).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP) + 0 if b else None


@pytest.mark.parametrize("places", [0, 2, 5, 12])
async def test_sql_and_python_agree_with_the_decimal_module(query, places):
    draw = random.Random(places).randint
    pairs = [(Decimal(draw(-(10**14), 10**14)) / 100, Decimal(draw(-(10**7), 10**7)) / 10**4) for _ in range(150)]
    pairs += [(Decimal(draw(-50, 50)), Decimal(draw(-9, 9))) for _ in range(100)]
    ties = [(draw(-9999, 9999) + Decimal("0.5"), Decimal(draw(-999, 999))) for _ in range(150)]
    pairs += [((half * b).scaleb(-places), b) for half, b in ties]
    rows = ", ".join(f"('{a:f}', '{b:f}')" for a, b in pairs)
    result = await query(
        f"SELECT div_round(a::DECIMAL(38, 13), b::DECIMAL(18, 4), {places}) FROM (VALUES {rows}) t(a, b)"
    )
    wanted = [str(expected(a, b, places)) for a, b in pairs]
    assert [str(cell) for (cell,) in result.frame.head] == wanted
    assert [str(div_round(a, b, places)) for a, b in pairs] == wanted


async def test_any_number_can_be_an_argument(query):
    cells = {
        "div_round(100 * sum(amount), count(*), 1)": "1516.8",
        "div_round(div_round(1, 3, 4), 2, 4)": "0.1667",
        "div_round(1.005::DOUBLE, 1, 2)": "1.01",
        "div_round(1e-7, 1e-9, 0)": "100",
        "div_round(2e20, 3, 0)": "66666666666666666667",
        "div_round(count(*), (SELECT count(*) FROM tags), 3)": "1.333",
        "div_round(count(*), sum(count(*)) OVER (), 2)": "1.00",
        "div_round(1, 0, 2)": "None",
        "div_round(1, NULL, 2)": "None",
        "div_round(NULL, 1, 2)": "None",
    }
    result = await query(f"SELECT {', '.join(cells)} FROM orders")
    assert list(map(str, result.frame.head[0])) == list(cells.values())


async def test_too_many_places(query):
    with pytest.raises(ToolError, match="0 to 12 places"):
        await query("SELECT div_round(1, 3, 13)")
