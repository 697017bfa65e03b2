"""The BM25 index of a list of texts."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import bm25s
import numpy as np

from analyst.tools.passages.words import stems


class Index(bm25s.BM25):  # type: ignore[misc]
    def __init__(self, texts: Iterable[str]) -> None:
        super().__init__(k1=1.2)
        ids = _TermIds()
        rows = [list(chain.from_iterable(map(ids.__getitem__, text.split()))) or [0] for text in texts]
        self.index(bm25s.tokenization.Tokenized(ids=rows or [[0]], vocab=ids.vocabulary), show_progress=False)

    def scores_for(self, terms: Iterable[str]) -> Any:
        """An array with each text's score for the stems."""
        known = [term for term in dict.fromkeys(terms) if term in self.vocab_dict]
        return self.get_scores(known) if known else np.zeros(self.scores["num_docs"])

    def frequency(self, term: str) -> int:
        """How many texts hold a stem."""
        column, starts = self.vocab_dict.get(term), self.scores["indptr"]
        return 0 if column is None else int(starts[column + 1] - starts[column])

    def build_index_from_ids(
        self, unique_token_ids: list[int], corpus_token_ids: list[list[int]], **_: Any
    ) -> dict[str, Any]:
        """The library's own scores, from array operations: its loop over the texts is half the time of indexing."""
        count = len(corpus_token_ids)
        lengths = np.array([len(row) for row in corpus_token_ids])
        tokens = np.fromiter(chain.from_iterable(corpus_token_ids), np.int64, lengths.sum())
        cells, repeats = np.unique(tokens * count + np.repeat(np.arange(count), lengths), return_counts=True)
        terms, texts = np.divmod(cells, count)
        frequencies = np.bincount(terms, minlength=len(unique_token_ids))
        rarity = np.log(1 + (count - frequencies + 0.5) / (frequencies + 0.5))
        damping = self.k1 * (1 - self.b + self.b * lengths / lengths.mean())
        self.nonoccurrence_array = None
        return {
            "data": (rarity[terms] * repeats / (repeats + damping[texts])).astype(self.dtype),
            "indices": texts.astype(self.int_dtype),
            "indptr": np.concatenate([[0], frequencies.cumsum()]),
            "num_docs": count,
        }


class _TermIds(dict[str, tuple[int, ...]]):
    """The term ids in each run of characters between spaces. Runs repeat, so each is analysed once."""

    def __init__(self) -> None:
        self.vocabulary = {"": 0}

    def __missing__(self, run: str) -> tuple[int, ...]:
        ids = self[run] = tuple(self.vocabulary.setdefault(term, len(self.vocabulary)) for term in stems(run))
        return ids
