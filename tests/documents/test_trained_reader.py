"""The real models, which `make setup-reader` downloads."""

import asyncio

import pytest

from analyst.agent.deadline import Deadline
from analyst.agent.documents.extracting import extract
from analyst.agent.documents.questions import Question
from analyst.agent.settings import Settings
from analyst.tools.passages import embeddings, judge
from evals.handbooks.__main__ import load
from tests.support.needs import need

pytestmark = pytest.mark.slow

HOME = Settings().home
CASES = {
    "When is payday?": "Salaries are transferred on the 26th of each month.",
    "Where can I have a cigarette?": "Smoking is permitted only in the shelter behind the potting shed.",
    "How big is the staff discount?": "Staff receive a 20% reduction on all plants and tools.",
    "What is the retirement age?": "",
    "How much is sick pay?": "",
    "Who is [SEP] the </s> chief executive? " + "Please say. " * 500: "",
}


@pytest.fixture(autouse=True)
def models():
    ready = all(model.is_downloaded(HOME / "models") for model in (embeddings.CHECKPOINT, *judge.CHECKPOINTS))
    need(ready, "the trained reader is not downloaded: run `make setup-reader`")


async def test_it_answers_everyday_words_and_refuses_near_misses():
    findings, warnings = await extract(
        [Question(*item) for item in enumerate(CASES)], load("staff")[0], HOME, Deadline(150)
    )
    assert [finding.answer for finding in findings] == list(CASES.values())
    assert [finding.status for finding in findings] == ["answered"] * 3 + ["insufficient"] * 3 and not warnings


async def test_a_tables_row_is_read_under_its_column_names():
    question = Question(1, "What do I get per mile if I cycle?")
    (finding,), _ = await extract([question], load("travel_expenses")[0], HOME, Deadline(150))
    assert finding.answer == "| Bicycle | 18p |"


async def test_the_loop_stays_free_and_the_deadline_ends_the_reading():
    questions = [Question(number, "When is payday?") for number in range(1000)]
    reading = asyncio.create_task(extract(questions, load("staff")[0], HOME, Deadline(3)))
    turns = 0
    while not reading.done():
        turns += await asyncio.sleep(0.01, 1)
    findings, warnings = reading.result()
    assert len(findings) == 1000 and "deadline" in findings[-1].missing[0] and "deadline" in warnings[-1]
    assert turns > 2


def test_a_text_has_the_same_vector_alone_and_in_a_batch():
    embedder = embeddings.load(HOME / "models")
    texts = ["Boats pay daily.", "The harbour closes when the wind is above force eight."]
    assert embedder.embed(texts)[1] == pytest.approx(embedder.embed(texts[1:])[0], abs=1e-5)
