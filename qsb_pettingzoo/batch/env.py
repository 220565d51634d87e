"""The public face of the batch engine."""

from typing import Any, Unpack

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Observations
from qsb_pettingzoo.game.config import FixedGame, GameConfig, GameKeywords, as_observed
from qsb_pettingzoo.game.stream import stream_from
from qsb_pettingzoo.game.turns import AGENTS, Turn


class BatchEnv(FixedGame):
    """`num_envs` games in lock-step; see `batch_env`.

    Attributes:
        config: The game.
        num_envs: B, the number of games.
    """

    def __init__(self, num_envs: int, **game: Unpack[GameKeywords]) -> None:
        from qsb_pettingzoo.batch.games import Games  # Numba is slow to import

        self._config = GameConfig(**game)
        self._games = Games(self.config, num_envs)
        self.num_envs = self._games.count
        self._views = [self._games.views[turn.agent] for turn in self.config.turns]

    @property
    def agent(self) -> str:
        """Who moves next; RuntimeError before the first `reset`."""
        return self._games.turn.agent

    @property
    def turn(self) -> Turn:
        """The turn to be played, one of `config.turns`; RuntimeError before the first `reset`."""
        return self._games.turn

    def state(self) -> Observations:
        """Alice's flat observations followed by Bob's, (B, 2 D), for centralised critics."""
        self._games.require_deal()
        return np.concatenate([self._games.observe(agent) for agent in AGENTS], axis=1)

    @property
    def outcomes(self) -> Bits | None:
        """With qubits, the bits (B,) that the last `step` measured; else, or before one, None."""
        return self._games.outcomes

    def reset(self, seed: int | None = None) -> Any:
        """Deal new games, and return the first mover's (B, D) float32 observations.

        With spaces="role", observations are a dict of the mover's parts, each (B, length).
        """
        self._games.deal(stream_from(seed))
        self._games.outcomes = None
        return self._games.shown_to(self.agent)

    def step(self, actions: Any) -> tuple[Any, Floats, bool]:
        """Play a turn of every game from (B,) integers, (B, W) bits or, with qubits, (B, A) floats.

        Returns:
            The next mover's observations, the (B,) rewards, and whether that was the shot. After
            the shot the observations open new games.

        Raises:
            TypeError, ValueError: The actions have the wrong shape or range; nothing changes.
            RuntimeError: `reset` has not been called.
        """
        games = self._games
        rewards = games.play(actions)
        done = games.played == len(self._views)
        if done:
            games.deal()
        view = self._views[games.played]
        return as_observed(view.observe(games.played), self.config, view.agent), rewards, done


def batch_env(num_envs: int, **game: Unpack[GameKeywords]) -> BatchEnv:
    """Make `num_envs` games that advance together, one turn a step, on compiled kernels.

    Kernels compile at first use, which takes some seconds, and are cached beside the package or
    else in the user's cache folder. With NUMBA_DISABLE_JIT=1 they raise RuntimeError. Large batches
    use up to NUMBA_NUM_THREADS threads, which never changes the games.

    It is fastest with (B,) actions of int64, and if you drop each array of observations before
    long: its memory is then used again, and fresh pages cost more than writing them.

    Args:
        num_envs: At least 1.
        **game: The keywords of `GameConfig`.

    Raises:
        ValueError: The games and one batch of observations would take over 2 GB.
    """
    return BatchEnv(num_envs, **game)
