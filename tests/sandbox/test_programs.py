import datetime as dt
from decimal import Decimal

import pytest

from analyst.tools.errors import ToolError
from analyst.tools.results import Result
from analyst.tools.sql import run_query


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("table('Orders')['id'].sum()", 10),
        ("table('orders')['amount'].tolist()", [10.1, 20.2, 30.3, 0.07]),
        ("table('orders', ['AMOUNT'], exact=True)['amount'].sum()", Decimal("60.67")),
        ("table('orders')['day'].max()", dt.date(2024, 3, 2)),
        ("table('orders').pipe(lambda t: t[~t.paid]).id.tolist()", [2]),
        ("np.float64('nan')", None),
        (
            "{np.int64(1): {3, 2}, 'at': pd.Timestamp('2024-01-01 10:30')}",
            {"1": [2, 3], "at": dt.datetime(2024, 1, 1, 10, 30)},
        ),
        (
            "{'by': table('tags').tag.value_counts(), 'e': {}, 'm': np.eye(1)}",
            {"by": {"new": 2, "keen": 1}, "e": {}, "m": [[1.0]]},
        ),
        ("[1, 'a', None, 10**40]", [1, "a", None, 10**40]),
        ("table('tags').groupby('tag').size()", [{"tag": "keen", "value": 1}, {"tag": "new", "value": 2}]),
        ("table('tags').query('buyer == 2')", [{"buyer": 2, "tag": "new"}]),
        ("table('tags').groupby('buyer').agg({'tag': ['min']}).tail(1)", [{"buyer": 2, "tag_min": "new"}]),
        ("table('tags').set_index('tag', drop=False).tail(1)", [{"buyer": 2, "tag": "new"}]),
        ("table('orders').pipe(lambda t: t.groupby(t.day.dt.to_period('Y')).id.max())", [{"day": "2024", "id": 4}]),
        ("div_round(pd.Series([1, -1]), 8, 2).tolist()", [Decimal("0.13"), Decimal("-0.13")]),
        ("pd.Series({2020: 5})", [{"index": 2020, "value": 5}]),
        ("pd.DataFrame()", []),
    ],
)
async def test_results(program, expression, expected):
    plain = (await program(f"result = {expression}")).plain()
    assert plain == expected
    assert type(plain) is type(expected)


@pytest.mark.parametrize(
    ("expression", "rows"),
    [
        ("'some text'", [{"value": "some text"}]),
        ("{'n': 1, 'sum': Decimal('1.50')}", [{"n": 1, "sum": Decimal("1.50")}]),
        ("[1, 2.5]", [{"value": 1.0}, {"value": 2.5}]),
        ("[{'a': 1}, {'b': True}]", [{"a": 1, "b": None}, {"a": None, "b": True}]),
    ],
)
async def test_sql_can_read_a_value(program, workers, tmp_path, expression, rows):
    result = await program(f"result = {expression}")
    assert result.kind == "value"
    again = await run_query(workers, "FROM step", {"step": result.frame.path}, tmp_path, timeout=30)
    assert again.frame.records() == rows


async def test_types_survive_from_sql_to_python_and_back(program, workers, shop_tables, tmp_path):
    sql = """SELECT amount, day, paid, day + TIME '10:30' AS moment, to_days(id) AS ahead, -to_hours(id) AS behind,
        [id] AS ids FROM orders"""
    first = await run_query(workers, sql, shop_tables, tmp_path, timeout=30)
    second = await program("result = table('first')", steps={"first": first})
    third = await run_query(workers, "FROM second", {"second": second.frame.path}, tmp_path, timeout=30)
    assert repr(first.frame.head) == repr(second.frame.head) == repr(third.frame.head)


async def test_steps_and_texts(program, workers, tmp_path):
    (tmp_path / "note").write_text("naïve", encoding="utf-8")
    steps = {
        "cell": await run_query(workers, "SELECT 1.50 AS x", {}, tmp_path, timeout=30),
        "long": await run_query(workers, "FROM range(1500)", {}, tmp_path, timeout=30),
        "fact": Result("value", {"a": 1}),
    }
    code = (
        "result = [value('cell'), value('long')[-1], value('fact'), table('cell', exact=False).x[0], text('Note.md')]"
    )
    result = await program(code, steps=steps, texts={"in/note.md": tmp_path / "note"})
    assert repr(result.value) == repr([Decimal("1.50"), {"range": 1499}, {"a": 1}, 1.5, "naïve"])


async def test_the_value_of_an_input_table_is_its_rows(program):
    assert (await program("result = [row['id'] for row in value('orders')] == list(table('orders').id)")).value is True


async def test_a_long_table_comes_back_whole(program):
    result = await program("result = pd.DataFrame({'n': range(2500)})")
    assert result.frame.all_rows() == [[n] for n in range(2500)]


async def test_the_libraries_work_under_confinement(program):
    result = await program("""
import networkx, scipy.stats, statsmodels.formula.api as smf
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
data = pd.DataFrame({"x": [0.0, 1, 10, 11], "y": [1.0, 3, 21, 23]})
result = {
    "scipy": scipy.stats.linregress(data.x, data.y).slope,
    "statsmodels": smf.ols("y ~ x", data).fit().params["Intercept"],
    "clusters": KMeans(2, random_state=0).fit(data[["x"]]).inertia_,
    "trees": len(RandomForestRegressor(3, n_jobs=-1).fit(data[["x"]], data.y).estimators_),
    "networkx": networkx.pagerank(networkx.cycle_graph(4))[0],
    "zones": pd.Timestamp("2024-07-01", tz="UTC").tz_convert("Asia/Tokyo").hour,
}""")
    assert result.value == pytest.approx(
        {"scipy": 2, "statsmodels": 1, "clusters": 1, "trees": 3, "networkx": 0.25, "zones": 9}
    )


@pytest.mark.parametrize("drawing", ["plt.subplots()[0]", "table('orders').plot.bar(x='city', y='amount')"])
async def test_a_figure_becomes_a_png(program, drawing):
    result = await program(f"import matplotlib.pyplot as plt\nresult = {drawing}\nplt.show()")
    assert result.kind == "image"
    assert result.image.data.startswith(b"\x89PNG")


async def test_each_program_has_its_own_random_numbers(program):
    code = "import random\nresult = [np.random.rand(), random.random()]"
    first, second = (await program(code)).value, (await program(code)).value
    assert not set(first) & set(second)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1\nresult = x / 0", r"ZeroDivisionError: division by zero \(line 2: result = x / 0\)"),
        ("result = (", r"SyntaxError.*line 1"),
        ("result = table('tags')['label']", r"KeyError: 'label'.*tags\(buyer, tag\)"),
        ("result = table('tag')", "no table 'tag'. The tables are: orders, buyers, tags"),
        ("result = table('tags', ['label'])", "no column 'label'. The columns are: buyer, tag"),
        ("result = Decimal(1) * 0.5", "exact=False"),
        ("print(1)", "did not set `result`"),
        ("result = {'f': len}", "not data"),
        ("result = []\nresult.append(result)", "contains itself"),
        ("raise ValueError('long ' * 9999)", "ValueError: long"),
    ],
)
async def test_errors_are_short_and_say_where(program, code, words):
    with pytest.raises(ToolError, match=words) as failure:
        await program(code)
    assert len(str(failure.value)) < 600
