"""How far the message follows what Alice sees, and how far the shot follows the message.

Both measures hold fixed what a player has before moving, and that depends on the kind of move.
"""

import math

import numpy as np

from qsb_pettingzoo.evaluation import budgets, tables
from qsb_pettingzoo.evaluation.entropy import coin_entropy, entropy_of, information_of
from qsb_pettingzoo.evaluation.exact import Enumeration
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.bits import from_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE

# This is the entropy of the message given what Alice sees, listening, and Bob's chance (N,) to fire
# on another game's message.
Influence = tuple[float, float, Floats]


def affords_exact(config: GameConfig) -> bool:
    """Whether exact metrics take only some seconds, in a game that has an exact score."""
    swaps = (budgets.exact_rows(config) or 0) * config.layout.cells << config.comms_size
    return not config.qubits or swaps <= budgets.MOST_SWAPS


def exact_influence(examiner: Examiner, game: Enumeration, heard: Floats) -> tuple[float, float]:
    """The entropy of the message given what Alice sees, and listening.

    `heard` is the chance (2**m,) of each received message. A player who chooses bits has seen all
    outcomes, so the observation is held fixed. With qubits, a move is random even if the policy is
    not. Then Alice's field is held fixed, and Bob's gun with his qubits as she left them.
    """
    if examiner.config.qubits:
        chunks = tables.alice_chunks(examiner, *game.fields)
        shares = [_shares(hers, chances, game.his, heard) for _, chances, hers in chunks]
        return tuple(np.sum(shares, axis=0))
    guns = np.arange(examiner.config.layout.cells)
    fires = tables.replies(examiner, guns, np.arange(len(heard)))[..., 0] @ heard
    return 0.0, coin_entropy(fires).mean()


def sampled_with_bits(examiner: Examiner, heard: Floats, deterministic: bool) -> Influence:
    """The influence from samples, for players who choose bits."""
    cells = examiner.config.layout.cells
    guns = np.tile(np.arange(cells), -(-budgets.SITUATIONS // cells))
    replays = budgets.REPLAYS // len(guns)
    repeats = 1 if deterministic else math.isqrt(replays)  # These show Bob's own randomness.
    different = replays // repeats
    cumulative = heard.cumsum()
    fired = np.empty((len(guns), different), np.int64)
    for row, gun in enumerate(guns[:, None]):
        # Evenly spaced quantiles follow the messages' chances better than draws would.
        quantiles = (np.arange(different) + examiner.rng.random()) * cumulative[-1] / different
        messages = np.searchsorted(cumulative[:-1], quantiles, side="right")
        outcomes = examiner.rng.integers(
            2, size=(1, examiner.config.schedule.boxes), dtype=np.uint8
        )
        shots = tables.replies(examiner, gun, messages.repeat(repeats), outcomes=outcomes)
        fired[row] = shots.reshape(different, repeats).sum(axis=1)
    counts = np.stack([fired, repeats - fired], axis=-1)
    listening = information_of(counts.astype(float) if deterministic else counts).mean()
    fires = fired.reshape(-1, cells, different).mean(axis=(0, 2)) / repeats
    return 0.0 if deterministic else _alices_noise(examiner), listening, fires


def sampled_with_qubits(examiner: Examiner, heard: Floats, deterministic: bool) -> Influence:
    """Likewise, from the effects of both players."""
    cells = examiner.config.layout.cells
    rows = budgets.REPLAYS // 2 // len(heard)  # Each player gets so many for each message.
    asks = 1 if deterministic else -(-rows // cells)
    repeats = 1 if deterministic else budgets.ASKS // 4
    messages = np.arange(len(heard)).repeat(asks)
    by_gun = (tables.replies(examiner, gun, messages) for gun in np.arange(cells)[:, None])
    his = np.array([table.reshape(len(heard), asks, -1).mean(axis=1) for table in by_gun])
    count = max(16, rows // max(repeats, cells))
    totals = np.zeros(2)
    for games, dealt in examiner.deals(count):
        parts = -(-dealt.stop * repeats // (budgets.ASKS // 4))
        for fields in np.array_split(games.fields[dealt], parts):
            asked = fields.repeat(repeats, axis=0)
            chunks = tables.alice_chunks(examiner, asked, np.ones(len(asked)))
            hers = np.concatenate([table for _, _, table in chunks])
            hers = hers.reshape(len(fields), repeats, -1).mean(axis=1)
            totals += _shares(hers, np.full(len(fields), 1 / count), his, heard)
    return *totals, his[..., 0] @ heard


def _alices_noise(examiner: Examiner) -> float:
    """The entropy of the message given Alice's observation, from asking her many times."""
    counts = []
    for games, rows in examiner.deals(budgets.SITUATIONS):
        examiner.play(games, until=games.schedule.before_bob - 1)
        for observation in games.observe(ALICE)[rows]:
            bits = examiner.ask(np.tile(observation, (budgets.ASKS, 1)), games.turn)
            counts.append(np.bincount(from_bits(bits), minlength=2**games.turn.width))
    return float(entropy_of(np.array(counts)).mean())


def _shares(hers: Floats, chances: Floats, his: Floats, heard: Floats) -> Floats:
    """What some fields add to the entropy of the message given the field, and to listening."""
    effects = hers.reshape(len(hers), len(heard), -1)
    sent = effects[..., 0].clip(0, 1)
    occurs = sent > 1e-12
    weights = (chances[:, None] * sent)[occurs]
    states = effects[occurs] / sent[occurs][:, None]
    listening = 0.0
    step = max(1, 2 * budgets.CHUNK_FLOATS // his[..., 0].size)
    for start in range(0, len(states), step):
        fires = np.tensordot(states[start : start + step], his, axes=(1, 2))
        information = coin_entropy(fires @ heard) - coin_entropy(fires) @ heard
        listening += weights[start : start + step] @ information.mean(axis=1)
    return np.array([chances @ entropy_of(sent), listening])
