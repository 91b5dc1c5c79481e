"""Columns of free text as word counts, or as a few topics when they share a table with other columns."""

from __future__ import annotations

import unicodedata
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from domainbridge.encode.cells import as_text
from domainbridge.encode.statistics import filled_counts, inverse_document_frequency
from domainbridge.numerics.arrays import unit_rows
from domainbridge.numerics.saveable import saveable
from domainbridge.steps.columns import WeighColumns

if TYPE_CHECKING:
    import pandas as pd

#: Chinese and Japanese have no spaces, so there each character counts as a word.
#: The vowel signs of Indic scripts are no letters to `\w`, so those scripts come first, by range.
WORD = r"[\u0900-\u0963\u0966-\u0dff]{2,}|[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]{2,}"
MAX_WORDS = 50_000
MAX_TOPICS = 100
_FEWEST_TOPICS = 16
_ROWS_A_TOPIC = 100
_ROWS_FOR_TOPICS = 20_000
_ROWS_TO_COMPARE = 50


@saveable("text_plan", "vocabularies", "word_weights", "topics")
class TextPlan:
    """A vocabulary for each text column and, if there are `topics`, the map from words to them."""

    vocabularies: dict[str, tuple[str, ...]]
    word_weights: np.ndarray | None = None
    topics: np.ndarray | None = None

    @property
    def feature_columns(self) -> list[str]:
        if self.topics is not None:
            return [", ".join(self.vocabularies)] * self.topics.shape[1]
        return [name for name, words in self.vocabularies.items() for _ in words]

    def __call__(self, columns: list[pd.Series]) -> Any:
        """Return word counts as CSR, or topic scores as a dense array."""
        blocks = [
            _counter(vocabulary=words).transform(_documents([column]))
            for column, words in zip(columns, self.vocabularies.values(), strict=True)
        ]
        counts = sparse.csr_array(sparse.hstack(blocks, format="csr"))
        return counts if self.topics is None else _weighted(counts, self.word_weights) @ self.topics


def plan_text(columns: dict[str, list[pd.Series]], source_rows: int, *, as_topics: bool) -> TextPlan | None:
    """Learn the words that recur in each column, over all tables. Return None if none does."""
    vocabularies, blocks = {}, []
    for name, parts in columns.items():
        counter = _counter(min_df=2, max_features=MAX_WORDS // len(columns))
        try:
            blocks.append(counter.fit_transform(_documents(parts)))
        except ValueError:  # No word is in two rows.
            continue
        vocabularies[name] = tuple(counter.get_feature_names_out().tolist())
    if not blocks:
        return None
    if not as_topics:
        return TextPlan(vocabularies)
    return TextPlan(
        vocabularies, *_learn_topics(sparse.csr_array(sparse.hstack(blocks, format="csr")), source_rows)
    )


def _learn_topics(counts: Any, source_rows: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.utils.extmath import randomized_svd

    rows, words = counts.shape
    sides = counts[:source_rows], counts[source_rows:]
    holding = np.array([filled_counts(side) for side in sides])
    weights = inverse_document_frequency(holding.sum(axis=0), rows)
    if rows - source_rows >= _ROWS_TO_COMPARE:
        # Words of one domain would form topics of their own, which say nothing about the other.
        shares = (holding + 0.1) / [[source_rows], [rows - source_rows]]
        weights *= np.sqrt(shares.min(axis=0) / shares.max(axis=0))
    weights = weights.astype(np.float32)
    sample = _weighted(counts[:: -(-rows // _ROWS_FOR_TOPICS)], weights)
    # Each topic is standardised like any other column, so many faint ones would drown the numbers.
    count = min(words, MAX_TOPICS, max(_FEWEST_TOPICS, rows // _ROWS_A_TOPIC))
    return weights, np.ascontiguousarray(randomized_svd(sample, count, n_iter=4, random_state=0)[2].T)


def _weighted(counts: Any, weights: Any) -> Any:
    return unit_rows(WeighColumns(weights)(counts.sqrt()))


def _documents(parts: list[pd.Series]) -> list[str]:
    return [
        unicodedata.normalize("NFKC", cell).casefold() for part in parts for cell in as_text(part).to_pylist()
    ]


def _counter(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(lowercase=False, token_pattern=WORD, dtype=np.float32, **settings)
