"""Games with qubits, scored by the Born rule."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.born import Floats
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import BOB

_CHUNK_FLOATS = 2**20


def alice_actions(examiner: Examiner, fields: Bits) -> Floats:
    """Her actions (B, 2**m − 1, A) on fields (B, N), as `Born.message_effects` takes them."""
    turns = []
    for number in range(examiner.config.comms_size):
        field, earlier = np.divmod(np.arange(len(fields) << number), 2**number)
        actions = examiner.alice_measurements(fields[field], to_bits(earlier, number))
        turns.append(actions.reshape(len(fields), 2**number, -1))
    return np.concatenate(turns, axis=1)


def bob_actions(examiner: Examiner, guns: NDArray[np.intp], messages: NDArray[np.intp]) -> Floats:
    """His actions (G, M, A) for each of some guns (G,) with each of some messages (M,)."""
    gun, message = guns.repeat(len(messages)), np.tile(messages, len(guns))
    bits = to_bits(message, examiner.config.comms_size)
    return examiner.bob_moves(gun, bits, bits[:, :0])[0].reshape(len(guns), len(messages), -1)


def bob_effects(examiner: Examiner) -> Floats:
    """The effect (N, 2**m, A) of his firing, by gun and received message."""
    config = examiner.config
    guns, messages = np.arange(config.layout.cells), np.arange(2**config.comms_size)
    parts = (bob_actions(examiner, guns[rows], messages) for rows in chunks(len(guns), config))
    return np.concatenate([config.born.effects(part) for part in parts])


def alice_effects(examiner: Examiner, fields: Bits) -> Iterator[tuple[slice, Floats]]:
    """Yield some rows of the fields at a time, with the effect (rows, 2**m, A) of each message."""
    for rows in chunks(len(fields), examiner.config):
        yield rows, examiner.config.born.message_effects(alice_actions(examiner, fields[rows]))


def chunks(count: int, config: GameConfig) -> Iterator[slice]:
    """Cut fields or guns into parts whose effects, and chances by gun, take little memory."""
    each = max(config.born.floats << config.comms_size, config.layout.cells)
    step = max(1, _CHUNK_FLOATS // each)
    return (slice(start, start + step) for start in range(0, count, step))


def shots_at_every_gun(examiner: Examiner, his: Floats | None, games: Games) -> Bits:
    """Draw Bob's shots (B, N) once Alice has played; from his effects, or else by asking him."""
    born, hers, messages = examiner.config.born, games.qubits.effects(), games.message(BOB)
    chances = np.empty((games.count, examiner.config.layout.cells))
    if his is None:
        for gun in range(chances.shape[1]):
            actions, _ = examiner.bob_moves(np.full(games.count, gun), messages, messages[:, :0])
            chances[:, gun] = born.bob_fires(hers, born.effects(actions))
    else:
        numbers = from_bits(messages)
        for number in np.unique(numbers):
            rows = numbers == number
            chances[rows] = born.fires(hers[rows, None], his[:, number, None])
    return np.asarray(examiner.rng.random(chances.shape) < chances, np.uint8)
