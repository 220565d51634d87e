"""Steps of small, plain games with less Python between the kernels.

On 4 × 4 that Python takes a third of a step. The kernels, and so the games, are those of `Games`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch import draws, moves
from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.engines import are_int64s
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.batch.observe import write_narrow, writer
from qsb_pettingzoo.batch.view import plan_of
from qsb_pettingzoo.game.counting import count_games
from qsb_pettingzoo.game.turns import ALICE
from qsb_pettingzoo.support.jit import kernel

Array = NDArray[Any]


class Shortcut:
    """Plays `BatchEnv.step` on `games`, for the games that it `suits`."""

    def __init__(self, games: Games) -> None:
        self._games, self._rewards = games, Buffers((games.count,), np.float64)
        schedule, fields = games.schedule, games.views[ALICE].packed
        bits = np.zeros((schedule.width, games.count), np.uint8)
        moving = 1 << schedule.width, bits, fields, games.guns
        shown = [
            (games.views[turn.agent].history, plan_of(schedule, turn.agent, played))
            for played, turn in enumerate(schedule.turns)
        ]
        self._sending = [
            (*moving, *games.delivery(turn), *shown[played + 1])
            for played, turn in enumerate(schedule.turns[:-1])
        ]
        self._shooting = *moving, games.targets
        self._dealing = games.odds, fields, games.guns, games.flips, games.uniforms, *shown[0]

    def __reduce__(self) -> tuple[type["Shortcut"], tuple[Games]]:
        # A copied view would be cut off from the games' arrays, so a copy takes new views.
        return Shortcut, (self._games,)

    @staticmethod
    def suits(games: Games) -> bool:
        """Whether the rows are narrow and flat, with nothing shared and no user's code to call."""
        config = games.config
        return (
            all(part is None for part in (config.shared, config.fields, config.reward_model))
            and config.spaces == "uniform"
            and writer(games.count, config.schedule.size) is write_narrow
        )

    def step(self, actions: Any) -> tuple[Array, NDArray[np.float64], bool] | None:
        """Play a turn; or do nothing and return None, unless given (B,) int64s that are allowed."""
        games = self._games
        if not (are_int64s(actions, games.count) and games.dealt):
            return None
        out, rewards = games.buffers.take(), self._rewards.take()
        if games.played < len(self._sending):
            if not _send_and_show(out, rewards, actions, *self._sending[games.played]):
                return None
            games.played += 1
            return out, rewards, False
        if not _shoot(rewards, actions, *self._shooting):
            return None
        count_games(games.count)
        _deal_and_show(out, draws.key(games.stream.rng), *self._dealing)
        games.played = 0
        return out, rewards, True


@kernel
def _send_and_show(
    out: Array,
    rewards: Array,
    actions: Array,
    limit: int,
    bits: Array,
    fields: Array,
    guns: Array,
    own: Array,
    other: Array,
    flips: Array,
    history: Array,
    plan: Array,
) -> bool:
    if not moves.unpack(actions, limit, bits, len(own)):
        return False
    moves.send(bits, own, other, flips)
    write_narrow(out, 0, len(out), fields, guns, history, plan)
    rewards[:] = 0
    return True


@kernel
def _shoot(
    wins: Array, actions: Array, limit: int, bits: Array, fields: Array, guns: Array, targets: Array
) -> bool:
    if not moves.unpack(actions, limit, bits, 1):
        return False
    moves.shoot(bits[0], fields, guns, targets, wins)
    return True


@kernel
def _deal_and_show(
    out: Array,
    key: int,
    odds: Array,
    fields: Array,
    guns: Array,
    flips: Array,
    uniforms: Array,
    history: Array,
    plan: Array,
) -> None:
    draws.deal(key, odds, fields, guns, flips, uniforms)
    write_narrow(out, 0, len(out), fields, guns, history, plan)
