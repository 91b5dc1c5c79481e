"""Columns of free text as word counts, or as a few topics when they share a table with other columns."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import islice
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from domainbridge.encode.cells import as_text
from domainbridge.encode.statistics import filled_counts, inverse_document_frequency
from domainbridge.numerics.arrays import with_entries
from domainbridge.numerics.saveable import saveable

if TYPE_CHECKING:
    import pandas as pd

#: Chinese and Japanese have no spaces, so there each character counts as a word.
#: The vowel signs of Indic scripts are no letters to `\w`, so those scripts come first, by range.
WORD = r"[\u0900-\u0963\u0966-\u0dff]{2,}|[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]{2,}"
_EMOJI = r"[\u2600-\u27bf\u2b50\U0001f300-\U0001faff]"
#: A cell of this many characters without a space also counts by its trigrams, as DNA, peptides and SMILES need.
_SHORTEST_SEQUENCE = 8
MAX_WORDS = 50_000
MAX_TOPICS = 100
_FEWEST_TOPICS = 16
_ROWS_A_TOPIC = 100
_ROWS_FOR_TOPICS = 20_000
_ROWS_TO_COMPARE = 50
_WORD = re.compile(f"{WORD}|{_EMOJI}")
_SPACED_WORD = re.compile(rf"(?<![-_@./\w])(?:{WORD})|[\u3040-\u30ff\u4e00-\u9fff]")
# In a key such as INV-2026-03-0042, the year and the month recur and are no words.
_KEY_NUMBER = re.compile(r"(?<=[-/])\d+\b|\b\d+(?=[-/])")
_CELLS_FOR_WORDS = 2_000


def are_sentences(sample: Sequence[str]) -> bool:
    """Say whether cells are mostly different, and of about three words or more."""
    if len(set(sample)) <= min(50, len(sample) / 2):
        return False
    return sum(len(_SPACED_WORD.findall(_folded(cell))) for cell in sample) > 2.5 * len(sample)


def are_sequences(sample: Sequence[str]) -> bool:
    """Say whether cells spell something in a small alphabet. Keys and hashes use many digits, or all letters."""
    different = [cell.casefold() for cell in set(sample) if _is_sequence(cell)]
    if len(different) <= 0.8 * len(set(sample)):
        return False
    start, end = (len(commonprefix([cell[::way] for cell in different])) for way in (1, -1))  # noqa: RUF071
    counts = Counter("".join(cell[start : len(cell) - end] for cell in different))
    digits, total = sum(count for sign, count in counts.items() if sign.isdigit()), counts.total()
    return digits < 0.2 * total and 23 * sum(count * (count - 1) for count in counts.values()) > total**2


def share_words(source: Collection[str], target: Collection[str]) -> bool:
    """Say whether a fair part of these different cells have a word that some others have, but not all."""

    def words(cells: Collection[str]) -> list[set[str]]:
        starts = (_KEY_NUMBER.sub("", cell[:2000]) for cell in islice(cells, _CELLS_FOR_WORDS))
        return [set(_WORD.findall(start)) for start in starts]

    cells = words(source)
    counts = Counter(word for cell in cells for word in cell)
    # The parts of a long code, such as a UUID, come up twice by chance.
    telling = {
        word for word, count in counts.items() if (2 if word.isalpha() else 5) <= count < 0.9 * len(cells)
    }
    if target:
        telling &= set().union(*words(target))
    return sum(not telling.isdisjoint(cell) for cell in cells) > 0.2 * len(cells)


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

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        """For each text column, the place of each of its words among the counts."""
        starts = np.cumsum([0, *map(len, self.vocabularies.values())]).tolist()
        return [
            {word: at for at, word in enumerate(words, start)}
            for words, start in zip(self.vocabularies.values(), starts, strict=False)
        ]

    def __call__(self, columns: Sequence[Sequence[str]]) -> Any:
        """From the cells of each text column to word counts as CSR, or to topic scores as a dense array."""
        found, ends = array("i"), [0]
        for cells in zip(*columns, strict=True):
            for cell, places in zip(cells, self._places, strict=True):
                found.extend([places[word] for word in words_of(cell) if word in places])
            ends.append(len(found))
        parts = np.ones(len(found), np.float32), np.array(found, np.int32), np.array(ends, np.int32)
        counts = sparse.csr_array(parts, shape=(len(ends) - 1, sum(map(len, self._places))))
        counts.sum_duplicates()
        return counts if self.topics is None else _weighted(counts, self.word_weights) @ self.topics


def plan_text(
    columns: dict[str, list[pd.Series]], source_rows: int, *, as_topics: bool, fewest_topics: int = 0
) -> TextPlan | None:
    """Learn the words that recur in each column, over all tables. Return None if none does."""
    from sklearn.feature_extraction.text import CountVectorizer

    vocabularies, blocks, most = {}, [], MAX_WORDS // len(columns)
    for name, parts in columns.items():
        counter = CountVectorizer(analyzer=words_of, min_df=2, max_features=most, dtype=np.float32)
        try:
            blocks.append(counter.fit_transform(cell for part in parts for cell in as_text(part).to_pylist()))
        except ValueError:  # No word is in two rows.
            continue
        vocabularies[name] = tuple(counter.get_feature_names_out().tolist())
    if not blocks:
        return None
    if not as_topics:
        return TextPlan(vocabularies)
    return TextPlan(
        vocabularies,
        *_learn_topics(sparse.csr_array(sparse.hstack(blocks, format="csr")), source_rows, fewest_topics),
    )


def _learn_topics(counts: Any, source_rows: int, fewest: int) -> tuple[np.ndarray, np.ndarray]:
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
    count = min(words, MAX_TOPICS, max(_FEWEST_TOPICS, fewest, rows // _ROWS_A_TOPIC))
    return weights, np.ascontiguousarray(randomized_svd(sample, count, n_iter=4, random_state=0)[2].T)


def _weighted(counts: Any, weights: Any) -> Any:
    """Rows of tf-idf with length one."""
    entries = np.sqrt(counts.data) * weights[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    lengths = np.sqrt(np.bincount(rows, entries**2)).astype(entries.dtype)
    return with_entries(counts, entries / lengths[rows])


def words_of(cell: str) -> list[str]:
    words = _WORD.findall(cell := _folded(cell))
    if _is_sequence(cell):
        words += [f"#{cell[at : at + 3]}" for at in range(len(cell) - 2)]
    return words


def _is_sequence(cell: str) -> bool:
    return " " not in cell and len(cell) >= _SHORTEST_SEQUENCE and cell.isascii()


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold()
