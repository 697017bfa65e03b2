"""Whole requests: keys, context, several tables, and what a refusal says."""

from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analyst.agent.contract.terms import Contract
from analyst.agent.planners import builtin
from analyst.tools.catalog import Catalog, Column, Table
from tests.support.builtin import Desk
from tests.support.runs import finished_run


def keyed(keys, *questions, context=""):
    listed = "".join(f"- {key}\n" for key in keys)
    numbered = "".join(f"{number}. {question}\n" for number, question in enumerate(questions, 1))
    return f"{context}\n\nReturn a JSON object with keys:\n{listed}\nQuestions:\n{numbered}"


def value(desk, sql):
    return pytest.approx(float(desk.db.execute(sql).fetchall()[0][0]))


def test_keys_find_their_questions_in_any_order(desk):
    keys = ["`min_age`: number", "`age_chart`: base64 PNG", "`staff_count`: number", "`mean_pay`: number"]
    questions = [
        "What is the average salary?",
        "How many people?",
        "Plot a histogram of age.",
        "What is the lowest age?",
    ]
    youngest, chart, staff, pay = desk.answers(desk.plan(keyed(keys, *questions), "hr"))
    assert youngest == value(desk, "SELECT min(Age) FROM hr")
    assert (chart["kind"], staff) == ("histogram", 24)
    assert pay == value(desk, "SELECT avg(AnnualSalary) FROM hr")


def test_a_key_is_not_paired_with_a_question_that_contradicts_it(desk):
    plan = desk.plan(keyed(["`max_age`", "`headcount`"], "What is the lowest age?", "How many people?"), "hr")
    assert desk.answers(plan) == [None, 24]


def test_a_key_without_a_question_is_read_from_its_name_and_hint(desk):
    request = "Return a JSON object with keys:\n- `median_age`: number\n- `max_age`: number, among volunteers"
    assert desk.answers(desk.plan(request, "hr")) == [value(desk, "SELECT median(Age) FROM hr"), None]


def test_context_qualifies_every_question(desk):
    context = "Analyze `orders.csv`. Exclude refunds. Round all answers to 1 decimal place."
    request = keyed(["`order_count`", "`average_amount`"], "How many orders?", "Average amount?", context=context)
    kept = "FROM orders WHERE status <> 'Refunded'"
    assert desk.answers(desk.plan(request)) == [
        value(desk, f"SELECT count(*) {kept}"),
        value(desk, f"SELECT round(avg(total_amount), 1) {kept}"),
    ]


@pytest.mark.parametrize("context", ["Amounts are in cents.", "Leave out test accounts.", "Use the ship_date column."])
def test_context_that_cannot_be_obeyed_declines(desk, context):
    assert desk.answers(desk.plan(f"{context}\nWhat is the total revenue?", "orders")) == [None]


def test_an_instruction_among_the_questions_is_not_dropped(desk):
    request = keyed(["`mean_age`"], "What is the mean age?", "Calculate it without outliers.")
    assert desk.answers(desk.plan(request, "hr")) == [None]


def test_the_table_that_fits_is_chosen_and_a_tie_declines(desk):
    assert desk.answers(desk.plan("How many flights were there?", "hr", "flights")) == [30]
    [output] = desk.plan("What is the average age?", "hr", "league").outputs
    assert "Both hr and league" in output.reason
    named = desk.plan("What is the average age in league.csv?", "hr", "league")
    assert desk.answers(named) == [value(desk, "SELECT avg(Age) FROM league")]


def test_a_page_with_twin_tables_records_its_choice(desk):
    table = next(table for table in desk.tables if table.name == "library")
    twins = [
        table.model_copy(update={"name": name, "source": "https://example.org/novels", "caption": caption})
        for name, caption in (("page1_table1", "Novels, adjusted for inflation"), ("page1_table2", "Novels"))
    ]
    plan = builtin.plan(Contract(questions=["What is the average price?"]), Catalog(tables=twins))
    assert plan.steps[0].names() == {"page1_table2"}
    assert "page1_table1 could also" in plan.assumptions[0]


def test_direction_comes_from_the_context(desk):
    question = "How many hops from Eli to Ana?"
    assert desk.answers(desk.plan(question, "ties")) == [3]
    assert desk.answers(desk.plan(f"Treat the network as directed.\n{question}", "ties")) == [None]


@pytest.mark.parametrize(
    "question", ["", "?", "top 0", "sum of " * 500, "orders on 2024-02-31", "orders over 1" + "0" * 60]
)
def test_nonsense_is_declined(desk, question):
    assert desk.answers(desk.plan(question, "orders")) == [None]


async def test_quotes_in_headers_and_cells_stay_text(make_services, tmp_path):
    files = {"pubs.csv": 'pub,"pints ""poured"""\nO\'Hara,3\nO\'Hara,4\nSwan,5\n'}
    run = await finished_run(make_services(), tmp_path, "What is the total pints poured at O'Hara?", files)
    assert run.record.answer == 7


@pytest.mark.parametrize(
    ("context", "answer"),
    [
        ("Use `orders.csv`, a ledger of a homeware shop's trade.", 40),
        ("`orders.csv` has a small firm's recent business.", 40),
        ("`orders.csv` has duplicates that should not count.", None),
        ("`orders.csv` is kept in thousands.", None),
    ],
)
def test_a_sentence_that_only_introduces_the_file_is_harmless(desk, context, answer):
    assert desk.answers(desk.plan(f"{context}\nHow many orders are there?", "orders")) == [answer]


HOSTILE = 'pints"); --'


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the total pints?", 9),
        ("What is the total pints for o'or'1'='1?", 5),
        ("Which select has the most pints?", "o'or'1'='1"),
        ("Which item has the highest answer?", "b\\"),
        ("List the top 2 items by answer.", ["b\\", "c"]),
        ("Which select has the lowest average answer?", "o'or'1'='1"),
    ],
)
def test_hostile_headers_and_cells_stay_text(tmp_path, question, answer):
    cells = {
        "item": ["z", "b\\", "c"],
        "select": ["o'or'1'='1", "o'or'1'='1", "*/ --"],
        HOSTILE: [2, 3, 4],
        "answer": [1, 9, 7],
    }
    pq.write_table(pa.table(cells), tmp_path / "t.parquet")
    columns = [
        Column(name=name, type="BIGINT", distinct=3, min=str(min(values)), max=str(max(values)))
        if isinstance(values[0], int)
        else Column(name=name, type="VARCHAR", distinct=len(set(values)), values=Counter(values).most_common())
        for name, values in cells.items()
    ]
    desk = Desk([Table(name="order", source="t.csv", path=tmp_path / "t.parquet", rows=3, columns=columns)])
    assert desk.answers(desk.plan(question)) == [answer]


def test_huge_requests_are_declined_unread(desk):
    table = next(table for table in desk.tables if table.name == "hr")
    many = [table.model_copy(update={"name": f"t{number}", "source": f"t{number}.csv"}) for number in range(200)]
    for contract, tables, cause in [
        (Contract(questions=["a" * 200_000]), [table], "short questions"),
        (Contract(questions=["How many rows?"], context="a" * 200_000), [table], "short questions"),
        (Contract(questions=["How many rows?"] * 101), [table], "at most 100 questions"),
        (Contract(questions=["How many rows?"]), many, "name the table"),
    ]:
        assert cause in builtin.plan(contract, Catalog(tables=tables)).outputs[0].reason
    assert builtin.plan(Contract(questions=["How many rows in t7.csv?"]), Catalog(tables=many)).steps


async def test_a_doubt_that_only_the_data_shows_reads_as_a_sentence(make_services, tmp_path):
    files = {"plays.csv": "year,title\n2001,Alpha\n2001,Beta\n2003,Gamma\n"}
    run = await finished_run(make_services(), tmp_path, "What was the first title?", files)
    [step] = run.record.steps
    assert "Several rows share that year, and their title differs. Add a condition." in step.model_dump_json()
