"""Signalling and listening with qubits, where chance comes from the measurements themselves.

Signalling is measured against the field. Listening holds fixed the gun, and Bob's qubits as Alice's
measurements left them.
"""

import numpy as np

from qsb_pettingzoo.evaluation import qubits
from qsb_pettingzoo.evaluation.entropy import entropy_of
from qsb_pettingzoo.evaluation.exact import Enumeration, enumeration_rows
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.born import Born, Floats
from qsb_pettingzoo.game.config import GameConfig

_SITUATIONS = 2**17  # of Alice's, over the number of messages
_ASKS = 2**17  # of a random Bob, in all
_REPEATS = 512  # of a random Alice, on each field
_CHUNK_FLOATS = 2**21
_MOST_SWAPS = 2**26


def too_long(config: GameConfig) -> bool:
    """Whether to try every message on every state of Bob's qubits would take over some seconds."""
    return (enumeration_rows(config) or 0) * config.layout.cells << config.comms_size > _MOST_SWAPS


def exact(examiner: Examiner, game: Enumeration) -> tuple[float, float]:
    """The entropy of the message given the field, and listening."""
    fields, chances = game.fields
    his, heard = qubits.bob_effects(examiner), game.received[0].sum(axis=0)
    noise = listening = 0.0
    for rows, hers in qubits.alice_effects(examiner, fields):
        noise += float(chances[rows] @ entropy_of(hers[..., 0].clip(0, 1)))
        listening += _listening(examiner.config.born, hers, chances[rows], his, heard)
    return noise, listening


def sampled(examiner: Examiner, heard: Floats, deterministic: bool) -> tuple[float, float, Floats]:
    """The same from sampled fields, and Bob's chance (N,) to fire on another game's message."""
    config, born = examiner.config, examiner.config.born
    asks = 1 if deterministic else -(-_ASKS // (config.layout.cells * len(heard)))
    guns, messages = np.arange(config.layout.cells), np.arange(len(heard)).repeat(asks)
    his = np.array(
        [
            born.effects(qubits.bob_actions(examiner, np.array([gun]), messages))
            .reshape(len(heard), asks, -1)
            .mean(axis=1)
            for gun in guns
        ]
    )
    repeats = 1 if deterministic else _REPEATS
    count = max(16, _SITUATIONS // (len(heard) * max(repeats, config.layout.cells)))
    noise = listening = 0.0
    for games, rows in examiner.deals(count):
        for part in np.array_split(games.fields[rows], -(-rows.stop * repeats // _REPEATS)):
            asked = qubits.alice_effects(examiner, part.repeat(repeats, axis=0))
            hers = np.concatenate([effects for _, effects in asked])
            hers = hers.reshape(len(part), repeats, len(heard), -1).mean(axis=1)
            noise += float(entropy_of(hers[..., 0].clip(0, 1)).sum()) / count
            listening += _listening(born, hers, np.full(len(part), 1 / count), his, heard)
    return noise, listening, his[..., 0] @ heard


def _listening(born: Born, hers: Floats, chances: Floats, his: Floats, heard: Floats) -> float:
    """What some fields add to the information between a swapped message and the shot."""
    effects = hers.reshape(-1, born.size)
    occurs = effects[:, 0] > 1e-12
    weights = (chances[:, None] * hers[..., 0]).ravel()[occurs]
    states, replies = effects[occurs] / effects[occurs, :1], his.reshape(-1, 1, born.size)
    total, step = 0.0, max(1, _CHUNK_FLOATS // len(replies))
    for start in range(0, len(states), step):
        fires = born.fires(states[start : start + step, None], replies).reshape(-1, *his.shape[:2])
        information = _coin(fires @ heard) - _coin(fires) @ heard
        total += float(weights[start : start + step] @ information.mean(axis=1))
    return max(0.0, total)


def _coin(chance: Floats) -> Floats:
    chance = chance.clip(0, 1)
    return np.asarray(entropy_of(np.stack([chance, 1 - chance], axis=-1)))
