"""The model-written questions of cases/, each on the made-up table of the same name."""

import pytest

from tests.support.builtin import FOLDER, read_cases


@pytest.mark.parametrize("path", sorted((FOLDER / "cases").glob("*.txt")), ids=lambda path: path.stem)
def test_answers_are_right_and_traps_are_declined(desk, path):
    checked = {question: desk.check(path.stem, question, expected) for question, expected in read_cases(path)}
    assert checked
    assert {question: pair for question, pair in checked.items() if pair[0] != pair[1]} == {}
