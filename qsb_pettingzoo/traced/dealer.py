"""All the chance in a JAX game. Random words are the main cost on a CPU, so few are drawn."""

from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.scenarios.listing import listed_fields
from qsb_pettingzoo.support.refusals import BadValueError

_WORD = 32


class Deal(NamedTuple):
    """The start of one game."""

    field: Array  # uint32 words, in which cell i is bit i % 32 of word i // 32
    gun: Array
    draws: Array  # uniform, for `Resource.deal`


class Dealer:
    """Deals the games of one config."""

    def __init__(self, config: GameConfig) -> None:
        self._cells, self._coins = config.layout.cells, config.schedule.coins
        self._chance, self._words = config.enemy_probability, -(-self._cells // _WORD)
        if config.fields is None:
            is_fair = self._chance == 0.5
            self._field, self._used = (
                (self._fair, self._words) if is_fair else (self._biased, self._cells)
            )
        elif listed := listed_fields(config):
            self._field, self._used = self._listed, 1
            self._packed = np.asarray(_packed(np, listed[0]))
            self._thresholds = np.rint(listed[1].cumsum()[:-1] * 2**_WORD).clip(0, 2**_WORD - 1)
        else:
            raise BadValueError(
                f"JAX needs fields that can be listed, such as a small Fleet or a FieldSet; got "
                f"fields={config.fields!r}"
            )

    def deal(self, key: Array) -> Deal:
        """Draw the field, the gun and any coins."""
        # Up to 16 fair cells leave half of their word to the gun, if that divides evenly.
        shares_a_word = self._field == self._fair and 16 % self._cells == 0
        words = jax.random.bits(key, (self._used + (not shares_a_word) + self._coins,), jnp.uint32)
        for_gun = words[0] >> 16 if shares_a_word else words[self._used]
        coins = _as_uniforms(words[len(words) - self._coins :])
        return Deal(
            self._field(words[: self._used]), (for_gun % self._cells).astype(jnp.int32), coins
        )

    def _fair(self, words: Array) -> Array:
        return words

    def _biased(self, words: Array) -> Array:
        return jnp.asarray(_packed(jnp, _as_uniforms(words) < self._chance))

    def _listed(self, words: Array) -> Array:
        row = jnp.searchsorted(self._thresholds.astype(np.uint32), words[0], side="right")
        return jnp.asarray(self._packed)[row]


def uniforms(key: Array, count: int) -> Array:
    """So many uniform float32 numbers in [0, 1). They do not depend on `jax_enable_x64`."""
    return _as_uniforms(jax.random.bits(key, (count,), jnp.uint32))


def cells_of(field: Array, count: int) -> Array:
    """The first `count` cells of a packed field, as uint32 zeros and ones."""
    places = np.arange(min(count, _WORD), dtype=np.uint32)
    return (field[:, None] >> places[None] & 1).ravel()[:count]


def cell_at(field: Array, gun: Array) -> Array:
    """One cell of a packed field."""
    word = field[0] if len(field) == 1 else field[gun // _WORD]
    return word >> (gun % _WORD).astype(jnp.uint32) & 1


def _as_uniforms(words: Array) -> Array:
    return (words >> 8).astype(jnp.float32) * 2.0**-24


def _packed(xp: ModuleType, cells: Any) -> Any:
    """Cells (..., N) as words (..., ⌈N / 32⌉), with NumPy or with JAX."""
    spare = [(0, 0)] * (cells.ndim - 1) + [(0, -cells.shape[-1] % _WORD)]
    bits = xp.pad(cells, spare).astype(np.uint32).reshape(*cells.shape[:-1], -1, _WORD)
    places = np.broadcast_to(np.arange(_WORD, dtype=np.uint32), bits.shape)
    return (bits << places).sum(axis=-1, dtype=np.uint32)
