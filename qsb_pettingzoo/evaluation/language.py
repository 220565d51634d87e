"""Entropy and information in bits, and how compositional Alice's messages are.

The latter follows EGG's `language_analysis` with Hamming distances, though its default for messages
is the edit distance. A field is a meaning, with its cells as attributes, and a message is a string
of symbols. EGG counts the rows of a data set; here each field has its probability as its weight.
Neither measure changes if the values of a symbol are renamed.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import hadamard
from scipy.sparse import csr_array
from scipy.special import comb, entr

from qsb_pettingzoo.game.arrays import Bits, Floats, Integers, Numbers, from_bits

_MOST_FIELDS = 2**11  # that are compared pair by pair
_MOST_SPECTRA = 2**24  # numbers, for all messages


def entropy_of(weights: Numbers) -> Any:
    """Bits along the last axis. Integers are counts, and get the Miller-Madow correction."""
    total = weights.sum(axis=-1)
    nats = entr(weights / total[..., None]).sum(axis=-1)
    if weights.dtype.kind == "i":
        nats = nats + (np.count_nonzero(weights, axis=-1) - 1) / (2 * total)
    return nats / math.log(2)


def information_of(weights: Numbers) -> Any:
    """The mutual information of the last two axes. From counts, noise can take it below 0."""
    both = entropy_of(weights.reshape(*weights.shape[:-2], -1))
    bits = entropy_of(weights.sum(axis=-1)) + entropy_of(weights.sum(axis=-2)) - both
    return bits if weights.dtype.kind == "i" else np.maximum(bits, 0)


def coin_entropy(probs: Numbers) -> Any:
    """The entropy of a coin with each of these probabilities."""
    probs = probs.clip(0, 1)
    return entropy_of(np.stack([probs, 1 - probs], axis=-1))


def conditional_information(weights: Floats) -> float:
    """The information between the last two axes of three, given the first."""
    occurs = weights[weights.any(axis=(1, 2))]
    return float(occurs.sum(axis=(1, 2)) @ information_of(occurs))


def cell_information(fields: Bits, sent: Integers, probs: Floats) -> Floats:
    """The information (N,) between each cell and a symbol (F,), on weighted fields (F, N)."""
    by_value = csr_array((probs, (sent, np.arange(len(sent)))))
    enemies = (by_value @ fields).T
    empty = (by_value.sum(axis=1) - enemies).clip(min=0)
    return np.asarray(information_of(np.stack([empty, enemies], axis=1)))


@dataclass(frozen=True)
class Language:
    """Fields (F, N), the symbols (F, S) that Alice sent on each, and their probabilities (F,)."""

    fields: Bits
    symbols: Integers
    probs: Floats

    def positional_disentanglement(self) -> float | None:
        """The mean over the symbols that vary of (I with the top cell − I with the next) / H."""
        gaps = []
        for sent in self.symbols.T:
            usage = np.bincount(sent, self.probs)
            if np.count_nonzero(usage) > 1:
                *_, second, first = sorted([0.0, *cell_information(self.fields, sent, self.probs)])
                gaps.append((first - second) / entropy_of(usage))
        return float(np.clip(np.mean(gaps), 0, 1)) if gaps else None

    def topographic_similarity(self, rng: np.random.Generator) -> tuple[float | None, bool]:
        """Spearman's correlation of the two distances, and whether it took in all of the fields."""
        count, cells = self.fields.shape
        if count <= _MOST_FIELDS:
            return _rank_correlation(self._pair_by_pair()[1:]), True
        words = len(np.unique(self.symbols, axis=0))
        complete = count == 2**cells and (from_bits(self.fields) == np.arange(count)).all()
        if complete and words <= _MOST_FIELDS and count * words <= _MOST_SPECTRA:
            return _rank_correlation(self._by_transform()[1:]), True
        rows = rng.choice(count, _MOST_FIELDS, p=self.probs / self.probs.sum())
        sample = Language(self.fields[rows], self.symbols[rows], np.ones(len(rows)))
        return _rank_correlation(sample._pair_by_pair()[1:]), False

    def _pair_by_pair(self) -> Floats:
        """The weight (N + 1, S + 1) of pairs, by the distances of their fields and messages."""
        cells = self.fields.shape[1]
        word, distances = self._words()
        signs = 2 * self.fields.astype(np.float32) - 1
        apart = (cells - signs @ signs.T).astype(np.int64) // 2
        width = self.symbols.shape[1] + 1
        places = apart * width + distances[word][:, word]
        weights = np.outer(self.probs, self.probs)
        pairs = np.bincount(places.ravel(), weights.ravel(), (cells + 1) * width)
        return np.asarray(pairs, float).reshape(cells + 1, width)

    def _by_transform(self) -> Floats:
        """The same for all 2**N fields in order, from the Walsh spectrum of each message's."""
        count, cells = self.fields.shape
        word, distances = self._words()
        high, low = (hadamard(2**bits, float) for bits in (cells // 2, cells - cells // 2))
        spectra = np.empty((len(distances), count))
        for row, spectrum in enumerate(spectra):
            spectrum[:] = (high @ (self.probs * (word == row)).reshape(len(high), -1) @ low).flat
        weights = np.bitwise_count(np.arange(count))
        sizes = np.arange(cells + 1)
        by_weight = [
            np.bincount(distances.ravel(), (part @ part.T).ravel(), self.symbols.shape[1] + 1)
            for part in (spectra[:, weights == weight] for weight in sizes)
        ]
        d, w, j = np.ix_(sizes, sizes, sizes)
        krawtchouk = ((-1) ** j * comb(w, j) * comb(cells - w, d - j)).sum(axis=2)
        pairs: Floats = krawtchouk @ by_weight / count
        return np.where(pairs > 1e-13 * pairs.sum(), pairs, 0)

    def _words(self) -> tuple[Integers, Integers]:
        """Each row's place among the messages that occur, and the Hamming distances of those."""
        words, word = np.unique(self.symbols, axis=0, return_inverse=True)
        return word.ravel(), (words[:, None] != words).sum(axis=2)


def _rank_correlation(weights: Floats) -> float | None:
    """Spearman's, between a table's row and column, with ties at their mean rank."""
    margins: list[Any] = [weights.sum(axis=axis) for axis in (1, 0)]
    if min(map(np.count_nonzero, margins)) < 2:
        return None
    rows, cols = (margin.cumsum() - (margin + margin.sum()) / 2 for margin in margins)
    spread = np.sqrt(margins[0] @ rows**2) * np.sqrt(margins[1] @ cols**2)
    return float(np.clip(rows @ weights @ cols / spread, -1, 1)) if spread else None
