import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analyst.tools.passages.collection import Collection, Place
from analyst.tools.passages.quotes import find_quote
from analyst.tools.passages.sentences import only_says_absent
from analyst.tools.passages.support import check_answer, check_topic
from tests.support.documents import document, library


def place(text):
    return Place(0, "a.md", text, "", "", None, "", False)


@pytest.mark.parametrize(
    ("text", "words", "found"),
    [
        ("Dogs aren’t\nallowed — ever.", "dogs aren't allowed - ever", ["Dogs aren’t\nallowed — ever"]),
        ("The **upper deck** is closed.", "The upper deck is closed.", ["The **upper deck** is closed"]),
        ("The ofﬁce opens late.", "office opens", ["ofﬁce opens"]),
        ("Soup is hot. Tea is free. Bread is not.", "Soup is hot ... Bread is not", ["Soup is hot", "Bread is not"]),
        ("渡轮每天八点出发。", "每天八点", ["每天八点"]),
        ("It lasts 18 days.", "8 days", []),
        ("It lasts 1.8 days.", "8 days", []),
        ("It costs 12.50 a day.", "costs 12", []),
        ("It costs 120 a day.", "costs 1 20", []),
        ("Soup is hot.", "Soup is hot ... Soup is free", []),
        ("Soup is not hot.", "Soup is hot", []),
        ("Soup is hot.", "...", []),
        ("Soup is hot.", "S.*t", []),
    ],
)
def test_a_quotation_is_the_sources_own_text_or_nothing(text, words, found):
    assert [quote.text for quote in find_quote(words, [place(text)])] == found


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab1 .?\n*'-(…é", max_size=30), st.text("ab1 .?\n*'-(…é", max_size=6))
def test_widening_keeps_the_quoted_words(text, words):
    for quote in find_quote(words, [place(text)]):
        assert quote.text in quote.widened().text in text


def test_a_fragment_is_widened_so_that_its_negation_shows():
    (quote,) = find_quote("open on Sundays", [place("Dr. Roth says it is not open on Sundays. Soup is hot.")])
    assert quote.widened().text == "Dr. Roth says it is not open on Sundays."


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("The handbook does not name the owner.", True),
        ("The fee is not recorded.", True),
        ("No owner is listed.", True),
        ("The date is to be confirmed.", True),
        ("No accidents were recorded in May.", False),
        ("The ticket does not include a meal.", False),
        ("The fee is 5 euros, but the guide does not state the currency of refunds.", False),
    ],
)
def test_a_note_of_absence_differs_from_a_negative_fact(text, absent):
    assert only_says_absent(text, "What is it?") is absent


@pytest.mark.parametrize(
    ("question", "answer", "words", "outcome"),
    [
        ("What is the price for a grown-up?", "12 euros", "adult ticket costs", "doubted"),
        ("How often are life jackets checked?", "Every 6 months", "inspected every six", "accepted"),
        ("When is the last crossing?", "9:30 pm, from 1 November 2031", "leaves at 21:30", "accepted"),
        ("How many things does the cafe sell?", "3", "cafe sells soup", "accepted"),
        ("Can dogs go on the upper deck?", "No, they are banned there.", "Dogs aren't allowed", "accepted"),
        ("What does an adult ticket cost?", "5 euros", "adult ticket costs", "rejected"),
        ("Who leads the night shift?", "Ines Brandt", "led by Ines Roth", "rejected"),
        ("Who leads the night shift?", "Brandt", "led by Ines Roth", "rejected"),
        ("When is the last crossing?", "21:30 on Fridays in Oslo", "leaves at 21:30", "rejected"),
        ("Who is the harbour master?", "Ines Roth", "led by Ines Roth", "rejected"),
        ("Who is the harbour master?", "No", "does not name the harbour master", "rejected"),
        ("What does a child ticket cost?", "12 euros", "adult ticket costs", "rejected"),
        ("What does a senior ticket cost?", "12 euros", "adult ticket costs", "doubted"),
        ("How many passengers does the Osprey carry?", "240", "Heron carries 240", "rejected"),
        ("What does the cafe sell?", "Life jackets", "Life jackets are inspected", "rejected"),
        ("When is the last crossing?", "23:00", "leaves at 23:00", "doubted"),
    ],
)
def test_a_true_quotation_must_support_the_answer(tmp_path, question, answer, words, outcome):
    collection = Collection(library(tmp_path).documents)
    quotes = [quote.widened() for quote in find_quote(words, collection.places)]
    objection = check_answer(answer, question, quotes) or check_topic(question, quotes, collection)
    assert ("accepted" if not objection else "rejected" if objection.certain else "doubted") == outcome


def test_a_text_without_paragraphs_is_cut_between_sentences(tmp_path):
    text = " ".join(f"Crate {number} holds nails." for number in range(1000))
    collection = Collection([document(tmp_path, "crates.txt", text)])
    assert " ".join(place.text for place in collection.places) == text
    assert all(len(place.text) <= 4000 and place.text.endswith(".") for place in collection.places)
    assert "Crate 777 holds" in collection.search("crate 777", 1)[0].text
