"""A documents step takes and gives what its guide tells the model."""

from analyst.agent.specialists.documents import _GUIDE
from tests.support.documents import LIBRARY
from tests.support.runs import finished_run, plan_of, step

LEADS, COST, CAPITAL = "Who is the night shift led by?", "What does a child ticket cost?", "Name the capital."
ROTH = "The night shift is led by Ines Roth."


async def test_it_takes_and_gives_what_the_guide_says(make_services, tmp_path):
    steps = [
        step("one", LEADS, "documents"),
        step("from_one", "SELECT answer FROM one"),
        step("several", f"1. {CAPITAL}\n2. {LEADS}", "documents"),
        step("from_several", "SELECT id, status, answer FROM several"),
        step("asked", f"SELECT 'K7' AS id, '{COST}' AS question"),
        step("listed", "asked", "documents"),
        step("from_listed", "FROM listed"),
    ]
    outputs = {"one": "string", "from_one": "string", "from_several": "json", "from_listed": "json"}
    run = await finished_run(make_services(), tmp_path, "Read it.", LIBRARY, plan_of(*steps, outputs=outputs))
    answer = run.record.answer
    assert answer["one"] == answer["from_one"] == ROTH
    assert answer["from_several"] == [
        {"id": 1, "status": "insufficient", "answer": None},
        {"id": 2, "status": "partial", "answer": ROTH},
    ]
    (row,) = answer["from_listed"]
    assert (row["id"], row["source"], row["quote"]) == ("K7", "docs/ferry.md", "A child ticket costs 5 euros.")
    assert [column for column in row if column not in _GUIDE] == []
