"""Strategies for qubits that look their measurements up."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits, from_bits
from qsb_pettingzoo.game.config import GameConfig


def looked_up(
    alice: NDArray[Any],
    bob: NDArray[Any],
    observations: NDArray[Any],
    config: GameConfig,
    rows_of: Callable[[Bits], NDArray[np.int64]] = from_bits,
) -> NDArray[Any]:
    """The actions (B, A) for observations that are all on one turn.

    Alice's table is (fields, 2**m − 1, A), as `Born.message_effects` takes it, with `rows_of` to
    find a field in it. Bob's is (N, 2**m, A).
    """
    parts = config.schedule.slices
    message = from_bits(observations[:, parts["comm"]])
    if observations[0, parts["role"]][1]:
        return np.asarray(bob[observations[:, parts["gun"]].argmax(axis=1), message])
    fields, number = observations[:, parts["field"]], observations[0, parts["turn"]].argmax()
    return np.asarray(alice[rows_of(fields.astype(np.uint8)), 2**number - 1 + message])
