"""All the randomness in a JAX game. Random words are the main cost on a CPU, so few are drawn."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qsb_pettingzoo.game.arrays import library_of
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.scenarios.named import Pieces
from qsb_pettingzoo.support.checks import BadValueError

_WORD = 32


class Dealer:
    """Deals the games of one config."""

    def __init__(self, config: GameConfig) -> None:
        self._config = config
        cells = config.cells
        self._is_fair = config.fields is None and config.enemy_probability == 0.5
        if config.fields is None:
            self._words = -(-cells // _WORD) if self._is_fair else cells
        elif isinstance(config.fields, Pieces):
            self._words = -(-config.fields.coins // _WORD)
        elif listed := listed_fields(config):
            self._words = 1
            self._fields = _packed(listed[0])
            self._thresholds = np.rint(listed[1].cumsum()[:-1] * 2**_WORD).clip(0, 2**_WORD - 1)
        else:
            raise BadValueError(
                "JAX needs fields that have a name or can be listed, such as a small Fleet; got "
                f"fields={config.fields!r}"
            )

    def deal(self, key: Array) -> tuple[Array, Array, Array]:
        """Draw the field, the gun, and uniforms for any coins.

        The field is uint32 words, in which cell i is bit i % 32 of word i // 32.
        """
        cells = self._config.cells
        # Up to 16 fair cells leave half of their word to the gun, if that divides evenly.
        shares_a_word = self._is_fair and 16 % cells == 0
        used = self._words if shares_a_word else self._words + 1
        words = jax.random.bits(key, (used + self._config.schedule.coins,), jnp.uint32)
        gun = (words[0] >> 16 if shares_a_word else words[self._words]) % cells
        return self._field(words[: self._words]), gun.astype(jnp.int32), _as_uniforms(words[used:])

    def _field(self, words: Array) -> Any:
        if self._is_fair:
            return words
        if self._config.fields is None:
            return _packed(_as_uniforms(words) < self._config.enemy_probability)
        if isinstance(pieces := self._config.fields, Pieces):
            coins = cells_of(words, pieces.coins).astype(jnp.uint8)
            return _packed(pieces.fields(coins[None])[0])
        row = jnp.searchsorted(self._thresholds.astype(np.uint32), words[0], side="right")
        return jnp.asarray(self._fields)[row]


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


def _packed(cells: Any) -> Any:
    """Cells (..., N) as words (..., ⌈N / 32⌉), with NumPy or with JAX."""
    spare = [(0, 0)] * (cells.ndim - 1) + [(0, -cells.shape[-1] % _WORD)]
    bits = (
        library_of(cells).pad(cells, spare).astype(np.uint32).reshape(*cells.shape[:-1], -1, _WORD)
    )
    places = np.broadcast_to(np.arange(_WORD, dtype=np.uint32), bits.shape)
    return (bits << places).sum(axis=-1, dtype=np.uint32)
