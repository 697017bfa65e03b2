"""What the catalog adds to a question: keys, families, metrics, doubts and unread files. Then what a decline says."""

import pytest

from analyst.agent.contract.terms import Contract
from analyst.agent.planners import builtin
from analyst.agent.planners.builtin.joins import find_joins
from analyst.tools.catalog import Attachment, Catalog, Link, Metric, Problem, Table
from analyst.tools.readers import load
from tests.support.builtin import FOLDER, Desk

REVENUE = Metric(
    name="net_revenue", table="orders", sql="sum(price * quantity) FILTER (status <> 'returned')", about="No returns."
)


@pytest.fixture(scope="module")
async def shop(workers, tmp_path_factory):
    files = [Attachment(name=path.name, path=path) for path in sorted((FOLDER / "shop").glob("*.csv"))]
    catalog = await load(workers, files, tmp_path_factory.mktemp("shop"), question="", timeout=120)
    catalog.table("orders").links = [
        Link(columns=["buyer_id"], table="buyers", to=["buyer_id"], declared=True),
        Link(columns=["ship_via"], table="shippers", to=["shipper_id"], declared=True),
    ]
    return Desk(catalog.tables)


def ask(desk, question, context="", **catalog):
    catalog = Catalog(**{"tables": desk.tables} | catalog)
    plan = builtin.plan(Contract(questions=[question], context=context), catalog)
    return desk.answers(plan)[0], plan.steps[0].reading if plan.steps else plan.outputs[0].reason, plan.outputs[0]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many orders are there?", 5),
        ("How many shippers are there?", 3),
        ("How many buyers are in Wick?", 3),
        ("Which shipper has the most orders?", "Otter Post"),
        ("How many orders did Heron Haulage have?", 2),
        ("Total quantity by buyer", [["Ines", 2], ["Omar", 5], ["Omar", 5]]),
        ("Total quantity by town", [["Looe", 5], ["Wick", 7]]),
        ("Which month had the most orders? Answer as YYYY-MM.", "2025-03"),
        ("When was the last order (DD/MM/YYYY)?", "04/04/2025"),
        ("Show the first 2 rows of the shippers table", [[1, "Heron Haulage"], [2, "Otter Post"]]),
        ("Now what is the total quantity?", 12),
        ("And how many orders were returned?", 1),
        ("Which shipper has the fewest orders?", None),
        ("How many buyers have paid?", None),
        ("What is the total revenue?", None),
    ],
)
def test_related_tables(shop, question, answer):
    assert ask(shop, question)[0] == answer


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the net revenue?", 105),
        ("net revenue by region in March 2025", [["North", 20], ["South", 15]]),
        ("Which shipper has the highest net revenue?", "Heron Haulage"),
        ("Top 2 orders by net revenue", [4, 5]),
        ("What is the average net revenue?", None),
        ("How many orders have net revenue over 20?", None),
    ],
)
def test_a_metric_is_a_measure_and_its_reading_defines_it(shop, question, answer):
    got, said, _ = ask(shop, question, metrics=[REVENUE])
    assert got == answer
    assert (REVENUE.sql in said) == (answer is not None)


def test_a_metric_comes_before_a_column_and_can_be_drawn(shop):
    metrics = [Metric(name="quantity", table="orders", sql="sum(quantity) FILTER (status = 'sent')")]
    assert ask(shop, "What is the total quantity?", metrics=metrics)[0] == 11
    assert ask(shop, "Plot quantity by region", metrics=metrics)[0]["y"] == "quantity"


@pytest.mark.parametrize(
    "sql",
    ["price", "sum(price) + price", "sum(price); SELECT 1", "(SELECT sum(price) FROM orders)", "sum(", "sum(cost)", ""],
)
def test_a_metric_that_is_not_one_aggregate_is_named(shop, sql):
    metrics = [Metric(name="takings", table="orders", sql=sql)]
    assert ask(shop, "What are the takings?", metrics=metrics)[1].startswith("The metric takings cannot be used")
    assert ask(shop, "How many orders are there?", metrics=metrics)[0] == 5


@pytest.mark.parametrize(
    "question",
    [
        "Now split that by region",
        "And in April?",
        "same for 2024",
        "what about those?",
        "What about quantity?",
        "How many of them were returned?",
        "And how many in April?",
        "Plot it by region",
        "What is their average price?",
        "What is the total quantity in that region?",
        "Now by status",
    ],
)
def test_a_follow_up_is_declined_as_one(shop, question):
    assert "a model or a complete question" in ask(shop, question)[1]


def test_instructions_show_or_decline_and_descriptions_do_neither(shop):
    question = "What is the total quantity?"
    got, reading, _ = ask(shop, question, "Exclude returned orders.")
    assert got == 11 and reading.endswith('Applied: "Exclude returned orders."')
    assert 'cannot be applied: "Leave out test accounts."' in ask(shop, question, "Leave out test accounts.")[1]
    assert ask(shop, question, "- price: in dollars, before tax\nregion: North or South\nname: who bought")[0] == 12


def test_a_doubt_is_the_cause(desk):
    got, reason, _ = ask(desk, "What is the total tonnes in exports.csv?")
    assert got is None and "totals" in reason


async def test_a_number_that_names_is_neither_summed_nor_counted_for_the_rows(workers, tmp_path):
    path = tmp_path / "trains.csv"
    path.write_text("operator,train,delay\nElm,7,-2\nElm,7,\nElm,7,4\nOak,900,0\nOak,901,-1\n")
    catalog = await load(workers, [Attachment(name=path.name, path=path)], tmp_path, question="", timeout=120)
    desk = Desk(catalog.tables)
    assert ask(desk, "Which operator has the most trains?")[0] == "Elm"
    assert ask(desk, "How many trains are there?")[0] == 5
    assert ask(desk, "How many trains were delayed?")[0] is None


@pytest.fixture(scope="module")
async def oddments(workers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("oddments")
    for name, text in {
        "teams.csv": "department,posts\nLegal,4\nDesign,9\n",
        "ferries.csv": "origin,pier,landings,fare\nOban,East,3,8\nOban,East,4,8\nMull,West,90,9\n",
        "bill_lines.csv": "bill_id,line_total\n1,5.5\n1,7.5\n2,3.5\n",
    }.items():
        (folder / name).write_text(text)
    files = [Attachment(name=path.name, path=path) for path in folder.iterdir()]
    return Desk((await load(workers, files, folder, question="", timeout=120)).tables)


@pytest.mark.parametrize(
    ("table", "question"),
    [
        ("teams", "How many people work in Legal?"),
        ("teams", "How many employees are there?"),
        ("ferries", "Which pier is the busiest?"),
        ("ferries", "What is the average landings per departure?"),
        ("ferries", "What is the total of Oban ferries?"),
        ("bill_lines", "How many lines on average?"),
    ],
)
def test_a_word_that_only_resembles_the_rows_or_a_column_is_declined(oddments, table, question):
    assert oddments.answers(oddments.plan(question, table)) == [None]


def test_a_word_that_another_table_knows_is_not_called_unknown(shop):
    apart = [table.model_copy(update={"links": []}) for table in shop.tables]
    assert "several tables" in ask(shop, "Total quantity by town", tables=apart)[1]
    assert ask(shop, "Total quantity by planet and town", tables=apart)[1].count('matches "planet", so') == 1


def test_an_unread_file_is_the_cause(shop):
    problems = [Problem(source="may.csv", cause="it is empty")]
    cause = "Could not read may.csv: it is empty."
    assert ask(shop, "How many rows?", tables=[], problems=problems)[1] == cause
    assert ask(shop, "What is the total quantity in may.csv?", problems=problems)[1] == cause
    assert ask(shop, "What is the total quantity?", problems=problems)[0] == 12


def test_a_family_answers_unless_one_file_is_named(shop):
    orders = next(table for table in shop.tables if table.name == "orders").model_copy(update={"links": []})
    parts = [orders.model_copy(update={"name": name, "source": f"{name}.csv"}) for name in ("east", "west")]
    catalog = Catalog(tables=[*parts, orders.model_copy(update={"members": ["east", "west"]})])
    for ending, table in (("", "orders"), (" in west.csv", "west")):
        plan = builtin.plan(Contract(questions=[f"What is the total quantity{ending}?"]), catalog)
        assert plan.steps[0].names() == {table}


@pytest.mark.parametrize(
    ("question", "closest"),
    [
        ("What is the total quantty?", "What is the total quantity?"),
        ("What is the average price for wholesalers?", "What is the average price?"),
        ("What is the total revenue?", "What is the total price times quantity?"),
    ],
)
def test_suggestions_are_close_and_answerable(shop, question, closest):
    suggestions = ask(shop, question)[2].suggestions
    assert suggestions[0] == closest and len(suggestions) <= 3
    assert all(ask(shop, text)[0] is not None for text in suggestions)


def test_new_data_gets_answerable_questions(shop):
    questions = builtin.suggest(Catalog(tables=shop.tables))
    assert len(questions) == 4 and not any(" id" in text or "ship via" in text for text in questions)
    assert all(ask(shop, text)[0] is not None for text in questions)
    assert builtin.suggest(Catalog()) == []


def test_a_far_table_that_two_routes_reach_is_not_joined():
    def table(name, *targets):
        links = [Link(columns=[f"{target}_id"], table=target, to=["id"]) for target in targets]
        return Table(name=name, source=name, rows=1, columns=[], links=links)

    tables = [table("mark", "pupil", "class"), table("pupil", "house"), table("class", "room"), table("room", "house")]
    catalog = Catalog(tables=[*tables, table("house")])
    assert [join.target.name for join in find_joins(tables[0], catalog)] == ["pupil", "class", "room"]
    assert [join.target.name for join in find_joins(tables[2], catalog)] == ["room", "house"]
