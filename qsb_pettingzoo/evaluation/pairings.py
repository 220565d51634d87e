"""Every Alice with every Bob.

The chance of a win is bilinear in two tables, one for each player, by message, gun and the cell
under it. Each is made once, and their product is what each message earns when sent as any other.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from qsb_pettingzoo.evaluation import exact, qubits
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.score import score
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.boxes import disagreement
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.model import Chances, through_channel
from qsb_pettingzoo.game.policy import Policy, side_of
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB

MAX_BITS = 10
_MAX_ENTRIES = 2**22  # in one player's table
_MAX_BYTES = 2**30
_SAMPLED_CELLS = 2**24
_ASKS = 2**20  # of a random Bob, in all


def pairings(
    policies: Sequence[Policy], config: GameConfig, games: int | None, seed: int | None
) -> tuple[Chances, Chances | None, bool]:
    """Plain and aligned win rates (P, P), and whether they are exact; see `cross_play`."""
    seed = int(np.random.default_rng(seed).integers(2**63))  # the same games for every Alice
    examiners = [Examiner(policy, config, seed) for policy in policies]
    entries = config.layout.cells * _hidden_states(config) << config.comms_size
    fits = entries <= _MAX_ENTRIES and 16 * entries * (len(policies) + 4) <= _MAX_BYTES
    if config.comms_size > MAX_BITS or not fits:
        return _one_by_one(policies, config, games, seed)
    deterministic = [examiner.is_deterministic() for examiner in examiners]
    listable = games is None and all(deterministic) and exact.enumeration_rows(config)
    listed = exact.listed_fields(config) if listable else None
    bobs = [_bob(*each) for each in zip(examiners, deterministic, strict=True)]
    plain, aligned = np.empty((2, len(policies), len(policies)))
    count = games or max(1000, min(2**18, _SAMPLED_CELLS // config.layout.cells))
    for row, examiner in enumerate(examiners):
        hers = _alice(examiner, _listed(*listed, config) if listed else _sampled(examiner, count))
        # A relabelling that was scored on the fields that chose it would look too good.
        trial = hers if listed else _alice(examiner, _sampled(examiner, count))
        for col, his in enumerate(bobs):
            _, labels = linear_sum_assignment(trial @ his.T, maximize=True)
            plain[row, col], aligned[row, col] = np.vdot(hers, his), np.vdot(hers, his[labels])
    return plain.clip(0, 1), aligned.clip(0, 1), listed is not None


def _one_by_one(
    policies: Sequence[Policy], config: GameConfig, games: int | None, seed: int
) -> tuple[Chances, None, bool]:
    sides = [{agent: side_of(policy, agent) for agent in AGENTS} for policy in policies]
    scores = [
        score(Examiner({ALICE: hers[ALICE], BOB: his[BOB]}, config, seed), games)
        for hers in sides
        for his in sides
    ]
    rates = np.reshape([each.win_rate for each in scores], (len(sides), -1))
    return rates, None, all(each.exact for each in scores)


def _hidden_states(config: GameConfig) -> int:
    """What else links the players: a qubit effect's numbers, or each box's setting and outcome."""
    if config.qubits:
        return config.born.size
    return int((2 * max(disagreement(config.boxes).shape)) ** config.schedule.boxes)


Situations = Iterator[tuple[Bits, Bits, Chances]]  # fields (B, N), outcomes (B, K), chances (B,)


def _listed(fields: Bits, chances: Chances, config: GameConfig) -> Situations:
    boxes = config.schedule.boxes
    for run in to_bits(np.arange(2**boxes), boxes):
        yield fields, np.tile(run, (len(fields), 1)), chances / 2**boxes


def _sampled(examiner: Examiner, count: int) -> Situations:
    for games, rows in examiner.deals(count):
        fields = games.fields[rows]
        runs = examiner.rng.integers(2, size=(len(fields), games.schedule.boxes), dtype=np.uint8)
        yield fields, runs, np.full(len(fields), 1 / count)


def _alice(examiner: Examiner, situations: Situations) -> Chances:
    """By message (2**m, ·): the chance of each hidden state, with each gun and cell under it."""
    config, total = examiner.config, np.zeros(())
    settings = len(disagreement(config.boxes))
    for fields, outcomes, chances in situations:
        weights = np.stack([1 - fields, fields], axis=2).reshape(len(fields), -1) * chances[:, None]
        if config.qubits:
            for rows, effects in qubits.alice_effects(examiner, fields):
                total = total + effects.reshape(len(effects), -1).T @ weights[rows]
        else:
            sent, chosen = examiner.alice_moves(fields, outcomes)
            entries = exact.table_entries(from_bits(sent), chosen, outcomes, settings)
            shape = (2 * settings) ** config.schedule.boxes << config.comms_size, len(fields)
            marks = csr_array((np.ones(len(fields)), (entries, np.arange(len(fields)))), shape)
            total = total + marks @ weights
    return total.reshape(2**config.comms_size, -1) / config.layout.cells


def _bob(examiner: Examiner, deterministic: bool) -> Chances:
    """By sent message (2**m, ·): the chance that he wins, for the same columns."""
    config = examiner.config
    rows = config.layout.cells << config.comms_size + config.schedule.boxes
    repeats = 1 if deterministic else min(1024, -(-_ASKS // rows))
    shots = sum((_shots(examiner) for _ in range(repeats)), np.zeros(())) / repeats
    return np.moveaxis(shots, (0, 1), (2, 3)).reshape(2**config.comms_size, -1)


def _shots(examiner: Examiner) -> Chances:
    """The chance (N, 2, 2**m, ·) of each shot by gun, sent message and Alice's hidden state."""
    config = examiner.config
    cells, bits, boxes = config.layout.cells, config.comms_size, config.schedule.boxes
    if config.qubits:
        fires = through_channel(qubits.bob_effects(examiner), config.channel_noise, axis=1)
        return np.stack([np.eye(config.born.size)[0] - fires, fires], axis=1) * config.born.weights
    gun, message, run = np.indices((cells, 2**bits, 2**boxes)).reshape(3, -1)
    outcomes, settings = to_bits(run, boxes), disagreement(config.boxes).shape[1]
    shots, chosen = examiner.bob_moves(gun, to_bits(message, bits), outcomes)
    tables = np.zeros((cells, 2, (2 * settings) ** boxes << bits))
    tables[gun, shots[:, 0], exact.table_entries(message, chosen, outcomes, settings)] = 1
    seen: Chances = np.array([exact.as_alice_sees_it(table, config) for table in tables])
    return seen.reshape(cells, 2, 2**bits, -1) * 2.0**boxes  # given her outcomes, not with them
