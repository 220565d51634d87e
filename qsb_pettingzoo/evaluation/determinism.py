"""The one check of what a policy's answers depend on, behind every score, table and metric.

Some games are played, and then each turn's rows are put again, in small calls and among other rows.
If no answer changes, the player is deterministic. A player who draws for each row can be sampled.
Any other change means that the games of a batch are not independent, so neither a sum nor an
interval would be true, and the policy is refused.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
from scipy.special import chdtrc

from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.evaluation.thresholds import CALLS
from qsb_pettingzoo.game.arrays import Numbers, Observations
from qsb_pettingzoo.game.player import Player
from qsb_pettingzoo.support.checks import BadValueError

Ask = Callable[[Observations], Numbers]
Deals = Callable[[int], Iterator[Games]]  # It deals games that give each player so many rows.

_SMALL_CALL = 32  # So many rows show that an answer changes,
_TELLING_CALL = 128  # and so many show why.
_ROUNDING = 1e-4  # A network's operators and probabilities depend a little on its batch's size.
# In half precision they depend on it more, and a few moves may flip. That is only sampled.
_COARSE_ROUNDING = 0.05
_FEW_ROWS = 0.01
_FALSE_ALARM = 1e-8

_DRAWS_BY_CALL = (
    "{}: the policy makes one random draw for all the rows of a call, as SB3's DQN does to "
    "explore, so its games are not independent; pass deterministic=True to predict, or draw for "
    "each row, or state the probabilities with qsb.stochastic"
)
_NEEDS_CONTEXT = (
    "{}: the policy's answer to a row depends on the other rows, on its place among them or on "
    "earlier calls; put any batch norm in eval mode, draw anew in each call, and make a policy "
    "that has a memory with qsb.recurrent"
)


def varying_agents(players: Mapping[str, Player], deals: Deals, calls: int) -> set[str]:
    """The agents whose moves, or stated probabilities, are not a function of the observation.

    Raises:
        ValueError: A player does not treat each row by itself.
    """
    varying = {agent for agent, player in players.items() if player.varies}
    doubted = {agent for agent, player in players.items() if player.varies is None}
    for games in deals(calls * _SMALL_CALL) if doubted else ():
        for agent, ask, rows, answers in _turns(players, games, doubted - varying, plays=1):
            (first,), again = _regrouped(agent, ask, rows, answers, _SMALL_CALL)
            if not (_same(first, again) and _alone(ask, rows, answers[0])):
                varying.add(agent)
    for games in deals(CALLS // 2 * _TELLING_CALL) if doubted & varying else ():
        for turn in _turns(players, games, doubted & varying, plays=2):
            _require_independence(*turn)
    return varying


def repeats(ask: Ask, rows: Observations, answers: Numbers) -> bool:
    """Whether some rows get these answers again, both together and `_alone`."""
    return _same(ask(rows), answers) and _alone(ask, rows, answers)


def extremes(answers: Numbers) -> list[int]:
    """The places of two answers that differ, if any do."""
    column = max(answers.T, key=np.ptp)
    return [column.argmin(), column.argmax()]


def _alone(ask: Ask, rows: Observations, answers: Numbers) -> bool:
    """Whether two rows with different answers each keep theirs among copies of themselves.

    Batch norm then sees no difference between rows, and so gives both the same answer.
    """
    copies = min(len(rows), _SMALL_CALL)
    return all(_same(ask(rows[[end] * copies]), answers[end]) for end in {*extremes(answers)})


def _turns(
    players: Mapping[str, Player], games: Games, agents: set[str], plays: int
) -> Iterator[tuple[str, Ask, Observations, Numbers]]:
    """Play the games, and yield these agents' turns, with their rows and answers (plays, B, ·).

    A second play puts the rows of the first again, so a memory works in both as in a user's loop.
    """
    answers: list[list[Numbers]] = [[] for _ in games.schedule.turns]
    for _ in range(plays):
        for played, turn in enumerate(games.schedule.turns):
            rows = games.views[turn.agent].observe(played)
            moves, means = players[turn.agent].with_means(rows, turn)
            answers[played].append(means)
            if not games.over:
                games.advance(moves)
    for played, turn in enumerate(games.schedule.turns):
        if turn.agent in agents:
            ask = partial(players[turn.agent].means, turn=turn)
            rows = games.views[turn.agent].observe(played)
            yield turn.agent, ask, rows, np.array(answers[played])


def _regrouped(
    agent: str, ask: Ask, rows: Observations, answers: Numbers, size: int
) -> tuple[Numbers, Numbers]:
    """Ask again in calls of this size. Return the old and new answers, by call and then by row."""
    # Among rows with like answers, any statistic of the batch is far from what it was in play.
    order = answers[0, :, 0].argsort(kind="stable")
    size = min(len(rows), size)
    calls = order[: len(order) - len(order) % size].reshape(-1, size)
    try:
        return answers[:, calls], np.array([ask(rows[call]) for call in calls])
    except (IndexError, ValueError, RuntimeError) as error:
        # It has answered these rows before, so what fails is a memory of another size.
        raise BadValueError(_NEEDS_CONTEXT.format(agent)) from error


def _require_independence(agent: str, ask: Ask, rows: Observations, answers: Numbers) -> None:
    """Refuse a player whose answers vary in a way that draws for each row do not explain."""
    (first, second), third = _regrouped(agent, ask, rows, answers, _TELLING_CALL)
    _, fourth = _regrouped(agent, ask, rows, answers, _TELLING_CALL)
    # If each row is drawn by itself, every term below is as likely to be negative as positive.
    for reference in (first, second):
        if _is_lopsided(_differ(third, reference) - _differ(fourth, reference)):
            raise BadValueError(_DRAWS_BY_CALL.format(agent))
    across = _differ(first, third) + _differ(second, fourth)
    excess = across - _differ(first, second) - _differ(third, fourth)
    if excess.mean() > 2 * _FEW_ROWS and _is_lopsided(excess.reshape(1, -1)):
        raise BadValueError(_NEEDS_CONTEXT.format(agent))


def _same(first: Numbers, second: Numbers) -> bool:
    return bool((first == second).all()) or not _differ(first, second, _ROUNDING).any()


def _differ(first: Numbers, second: Numbers, rounding: float = _COARSE_ROUNDING) -> Numbers:
    """1 for each row whose answers (..., width) differ, and 0 for the others."""
    return np.asarray((abs(np.subtract(first, second, dtype=float)) > rounding).any(axis=-1), int)


def _is_lopsided(terms: Numbers) -> bool:
    """Whether the sums of groups of terms (G, ·) are too large for signs that are fair coins."""
    terms = terms[terms.any(axis=1)]
    squares = terms.sum(axis=1) ** 2 / (terms**2).sum(axis=1)
    return len(terms) > 0 and bool(chdtrc(len(terms), squares.sum()) < _FALSE_ALARM)
