"""Choose between enumeration and sampling, and sample in constant memory."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import betaincinv

from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.evaluation import tables, thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.game.arrays import Bits, Flags, Floats, Numbers, from_bits
from qsb_pettingzoo.game.core import count_games
from qsb_pettingzoo.game.rewards import known_means, positions, rewards_of
from qsb_pettingzoo.game.turns import BOB


class Tally:
    """Counts results over independent fields, each played against one gun or against all."""

    def __init__(self, cells: int) -> None:
        self.counts = np.zeros((cells, 2, 2), np.int64)  # by gun, the cell under it and the shot
        self.fields = 0
        self._guns = self._wins = self._squares = 0  # integers, so that no variance is rounded

    def add_games(self, games: Games, rows: slice) -> None:
        """Count finished games."""
        entries = 4 * games.guns[rows] + 2 * games.targets[rows] + games.shots[rows]
        np.add.at(self.counts.reshape(-1), entries, 1)
        self._add(games.wins[rows, None])

    def add_fields(self, fields: Bits, shots: Bits) -> None:
        """Count fields (B, N) with the shots (B, N) that Bob makes at each of their cells."""
        kinds = 2 * fields + shots
        for kind in range(4):
            self.counts.reshape(-1, 4)[:, kind] += (kinds == kind).sum(axis=0, dtype=np.int32)
        self._add(fields == shots)

    def win_rate(self) -> tuple[float, float, float]:
        """The mean over fields, and the ends of its 95% interval."""
        most = self.fields * self._guns
        squared_losses = most * self._guns - 2 * self._guns * self._wins + self._squares
        low = self._lower_bound(self._wins, self._squares)
        high = 1 - self._lower_bound(most - self._wins, squared_losses)
        return self._wins / most, low, high

    def _lower_bound(self, total: int, squares: int) -> float:
        """Bound a mean share of the guns at 97.5%, from the sum of counts and of their squares.

        Gaffke's bound adds a field with a count of 0, which stands for those that were too rare to
        be dealt, and takes a quantile of the mean under uniformly random weights. We use the beta
        distribution of the same mean and variance. With one gun that is Clopper and Pearson's.
        """
        if total == 0:
            return 0.0
        fields = self.fields + 1
        most = fields * self._guns
        precision = (fields + 1) * total * (most - total) / (fields * squares - total**2) - 1
        mean = total / most
        return float(betaincinv(mean * precision, (1 - mean) * precision, 0.025))

    def _add(self, wins: Flags) -> None:
        per_field = wins.sum(axis=1, dtype=np.int32).astype(np.int64)
        self.fields += len(wins)
        self._guns = wins.shape[1]
        self._wins += int(per_field.sum())
        self._squares += int(per_field @ per_field)


def single_games(examiner: Examiner, count: int) -> Iterator[tuple[Games, slice, Floats]]:
    """Yield finished games a chunk at a time, with the rows that count and all rewards."""
    for games, rows in examiner.deals(count):
        examiner.play(games, until=len(games.schedule.turns) - 1)
        yield games, rows, games.play_checked(examiner.next_moves(games))


def every_gun(examiner: Examiner, count: int) -> Iterator[tuple[Games, slice, Bits]]:
    """Yield games in which Alice has played, the rows that count, and Bob's shots (B, N)."""
    remembered = examiner.is_deterministic and thresholds.remembers_bob(examiner.config)
    shots = _RememberedBob(examiner).shots if remembered else partial(_replays, examiner)
    for games, rows in examiner.deals(count):
        examiner.play(games, until=games.schedule.before_bob)
        count_games(games.count * games.config.cells)
        yield games, rows, shots(games)


def _replays(examiner: Examiner, games: Games) -> Bits:
    """Bob's shots (B, N), from playing the rest of the games again at every gun."""
    cells = examiner.config.cells
    schedule = games.schedule
    shots = np.empty((games.count, cells), np.uint8)
    for _ in range(cells):
        games.rewind(examiner.rng)
        games.guns[:] = (games.guns + 1) % cells
        examiner.play(games, until=len(schedule.turns))
        shots[np.arange(games.count), games.guns] = games.shots
    return shots


class _RememberedBob:
    """Fills in his table as messages occur, and draws his shots from it."""

    def __init__(self, examiner: Examiner) -> None:
        config = examiner.config
        self._examiner = examiner
        self._guns = np.arange(config.cells)
        self._known = np.zeros(2**config.comms_size, bool)
        shape = len(self._known), len(self._guns), thresholds.hidden_entries(config)
        self._table = np.zeros(shape, config.moves.dtype)

    def shots(self, games: Games) -> Bits:
        messages = from_bits(games.message(BOB))
        if (new := np.unique(messages[~self._known[messages]])).size:
            for guns in thresholds.table_chunks(len(self._guns), games.config):
                (replies,) = tables.replies(self._examiner, self._guns[guns], new)
                self._table[new, guns] = replies.swapaxes(0, 1)
            self._known[new] = True
        if not games.config.qubits:
            return self._table[..., 0].take(messages, axis=0)
        hers = games.alices_effects()
        probs = np.empty((games.count, len(self._guns)))
        for message in np.unique(messages):
            rows = messages == message
            probs[rows] = hers[rows] @ self._table[message].T
        return np.asarray(self._examiner.rng.random(probs.shape) < probs, np.uint8)


def score(examiner: Examiner, games: int | None) -> Evaluation:
    """Score as precisely as the game and the policy allow; see `evaluate`."""
    config = examiner.config
    tries_every_gun = config.cells <= thresholds.MOST_CELLS_FOR_EVERY_GUN and (
        games is not None or thresholds.affords_every_gun(config) or thresholds.exact_rows(config)
    )
    if games is None and tries_every_gun and (enumeration := tables.enumerate_game(examiner)):
        return _exact(enumeration, examiner)
    if not (tries_every_gun and examiner.is_deterministic):
        return score_single_games(examiner, games or thresholds.default_games(config, False))
    return score_every_gun(examiner, games or thresholds.default_games(config, True))


def quick_score(examiner: Examiner) -> Evaluation:
    """The most precise score that a fraction of a second gives, for a learning curve."""
    config = examiner.config
    cells = config.cells
    is_small = cells <= thresholds.MOST_CELLS_FOR_EVERY_GUN
    is_quick = is_small and examiner.is_deterministic and thresholds.is_quickly_exact(config)
    if is_quick and (enumeration := tables.enumerate_game(examiner)):
        return _exact(enumeration, examiner)
    rows = thresholds.QUICK_FLOATS // config.schedule.size
    if not (is_small and thresholds.bob_replies_once(config) and examiner.is_deterministic):
        return score_single_games(examiner, max(10, rows // 2 // len(config.turns)))
    # Bob is asked about every gun once for each message, so with few messages fields are cheap.
    few_messages = cells << config.comms_size <= rows
    return score_every_gun(examiner, max(3, rows // (16 if few_messages else cells)))


def score_every_gun(examiner: Examiner, fields: int) -> Evaluation:
    """Score a deterministic policy by playing each field against every gun."""
    tally = Tally(examiner.config.cells)
    for played, rows, shots in every_gun(examiner, fields):
        tally.add_fields(played.fields[rows], shots[rows])
    if examiner.varying:  # The table of Bob's shots then holds one draw, which every field shared.
        return score_single_games(examiner, fields)
    return _summary(tally, examiner, _by_cell(tally.counts, examiner))


def score_single_games(examiner: Examiner, games: int) -> Evaluation:
    """Score by playing each field against one gun, which suits any policy."""
    tally = Tally(examiner.config.cells)
    for played, rows, _ in single_games(examiner, games):
        tally.add_games(played, rows)
    return _summary(tally, examiner)


def _exact(enumeration: tables.Enumeration, examiner: Examiner) -> Evaluation:
    rate = tables.win_rate(enumeration.results)
    reward, reward_exact = _mean_reward(enumeration.results, rate, examiner)
    return Evaluation(
        win_rate=rate,
        low=rate,
        high=rate,
        mean_reward=reward,
        exact=True,
        reward_exact=reward_exact,
        games=None,
        by_cell=_by_cell(enumeration.results, examiner),
        worst_case=enumeration.worst_case,
        config=examiner.config,
    )


def _summary(tally: Tally, examiner: Examiner, by_cell: Floats | None = None) -> Evaluation:
    rate, low, high = tally.win_rate()
    reward, _ = _mean_reward(tally.counts / tally.counts.sum(), rate, examiner)
    return Evaluation(
        win_rate=rate,
        low=low,
        high=high,
        mean_reward=reward,
        exact=False,
        reward_exact=False,
        games=tally.fields,
        by_cell=by_cell,
        worst_case=None,
        config=examiner.config,
    )


def _by_cell(results: Numbers, examiner: Examiner) -> Floats:
    """The win rate (rows, cols) by gun, from probabilities or counts (N, 2, 2)."""
    rates: Floats = np.einsum("gcc->g", results) / results.sum(axis=(1, 2))
    return rates.clip(0, 1).reshape(examiner.config.shape)


def _mean_reward(results: Floats, win_rate: float, examiner: Examiner) -> tuple[float, bool]:
    """The mean reward over `results`, and whether it needed no random draws."""
    model = examiner.config.reward_model
    rng = examiner.rng
    if model is None:
        return win_rate, True
    guns, cells, shots = np.nonzero(results)
    probs = results[guns, cells, shots]
    places = positions(guns, examiner.config.shape)
    if (means := known_means(model, cells, places, shots)) is not None:
        return float(probs @ means), True
    picks = rng.choice(len(probs), thresholds.REWARD_DRAWS, p=probs / probs.sum())
    draws = rng.random((thresholds.REWARD_DRAWS, model.num_draws))
    rewards = rewards_of(model, cells[picks], places[picks], shots[picks], draws)
    return float(rewards.mean()), False
