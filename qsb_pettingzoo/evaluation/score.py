"""Choose between enumeration and sampling, and sum up the result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.evaluation import budgets, sampled, tables
from qsb_pettingzoo.evaluation.exact import enumerate_game
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.rewards import known_means, positions, rewards_of


def score(examiner: Examiner, games: int | None) -> Evaluation:
    """Score as precisely as the game and the policy allow; see `evaluate`."""
    config = examiner.config
    tries_every_gun = config.layout.cells <= budgets.MOST_CELLS_FOR_EVERY_GUN and (
        games is not None or budgets.affords_every_gun(config) or budgets.exact_rows(config)
    )
    if not (tries_every_gun and examiner.is_deterministic()):
        return score_single_games(examiner, games or budgets.default_games(config, False))
    if games is None and (enumeration := enumerate_game(examiner)):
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
            config=config,
        )
    return score_every_gun(examiner, games or budgets.default_games(config, True))


def quick_score(examiner: Examiner, deterministic: bool) -> Evaluation:
    """The most precise score that a fraction of a second gives, for a learning curve."""
    config = examiner.config
    cells = config.layout.cells
    if deterministic and budgets.is_quickly_exact(config):
        return score(examiner, None)
    rows = budgets.QUICK_FLOATS // config.schedule.size
    tries_every_gun = budgets.bob_replies_once(config) and cells <= budgets.MOST_CELLS_FOR_EVERY_GUN
    if not (tries_every_gun and deterministic):
        return score_single_games(examiner, max(10, rows // 2 // len(config.schedule.turns)))
    # Bob is asked about every gun once for each message, so with few messages fields are cheap.
    few_messages = cells << config.comms_size <= rows
    return score_every_gun(examiner, max(3, rows // (16 if few_messages else cells)))


def score_every_gun(examiner: Examiner, fields: int) -> Evaluation:
    """Score a deterministic policy by playing each field against every gun."""
    tally = sampled.Tally(examiner.config.layout.cells)
    for played, rows, shots in sampled.every_gun(examiner, fields, deterministic=True):
        tally.add_fields(played.fields[rows], shots[rows])
    return _summary(tally, examiner, _by_cell(tally.counts, examiner))


def score_single_games(examiner: Examiner, games: int) -> Evaluation:
    """Score by playing each field against one gun, which suits any policy."""
    tally = sampled.Tally(examiner.config.layout.cells)
    for played, rows, _ in sampled.single_games(examiner, games):
        tally.add_games(played, rows)
    return _summary(tally, examiner)


def _summary(tally: sampled.Tally, examiner: Examiner, by_cell: Floats | None = None) -> Evaluation:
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


def _by_cell(results: NDArray[Any], examiner: Examiner) -> Floats:
    """The win rate (rows, cols) by gun, from chances or counts (N, 2, 2)."""
    rates: Floats = np.einsum("gcc->g", results) / results.sum(axis=(1, 2))
    return rates.clip(0, 1).reshape(examiner.config.layout.shape)


def _mean_reward(results: Floats, win_rate: float, examiner: Examiner) -> tuple[float, bool]:
    """The mean reward over `results`, and whether it needed no random draws."""
    model = examiner.config.reward_model
    rng = examiner.rng
    if model is None:
        return win_rate, True
    guns, cells, shots = np.nonzero(results)
    chances = results[guns, cells, shots]
    places = positions(guns, examiner.config.layout.shape)
    if (means := known_means(model, cells, places, shots)) is not None:
        return float(chances @ means), True
    picks = rng.choice(len(chances), budgets.REWARD_DRAWS, p=chances / chances.sum())
    draws = rng.random((budgets.REWARD_DRAWS, model.num_draws))
    rewards = rewards_of(model, cells[picks], places[picks], shots[picks], draws)
    return float(rewards.mean()), False
