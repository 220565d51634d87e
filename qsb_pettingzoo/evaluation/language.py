"""How compositional Alice's messages are, as EGG's `language_analysis` defines it.

A field is a meaning, with its cells as attributes, and a message is a string of bits. EGG counts
the rows of a data set; here each field has its chance as its weight.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard
from scipy.special import comb

from qsb_pettingzoo.evaluation.entropy import entropy_of, information_of
from qsb_pettingzoo.game.arrays import Chances
from qsb_pettingzoo.game.bits import Bits, from_bits

_MOST_FIELDS = 2**11  # that are compared pair by pair
_MOST_SPECTRA = 2**24  # numbers, for all messages


@dataclass(frozen=True)
class Language:
    """Fields (F, N), the message (F, m) that Alice sent on each, and their chances (F,)."""

    fields: Bits
    messages: Bits
    chances: Chances

    def positional_disentanglement(self) -> float | None:
        """The mean over the bits that vary of (I with the top cell − I with the next) / H."""
        cells, bits = (np.stack([1 - each, each], axis=2) for each in (self.fields, self.messages))
        joint = np.einsum("f,fia,fjb->ijab", self.chances, cells, bits, optimize=True)
        information = np.sort(np.pad(information_of(joint), [(1, 0), (0, 0)]), axis=0)
        varies = (joint[0].sum(axis=1) > 0).all(axis=1)
        gaps = (information[-1] - information[-2])[varies]
        if not varies.any():
            return None
        return float((gaps / entropy_of(joint[0].sum(axis=1))[varies]).mean().clip(0, 1))

    def topographic_similarity(self, rng: np.random.Generator) -> float | None:
        """Spearman's correlation, over pairs of different fields, of the two distances."""
        count, cells = self.fields.shape
        words = len(np.unique(from_bits(self.messages)))
        complete = count == 2**cells and (from_bits(self.fields) == np.arange(count)).all()
        if count <= _MOST_FIELDS:
            pairs = self._pair_by_pair()
        elif complete and words <= _MOST_FIELDS and count * words <= _MOST_SPECTRA:
            pairs = self._by_transform()
        else:
            rows = rng.choice(count, _MOST_FIELDS, p=self.chances / self.chances.sum())
            sample = Language(self.fields[rows], self.messages[rows], np.ones(len(rows)))
            pairs = sample._pair_by_pair()
        return _rank_correlation(pairs[1:])

    def _pair_by_pair(self) -> Chances:
        """The weight (N + 1, m + 1) of pairs by Hamming distance of fields and edit distance."""
        (_, cells), (word, edits) = self.fields.shape, self._words()
        signs = 2 * self.fields.astype(np.float32) - 1
        apart = (cells - signs @ signs.T).astype(np.int64) // 2
        width = self.messages.shape[1] + 1
        places = apart * width + edits[word][:, word]
        weights = np.outer(self.chances, self.chances)
        pairs = np.bincount(places.ravel(), weights.ravel(), (cells + 1) * width)
        return np.asarray(pairs, float).reshape(cells + 1, width)

    def _by_transform(self) -> Chances:
        """The same for all 2**N fields in order, from the Walsh spectrum of each message's."""
        (count, cells), (word, edits) = self.fields.shape, self._words()
        high, low = (hadamard(2**bits, float) for bits in (cells // 2, cells - cells // 2))
        spectra = np.empty((len(edits), count))
        for row, spectrum in enumerate(spectra):
            spectrum[:] = (high @ (self.chances * (word == row)).reshape(len(high), -1) @ low).flat
        weights, sizes = np.bitwise_count(np.arange(count)), np.arange(cells + 1)
        by_weight = [
            np.bincount(edits.ravel(), (part @ part.T).ravel(), self.messages.shape[1] + 1)
            for part in (spectra[:, weights == weight] for weight in sizes)
        ]
        d, w, j = np.ix_(sizes, sizes, sizes)
        krawtchouk = ((-1) ** j * comb(w, j) * comb(cells - w, d - j)).sum(axis=2)
        pairs: Chances = krawtchouk @ by_weight / count
        return np.where(pairs > 1e-13 * pairs.sum(), pairs, 0)

    def _words(self) -> tuple[NDArray[np.intp], NDArray[np.int8]]:
        """Each row's place among the messages that occur, and the edit distances of those."""
        _, first, word = np.unique(from_bits(self.messages), return_index=True, return_inverse=True)
        return word, _edit_distances(self.messages[first])


def _edit_distances(words: Bits) -> NDArray[np.int8]:
    """Levenshtein's distance (W, W) between all of the words (W, m)."""
    count, length = words.shape
    above = [np.full((count, count), j, np.int8) for j in range(length + 1)]
    for i in range(length):
        row = [above[0] + 1]
        for j in range(length):
            replaced = above[j] + (words[:, i, None] != words[:, j])
            row.append(np.minimum(replaced, np.minimum(above[j + 1], row[j]) + 1))
        above = row
    return above[-1]


def _rank_correlation(weights: Chances) -> float | None:
    """Spearman's, between a table's row and column, with ties at their mean rank."""
    margins: list[Any] = [weights.sum(axis=axis) for axis in (1, 0)]
    if min(map(np.count_nonzero, margins)) < 2:
        return None
    rows, cols = (margin.cumsum() - (margin + margin.sum()) / 2 for margin in margins)
    spread = np.sqrt(margins[0] @ rows**2) * np.sqrt(margins[1] @ cols**2)
    return float(np.clip(rows @ weights @ cols / spread, -1, 1)) if spread else None
