import sys

import bm25s
import pytest

from analyst.agent.settings import Settings
from analyst.tools.catalog import Passage
from analyst.tools.errors import ToolError
from analyst.tools.passages import embeddings
from analyst.tools.passages.collection import Collection
from analyst.tools.passages.index import Index
from analyst.tools.passages.outline import with_outline
from analyst.tools.passages.reader import Reader
from analyst.tools.passages.topics import pairs, terms
from analyst.tools.passages.words import stems
from tests.support.documents import LIBRARY, document, library
from tests.support.needs import need

MODELS = Settings().home / "models"


@pytest.fixture(scope="module", params=["lexical", "embeddings"])
def reader(request, tmp_path_factory):
    if request.param == "embeddings":
        need(embeddings.is_downloaded(MODELS), "the embedding model is not downloaded: run `analyst setup`")
    collection = Collection(library(tmp_path_factory.mktemp("library")).documents)
    return Reader(collection, embeddings.load(MODELS) if request.param == "embeddings" else None)


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("What is the price of a child ticket?", "A child ticket costs 5 euros."),
        ("Who leads the night shift?", "The night shift is led by Ines Roth."),
        ("How often are the life jackets checked?", "Life jackets are inspected every six months."),
        ("When was the Heron built?", "The Heron carries 240 passengers and was built in 1998."),
        ("When does the last crossing leave?", "From 2031-11-01 the last crossing leaves at 21:30."),
    ],
)
def test_it_answers_with_the_supporting_sentence(reader, question, sentence):
    assert reader.read(question).quote.text == sentence


@pytest.mark.parametrize(
    "question",
    [
        "What is the capital of France?",
        "What does a senior ticket cost?",
        "What does a ticket cost?",
        "Who leads the day shift?",
        "When was the Osprey built?",
        "When does the first crossing leave?",
        "How much does the soup cost?",
        "Who inspects the life jackets?",
        "What is it?",
        "",
    ],
)
def test_it_abstains_on_what_the_documents_do_not_settle(reader, question):
    assert reader.read(question).quote is None


def test_a_note_of_absence_is_the_reason_and_not_the_answer(reader):
    found = reader.read("Who is the harbour master?")
    assert found.quote is None
    assert [quote.text for quote in found.related] == ["The handbook does not name the harbour master."]


def test_a_failed_download_names_its_cause_and_leaves_no_model(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(ToolError, match="no route"):
        embeddings.download(tmp_path)
    assert embeddings.load(tmp_path) is None


def test_the_index_scores_as_bm25s_itself_does():
    texts = [paragraph for text in LIBRARY.values() for paragraph in text.split("\n\n")]
    bare = bm25s.BM25(k1=1.2)
    bare.index([stems(text) for text in texts], show_progress=False)
    asked = stems("the last crossing and a child ticket")
    assert Index(texts).get_scores(asked) == pytest.approx(bare.get_scores(asked), rel=1e-5)


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        (
            "# Fares\n## Day pass\n### Price\nTen.\n### Hours\nAll.\n## Help\nCall.",
            ["Fares > Day pass > Price", "Fares > Day pass > Hours", "Fares > Help"],
        ),
        (
            "Fares\n\nDay pass\n\nPrice\n\nTen.\n\nHours\n\nAll.\n\nHelp\n\nCall.",
            ["Fares > Day pass > Price", "Fares > Hours", "Fares > Help"],
        ),
        ("Other words.", ["Price", "Hours", "Help"]),
    ],
)
def test_a_passage_knows_the_headings_above_its_own(tmp_path, text, headings):
    passages = [
        Passage(text=body, heading=head) for head, body in (("Price", "Ten."), ("Hours", "All."), ("Help", "Call."))
    ]
    given = document(tmp_path, "fares.md", text).model_copy(update={"passages": passages})
    assert [passage.heading for passage in with_outline(given).passages] == headings


def test_a_long_text_is_not_kept_after_its_run():
    text = "mooring " * 10_000
    references = sys.getrefcount(text)
    assert terms(text) == {"moor"} and pairs(text) == {("moor", "moor")}
    assert sys.getrefcount(text) == references
