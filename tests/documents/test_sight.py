import pytest

from analyst.tools.passages.sight import describe_document
from analyst.tools.tokens import count_tokens
from tests.support.documents import document

FILLER = "The crew keeps the deck tidy and the ropes coiled. " * 8
SECTIONS = {f"{number}. Pier {number}": FILLER for number in range(1, 9)} | {
    "9. Mooring": f"The fee is the length times the daily rate.\n\n{FILLER}",
    "10. Lost property": f"Ask at the kiosk.\n\n{FILLER}",
}
MANUAL = "\n\n".join(f"# {heading}\n\n{text}".strip() for heading, text in SECTIONS.items())


def test_a_document_that_fits_goes_whole(tmp_path):
    assert describe_document(document(tmp_path, "a.md", MANUAL), "Why?", budget=5000) == MANUAL


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("What fee does a boat of this length pay?", "9. Mooring"),
        ("lost property", "10. Lost property"),
        ("Does 'Lost property' give a fee or a daily rate?", "10. Lost property"),
        ("Unrelated words", "1. Pier 1"),
    ],
)
def test_a_long_one_gives_its_outline_and_the_best_section_whole(tmp_path, question, first):
    shown = describe_document(document(tmp_path, "a.md", MANUAL), question, budget=400)
    assert shown.split("[Section: ")[1].startswith(f"{first}]\n{SECTIONS[first].strip()[:15]}")
    assert "Only a part" in shown and "# 7. Pier 7" in shown and count_tokens(shown) <= 400


@pytest.mark.parametrize("gap", ["\n", "\n\n", " "])
@pytest.mark.parametrize("heading", ["", "# Crates\n\n"])
def test_a_text_too_long_for_whole_sections_gives_its_best_lines(tmp_path, heading, gap):
    text = heading + gap.join(f"Crate {number} holds nails." for number in range(1000))
    shown = describe_document(document(tmp_path, "a.md", text), "crate 777", budget=300)
    assert "777 holds" in shown and count_tokens(shown) <= 300
