"""The judge of the hard layout."""

import pytest

from evals.suites.hard import is_right

TABLE = {"rows": [["Ash", 1.5], ["Elm", 2]]}


@pytest.mark.parametrize(
    ("truth", "kind", "right", "wrong"),
    [
        (2.656, "numeric_exact", 2.65625, 2.657),
        (60, "numeric_exact", "60", 60.4),
        ("-0.5", "number", -0.5, 0.5),
        ("1, 2, 5", "list", "5,1,2", [1, 2]),
        ("Avon-Bray, UK", "string_exact", "Avon-Bray UK", "Avon UK"),
        (["SO-7", "refund|return"], "mentions", "SO-7 was returned.", "SO-7 fell."),
        (
            TABLE,
            "table",
            [{"n": 2, "id": 7, "tree": "Elm"}, {"n": 1.5, "id": 8, "tree": "Ash"}],
            [{"tree": "Ash", "n": 1.5}],
        ),
    ],
)
def test_an_answer_is_held_to_its_type(truth, kind, right, wrong):
    assert is_right(truth, right, kind) and not is_right(truth, wrong, kind)
