"""Fields from a list that the user gives, and the list of all that a game can deal."""

import hashlib
from functools import lru_cache
from typing import Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from qsb_pettingzoo.game.arrays import Bits, Floats, Numbers, are_bits, distinct_rows, to_bits
from qsb_pettingzoo.game.config import GameConfig, GameKeywords, with_suitable_actions
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.game.names import NAMED_FIELDS, name_of
from qsb_pettingzoo.scenarios.fleet import Distribution, Fleet, distribution
from qsb_pettingzoo.scenarios.named import SIDES, FieldsName, Pieces
from qsb_pettingzoo.support.checks import (
    BadTypeError,
    BadValueError,
    as_numbers,
    check_float,
    checked_seed,
    counted,
    fits_memory,
    one_of,
)


class FieldSet:
    """A field generator that deals from a list, so that scores and limits can be exact.

    Equal fields are merged, and those of weight 0 are left out. The rest keep their order.

    Args:
        array: The fields (F, rows, cols), as 0s and 1s. It is copied.
        weights: A number (F,) of at least 0 for each, in any unit. By default they are equal.

    Raises:
        TypeError, ValueError: An array has the wrong shape or values.
    """

    def __init__(self, array: ArrayLike, weights: ArrayLike | None = None) -> None:
        fields = _checked_fields(array)
        given = np.ones(len(fields)) if weights is None else _checked_weights(weights, len(fields))
        fields = fields[given > 0]
        given = given[given > 0]
        first, inverse = distinct_rows(fields.reshape(len(fields), -1))
        merged = np.bincount(inverse, given)[first.argsort()].astype(float)
        self._fields: Bits = fields[np.sort(first)]
        self._weights: Floats = merged if _are_probs(merged) else merged / merged.sum()
        self._ends = self._weights.cumsum()[:-1]
        digest = hashlib.sha256(self._fields.tobytes() + self._weights.tobytes()).digest()
        self._key = self._fields.shape, int.from_bytes(digest)

    @classmethod
    def of(cls, **game: Unpack[GameKeywords]) -> "FieldSet":
        """Return every field that a game can deal, with its probability.

        Args:
            **game: The keywords of `GameConfig`.

        Raises:
            ValueError: The game's fields are too many to list, or come from your own function.
        """

        config = with_suitable_actions(game, 0)
        cells = config.cells
        if config.fields is None and 0 < config.enemy_probability < 1:
            size = 2.0 ** min(cells, 900) * _bytes_per_field(cells)
            fits_memory(f"a list of all fields of {cells} cells", size, "use a smaller field")
        if (listed := listed_fields(config)) is None:
            raise BadValueError(
                "FieldSet.of needs independent cells, a FieldSet or a Fleet small enough to list, "
                f"got fields={config.fields!r}; give FieldSet a sample of its fields instead"
            )
        return cls(listed[0].reshape(-1, *config.shape), listed[1])

    @classmethod
    def named(cls, name: str) -> "FieldSet":
        """Return 4 × 4 fields of four pieces, each all ones or all zeros. All choices are fair.

        Args:
            name: "lines" goes by rows or by columns, and "stripes" also by either kind of wrapped
                diagonal. "halves" is cut in two, across or down, and so is each half.

        Raises:
            ValueError: There is no such name.
        """
        one_of("name", name, get_args(FieldsName))
        pieces = Pieces(name, 4)
        coins = to_bits(np.arange(2**pieces.coins), pieces.coins)[:, ::-1]
        return cls(pieces.fields(coins).reshape(-1, 4, 4))

    @property
    def fields(self) -> Bits:
        """The distinct fields (F, rows, cols), read-only."""
        return _read_only(self._fields)

    @property
    def weights(self) -> Floats:
        """The probability (F,) of each field, read-only. They add up to 1."""
        return _read_only(self._weights)

    def split(self, share: float, seed: int | None = 0) -> tuple["FieldSet", "FieldSet"]:
        """Return a random `share` of the distinct fields, and the rest.

        Within each part the weights keep their ratios.

        Raises:
            TypeError, ValueError: `share` is not from 0 to 1, or would leave a part empty.
        """
        count = len(self._fields)
        taken = round(check_float("share", share, 0, 1) * count)
        if not 0 < taken < count:
            raise BadValueError(
                f"share must leave at least one field in each part, got {share} of {count}"
            )
        first = np.random.default_rng(checked_seed(seed)).permutation(count) < taken
        return (
            FieldSet(self._fields[first], self._weights[first]),
            FieldSet(self._fields[~first], self._weights[~first]),
        )

    def __call__(self, rng: np.random.Generator, count: int, shape: tuple[int, int]) -> Bits:
        """Return (count, rows, cols) fields, each drawn by its weight."""
        self.check_shape(shape)
        return self._fields[np.searchsorted(self._ends, rng.random(count), side="right")]

    def check_shape(self, shape: tuple[int, int]) -> None:
        """Raise ValueError unless these are fields of (rows, cols)."""
        _, rows, cols = self._fields.shape
        if tuple(shape) != (rows, cols):
            raise BadValueError(
                f"fields: {self!r} does not fit a {shape[0]} × {shape[1]} game; "
                f"pass field_size={rows} and field_width={cols}"
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FieldSet) and (type(self), self._key) == (type(other), other._key)

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        if name := name_of(self):
            return f"FieldSet.named({name!r})"
        count, rows, cols = self._fields.shape
        return f"FieldSet({counted(count, 'field')} of {rows} × {cols})"


def _checked_fields(array: ArrayLike) -> Bits:
    wanted = "a FieldSet's array must hold 0s and 1s in the shape (fields, rows, cols)"
    fields = _numbers(array, wanted)
    if fields.ndim != 3 or not fields.size:
        raise BadValueError(f"{wanted}, none of them 0, got shape {fields.shape}")
    size = len(fields) * _bytes_per_field(fields[0].size)
    fits_memory(f"a FieldSet of shape {fields.shape}", size, "use fewer fields")
    if not are_bits(fields):
        raise BadValueError(f"{wanted}, got the value {fields[(fields != 0) & (fields != 1)][0]}")
    return fields.astype(np.uint8, order="C")


def _checked_weights(weights: ArrayLike, count: int) -> Floats:
    """The weights, scaled so that their sum cannot overflow."""
    wanted = f"weights must be {count} finite numbers of at least 0, one for each field"
    given = _numbers(weights, wanted)
    if given.shape != (count,):
        raise BadValueError(f"{wanted}, got shape {given.shape}")
    if len(bad := given[~np.isfinite(given) | (given < 0)]):
        raise BadValueError(f"{wanted}, got the value {bad[0]}")
    if not given.any():
        raise BadValueError("at least one of the weights must be above 0, got only zeros")
    given = given.astype(float)
    return given if _are_probs(given) else np.asarray(given / given.max())


def _are_probs(weights: Floats) -> bool:
    """Such weights are kept to the last digit, so that a stored set is equal when it is read."""
    return bool(weights.max() <= 1 and abs(weights.sum() - 1) < 1e-14)


def _numbers(values: ArrayLike, wanted: str) -> Numbers:
    try:
        array = np.asarray(values)
    except ValueError:
        raise BadValueError(f"{wanted}, got rows of unequal length") from None
    if (numbers := as_numbers(array)) is None:
        raise BadTypeError(f"{wanted}, got {type(values).__name__} with dtype {array.dtype}")
    return numbers


def _bytes_per_field(cells: int) -> int:
    """The most memory that one field takes while a set is made, with all its copies."""
    return 5 * cells + 100


def _read_only(array: Numbers) -> Numbers:
    view = array.view()
    view.flags.writeable = False
    return view


def listed_fields(config: GameConfig) -> Distribution | None:
    """Each field (F, N) that a small game can deal, with its probability (F,).

    That may round to 0. The result is None if the game's generator cannot list its fields.
    """
    generator = config.fields
    # A subclass with a __call__ of its own may deal other fields than those that are listed.
    if isinstance(generator, Fleet) and type(generator).__call__ is Fleet.__call__:
        return distribution(generator, config.shape)
    if isinstance(generator, FieldSet) and type(generator).__call__ is FieldSet.__call__:
        return generator.fields.reshape(-1, config.cells), generator.weights
    if generator is not None:
        return None
    return all_fields(config.cells, config.enemy_probability)


@lru_cache(maxsize=2)
def all_fields(cells: int, probability: float) -> Distribution:
    """Each field of independent cells that can occur, in order, with its probability; read-only."""
    if probability in (0, 1):
        return _read_only(np.full((1, cells), probability, np.uint8)), _read_only(np.ones(1))
    numbers = np.arange(2**cells)
    probs = field_probs(np.arange(cells + 1), cells, probability)[np.bitwise_count(numbers)]
    return _read_only(to_bits(numbers, cells)), _read_only(probs)


for _name in get_args(FieldsName):
    NAMED_FIELDS[_name] = {4: FieldSet.named(_name)} | {n: Pieces(_name, n) for n in SIDES[1:]}
