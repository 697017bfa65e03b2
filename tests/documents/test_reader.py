import pytest

from agent.settings import Settings
from tests.support.documents import library
from tests.support.needs import need
from tools.errors import ToolError
from tools.passages import embeddings
from tools.passages.collection import Collection
from tools.passages.reader import Reader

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
