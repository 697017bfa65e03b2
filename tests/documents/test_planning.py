import pytest

from analyst.agent.contract.reading import read_contract
from analyst.agent.documents import fill_from_documents, plan_documents
from analyst.agent.documents.assignment import assign
from analyst.agent.planners import builtin
from tests.support.documents import LIBRARY, library, table

TASK = "Answer every question in the list, and write out/answers.json."
ROWS = [{"qid": "a", "question": "Who leads the night shift?"}, {"qid": "b", "question": "Name the oldest boat."}]
LEDGER = [{"claim_id": "c1", "claim": "Broken window on the ferry", "amount": 120}]


def plan(task, catalog, **options):
    return plan_documents(task, read_contract(task), catalog, **options)


def asked(task, catalog):
    made = plan(task, catalog)
    made.verify(10)
    job = assign(made.steps[0].program, task, read_contract(task).slots, catalog)
    assert {document.source for document in job.documents} == set(LIBRARY)
    return [(question.id, question.text) for question in job.questions]


def test_questions_come_from_a_table(tmp_path):
    assert asked(TASK, library(tmp_path, table(tmp_path, "list.csv", ROWS))) == [tuple(row.values()) for row in ROWS]


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("questions.txt", "Who leads?\nName the boat.", [1, 2]),
        ("questions.md", "Please see to these.\n\nK1: Who leads?\nK2: Name the boat.", ["K1", "K2"]),
        ("questions.json", '{"x": "Who leads?", "y": "Name the boat."}', ["x", "y"]),
    ],
)
def test_questions_come_from_a_text_file(tmp_path, name, text, ids):
    catalog = library(tmp_path, texts=LIBRARY | {name: text})
    assert asked(TASK, catalog) == list(zip(ids, ["Who leads?", "Name the boat."], strict=True))


def test_questions_come_from_the_request_and_its_rules_do_not(tmp_path):
    task = "Write out/answers.json.\n\nQuestions:\n1. Who leads?\n2. Name the boat.\n\nRules:\n1. Be brief."
    assert asked(task, library(tmp_path)) == [(1, "Who leads?"), (2, "Name the boat.")]


@pytest.mark.parametrize(
    ("task", "rows"),
    [
        ("Check every claim against the rules, and write out/flagged.csv.", LEDGER),
        ("Which claim is largest?", LEDGER),
        ("How many questions are in list.csv?", ROWS),
        ("Count the lines that mention the ferry.", None),
        ("Draw a bar chart of ticket prices.", None),
        ("Write a summary to out/summary.md.", None),
    ],
)
def test_other_jobs_are_left_to_the_planner(tmp_path, task, rows):
    assert plan(task, library(tmp_path, *([table(tmp_path, "list.csv", rows)] if rows else []))) is None


def test_anyway_plans_beside_tables_but_not_without_documents(tmp_path):
    ledger = table(tmp_path, "ledger.csv", LEDGER)
    assert plan("Who leads?", library(tmp_path, ledger), anyway=True).steps[0].program == "Who leads?"
    assert plan("Who leads?", library(tmp_path, ledger, texts={}), anyway=True) is None


SALES = [{"region": "north", "tickets": 3, "revenue": 36}, {"region": "south", "tickets": 2, "revenue": 24}]


def filled(task, catalog):
    contract = read_contract(task)
    declined = builtin.plan(contract, catalog)
    made = fill_from_documents(declined, task, contract, catalog)
    made.verify(10)
    return declined, made


def test_each_question_goes_to_the_source_that_can_answer_it(tmp_path):
    task = """1. What is the total revenue?
2. Who is in charge overnight?
3. Which region has the highest revenue once seasons are allowed for?
4. What does a child ticket cost?
5. Why is revenue lower in that region?"""
    declined, made = filled(task, library(tmp_path, table(tmp_path, "sales.csv", SALES)))
    specialists = [output.step and made.step(output.step).specialist for output in made.outputs]
    assert specialists == ["sql", "documents", None, "documents", None]
    assert made.outputs[2] == declined.outputs[2]
    assert made.steps[-1].program == "Questions:\n2: Who is in charge overnight?\n4: What does a child ticket cost?"


@pytest.mark.parametrize(
    ("question", "specialist"),
    [
        ("Where are tickets sold?", "documents"),
        ("What is the most that I may bring aboard?", "documents"),
        ("Which region sold the most tickets in a storm?", None),
        ("What is the median tip?", None),
    ],
)
def test_a_word_shared_with_a_table_does_not_keep_a_question_from_the_documents(tmp_path, question, specialist):
    made = filled(question, library(tmp_path, table(tmp_path, "sales.csv", SALES)))[1]
    assert [step.specialist for step in made.steps] == [specialist] * bool(specialist)


def test_a_pages_prose_does_not_stand_in_for_its_tables(tmp_path):
    texts = {"https://example.com/ferry": LIBRARY["docs/ferry.md"]}
    declined, made = filled("Who leads?", library(tmp_path, table(tmp_path, "sales.csv", SALES), texts=texts))
    assert made == declined
