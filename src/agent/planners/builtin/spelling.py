"""Second thoughts about a word that linked to nothing: a slip of the keys, a header cut short, a negative prefix."""

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.cells import Cells
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.tokens import Token
from analyst.agent.planners.builtin.vocabulary import singular, stem


def corrected(token: Token, schema: Schema, cells: Cells) -> list[Token]:
    word = token.text
    headers = {part for field in schema.columns for part in field.words}
    flags = {root for field in schema.columns if field.truth for root in field.stems}
    for prefix in ("un", "in", "non"):
        if word.startswith(prefix) and stem(word.removeprefix(prefix)) in flags:
            return [Token("word", part, part) for part in ("non", word.removeprefix(prefix))]
    operators = {
        phrase[0] for phrase, meanings in vocabulary.grammar().items() if len(phrase) == 1 and meanings[0][0] != "glue"
    }
    topics = {word for entry in vocabulary.word_list("concepts").values() for word in vocabulary.split(entry["names"])}
    near = {
        known
        for known in headers | operators | topics | cells.words
        if is_slip(word, known) or is_slip(singular(word), known)
    }
    ordinary = {phrase[0] for concept in vocabulary.concepts().values() for phrase in concept.names}
    near = near or {
        known
        for known in headers
        if 4 <= len(known) <= len(word) - 3 and word.startswith(known) and stem(known) not in ordinary
    }
    if len({singular(known) for known in near}) == 1 and stem(word) not in ordinary and word.isalpha():
        return [Token("word", min(near), token.typed)]
    return [token]


def is_slip(typed: str, known: str) -> bool:
    """Two letters swapped, or one left out or put in, inside a long word. A changed letter often makes another word.

    >>> [is_slip(*pair) for pair in (("reveune", "revenue"), ("salry", "salary"), ("iceland", "ireland"))]
    [True, True, False]
    """
    if len(known) < 6 or typed[0] != known[0] or abs(len(typed) - len(known)) > 1 or typed == known:
        return False
    at = next((at for at, pair in enumerate(zip(typed, known, strict=False)) if pair[0] != pair[1]), None)
    if at is None:
        return False
    swapped = typed[:at] + typed[at : at + 2][::-1] + typed[at + 2 :]
    return known in (swapped, typed[:at] + typed[at + 1 :], typed[:at] + known[at] + typed[at:])
