"""Latent semantic analysis of unit sequences. After Bai et al., section 2.2."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from asc.base.arrays import Array, Floats, Ints
from asc.base.progress import note

_BASE = 2**20  # a bigram's term is (first + 1) × base + second, above every unigram's


def count_terms(units: Ints) -> tuple[Ints, Ints]:
    """The unigrams and bigrams that occur, and how often."""
    units = units.astype(np.int64)
    return np.unique(np.r_[units, (units[:-1] + 1) * _BASE + units[1:]], return_counts=True)


def term_frequency(counts: Ints) -> Floats:
    """Equation 1."""
    return counts / max(counts.sum(), 1)


def inverse_document_frequency(occurrences: Array, transcripts: int) -> Floats:
    """Equation 2, given L(j) and L."""
    return np.log((transcripts + 1) / (occurrences + 1))


def rank_for_share(squared_singular_values: Floats, share: float) -> int:
    """The fewest of the values, given in falling order, that hold `share` of their sum."""
    cumulative = np.cumsum(squared_singular_values)
    return int(np.searchsorted(cumulative, (share - 1e-9) * cumulative[-1]) + 1)


@dataclass(frozen=True)
class ConceptSpace:
    vocabulary: Ints  # the terms of the training transcripts, in order
    idf: Floats
    projection: Floats  # (terms, rank): the paper's U_r, transposed
    unit_length: bool

    @classmethod
    def fit(
        cls, transcripts: Iterable[Ints], idf: str, share: float, unit_length: bool
    ) -> "ConceptSpace":
        from scipy.sparse import csr_array

        terms, counts = zip(*map(count_terms, transcripts), strict=True)
        vocabulary, columns = np.unique(np.concatenate(terms), return_inverse=True)
        counted = np.concatenate(counts) if idf == "occurrences" else None
        rarities = inverse_document_frequency(np.bincount(columns, counted), len(terms))
        frequencies = np.concatenate([term_frequency(row) for row in counts])
        row_starts = np.cumsum([0, *map(len, terms)])
        weights = csr_array((frequencies * rarities[columns], columns, row_starts))  # equation 3

        # Equation 4, through the smaller of the two Gram matrices.
        by_terms = len(vocabulary) <= len(terms)
        gram = weights.T @ weights if by_terms else weights @ weights.T
        squares, vectors = np.linalg.eigh(gram.toarray())
        squares, vectors = np.maximum(squares[::-1], 1e-30), vectors[:, ::-1]
        rank = rank_for_share(squares, share)
        basis = vectors[:, :rank]
        projection = basis if by_terms else weights.T @ basis / np.sqrt(squares[:rank])
        note("vocabulary", len(vocabulary))
        note("rank", rank)
        return cls(vocabulary, rarities, projection.astype(np.float32), unit_length)

    def __call__(self, units: Ints) -> Floats:
        """(rank,). Terms that training never saw are dropped."""
        terms, counts = count_terms(units)
        rows = np.searchsorted(self.vocabulary, terms).clip(max=len(self.vocabulary) - 1)
        known = self.vocabulary[rows] == terms
        weights = term_frequency(counts[known]) * self.idf[rows[known]]
        vector = weights @ self.projection[rows[known]]
        length = max(float(np.linalg.norm(vector)), 1e-12) if self.unit_length else 1
        return (vector / length).astype(np.float32)
