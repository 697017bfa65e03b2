"""Questions to offer in place of a declined one, or about new data. The caller checks that each can be answered."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import product

from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.tokens import plain_words
from analyst.agent.planners.builtin.vocabulary import concepts, grammar, listed, stems

_MOST_COLUMNS = 4
"""Of each kind, to build questions from."""


def reworded(question: str, unknown: Sequence[str], schema: Schema) -> Iterator[str]:
    """The user's own question with its unknown words respelled, then cut short before each preposition."""
    known = {word for field in schema.fields for word in plain_words(field.text)} | {key[0] for key in grammar()}
    known |= {value for field in schema.fields for value, _ in field.column.values}
    respelled = question
    for word in unknown:
        respelled = respelled.replace(word, next(iter(get_close_matches(word, known, 1, 0.8)), word))
    yield respelled
    # A formula is never assumed, but one can be offered.
    factors = [
        [field.spoken for field in schema.columns if field.is_measure and field.is_about(name)]
        for name in ("price", "quantity")
    ]
    for word, price, quantity in product(unknown, *factors):
        if stems([word]) in concepts()["revenue"].names:
            yield question.replace(word, f"{price} times {quantity}")
    words = question.split()
    for at in reversed(range(3, len(words))):
        if words[at] in listed("clause_openers"):
            yield " ".join(words[:at]).rstrip(",") + ("?" if question.endswith("?") else "")


def stock_questions(schema: Schema, question: str = "") -> list[str]:
    """Ordinary questions about a table, those that share the most words with `question` first."""
    asked = set(stems(plain_words(question)))
    fields = sorted(
        schema.columns,
        key=lambda field: (asked.isdisjoint(field.stems), not field.metric, not field.adds, not field.is_money),
    )
    measures = [field for field in fields if field.is_measure and not field.truth and not field.has("rank")]
    # A number of an unknown kind may be a code, so it is offered last.
    measures = [field for field in measures if field.metric or field.concepts or asked & set(field.stems)] or measures
    figures = [
        f"{'' if field.metric or 'total' in field.words else 'total ' if field.adds else 'average '}{field.spoken}"
        for field in measures[:_MOST_COLUMNS]
    ]
    groups = [
        field.spoken
        for field in fields
        if (field.key and not field.has("event"))
        or (field.kind == "text" and not field.is_code and field.rows_each >= 2 and field.column.distinct != 1)
    ][:_MOST_COLUMNS]
    rows = schema.name if schema.is_plural else "rows"
    kinds = [
        [f"Which {group} has the highest {figure}?" for figure in figures for group in groups],
        [f"What is the {figure}?" for figure in figures],
        [f"Plot {figure} by {group} as a bar chart." for figure in figures for group in groups],
        [f"How many {rows} are there?"],
        [f"What is the {figure} by month?" for figure in figures],
        [f"How many {rows} are there by {group}?" for group in groups],
        [f"What is the {figure} by {group}?" for figure in figures for group in groups],
        ["Show the first 5 rows."],
    ]

    def distance(text: str) -> int:
        return -len(asked & set(stems(plain_words(text))))

    return sorted((min(kind, key=distance) for kind in kinds if kind), key=distance)
