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


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return Collection(library(tmp_path_factory.mktemp("library")).documents)


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("What does a child ticket cost?", "A child ticket costs 5 euros."),
        ("When was the Heron built?", "The Heron carries 240 passengers and was built in 1998."),
        ("When does the last crossing leave?", "From 2031-11-01 the last crossing leaves at 21:30."),
        ("What is the capital of France?", None),
        ("What does a senior ticket cost?", None),
        ("When was the Osprey built?", None),
        ("What is it?", None),
        ("", None),
    ],
)
def test_with_no_models_it_offers_only_a_sentence_that_has_the_questions_words(collection, question, sentence):
    quote = Reader(collection).read(question).quote
    assert (quote and quote.text) == sentence


def test_embeddings_find_the_closest_sentence_with_no_word_in_common(collection):
    need(embeddings.CHECKPOINT.is_downloaded(MODELS), "the embedding model is not downloaded: run `analyst setup`")
    found = Reader(collection, embeddings.load(MODELS)).read("Where can I buy food?")
    assert (found.quote, found.closest.text) == (None, "The cafe sells soup, bread and coffee.")


def test_a_note_of_absence_is_the_reason_and_not_the_answer(collection):
    found = Reader(collection).read("Who is the harbour master?")
    assert found.quote is None
    assert [quote.text for quote in found.notes] == ["The handbook does not name the harbour master."]


def test_it_stops_when_no_time_is_left(collection):
    with pytest.raises(TimeoutError):
        Reader(collection, seconds_left=lambda: 0).read("Who leads?")


def test_a_damaged_model_is_named(tmp_path):
    folder = tmp_path / "all-MiniLM-L6-v2"
    folder.mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).write_text("{}")
    with pytest.raises(ToolError, match="all-MiniLM-L6-v2 is damaged"):
        embeddings.load(tmp_path)


def test_a_failed_download_names_its_cause_and_leaves_no_model(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(ToolError, match="no route"):
        embeddings.CHECKPOINT.download(tmp_path)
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
