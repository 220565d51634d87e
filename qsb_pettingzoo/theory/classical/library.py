"""The stored codes, and their file. `python -m scripts.search_codes` writes it."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.theory.classical.codes import Code, GroupedCode, LinearCode, TableCode

FILE = Path(__file__).with_name("codes.npz")
_KINDS = (TableCode, LinearCode, GroupedCode)

Stored = TableCode | LinearCode | GroupedCode


class Library:
    """Codes for fields in which 1 is the rarer value, each with a forecast of its margin.

    Entry (w, d) of a forecast is the coefficient of strength**d in the margin on fields with w
    enemies. A forecast of one row ignores the field. Forecasts only choose among codes: every
    score that is reported comes from `Code.margin`.
    """

    def __init__(self, codes: Sequence[Stored], forecasts: Sequence[Floats]) -> None:
        self.codes = list(codes)
        self.forecasts = list(forecasts)
        self.cells = np.array([code.cells for code in codes])
        self.bits = np.array([code.bits for code in codes])
        shapes = [forecast.shape for forecast in forecasts]
        self._coefficients = np.concatenate([forecast.ravel() for forecast in forecasts])
        self._owners = np.arange(len(codes)).repeat([math.prod(shape) for shape in shapes])
        self._enemies, self._powers = np.hstack([np.indices(s).reshape(2, -1) for s in shapes])
        self._last_rows = np.array(shapes)[self._owners, 0] - 1

    def margins(self, probability: float, strength: float) -> Floats:
        """The forecast margin of every code."""
        probs = np.zeros((self._last_rows.max() + 1,) * 2)
        for cells in range(len(probs)):
            counts = [math.comb(cells, enemies) for enemies in range(cells + 1)]
            probs[cells, : cells + 1] = counts * field_probs(
                np.arange(cells + 1), cells, probability
            )
        powers = strength ** np.arange(self._powers.max() + 1)
        weights = probs[self._last_rows, self._enemies] * powers[self._powers]
        return np.bincount(self._owners, weights * self._coefficients).astype(float)

    def write(self, stream: BinaryIO) -> None:
        """Write an .npz file of three flat arrays."""
        numbers = [_numbers(code) for code in self.codes]
        index = [
            (_KINDS.index(type(code)), code.cells, code.bits, len(own), *forecast.shape)
            for code, own, forecast in zip(self.codes, numbers, self.forecasts, strict=True)
        ]
        np.savez_compressed(
            stream,
            index=np.array(index, np.uint16),
            numbers=np.concatenate(numbers).astype(np.uint16),
            forecasts=self._coefficients.astype(np.float32),
        )


@cache
def stored(path: Path = FILE) -> Library:
    """Read what `Library.write` wrote."""
    with np.load(path, allow_pickle=False) as arrays:
        index = arrays["index"].astype(np.int64)
        numbers = np.split(arrays["numbers"].astype(np.int64), index[:-1, 3].cumsum())
        flat = np.split(arrays["forecasts"].astype(float), index[:-1, 4:].prod(axis=1).cumsum())
    rows = index.tolist()
    return Library(
        [
            _code(_KINDS[row[0]], row[1], row[2], own)
            for row, own in zip(rows, numbers, strict=True)
        ],
        [forecast.reshape(row[4:]) for row, forecast in zip(rows, flat, strict=True)],
    )


def _numbers(code: Stored) -> Integers:
    if isinstance(code, TableCode):
        # Neighbours are alike, so their differences pack well.
        return code.words ^ np.insert(code.words[:-1], 0, 0)
    return code.columns if isinstance(code, LinearCode) else np.r_[code.masks, code.lengths]


def _code(kind: type[Code], cells: int, bits: int, numbers: Integers) -> Stored:
    if kind is TableCode:
        return TableCode(cells, bits, np.bitwise_xor.accumulate(numbers))
    if kind is LinearCode:
        return LinearCode(cells, bits, numbers)
    return GroupedCode(cells, bits, *numbers.reshape(2, -1))
