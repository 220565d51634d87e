"""The simultaneous PettingZoo form: one tick a turn."""

from typing import Any, Unpack

from pettingzoo import ParallelEnv

from qsb_pettingzoo.envs.base import TwoAgents
from qsb_pettingzoo.game.config import GameKeywords
from qsb_pettingzoo.game.turns import ALICE, BOB, check_by_agent

ByAgent = dict[str, Any]


class QSeaBattleParallelEnv(TwoAgents, ParallelEnv[str, Any, Any]):
    """QSeaBattle as a `ParallelEnv`, with the spaces, state and pictures of the turn-based form."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Deal a game, as the turn-based form does, and return observations and infos."""
        self._deal(seed, options)
        self.agents = [ALICE, BOB]
        return self._observations(), {ALICE: {}, BOB: {}}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play the turn of whoever moves now; the other's action may be anything, or absent.

        Raises:
            TypeError, ValueError: The mover's action is missing or not allowed; the game is left
                as it was.
            RuntimeError: No game is in progress.
        """
        match = self._match
        mover = match.turn.agent
        check_by_agent(actions, [mover])
        over = match.play(actions[mover])
        if over:
            self.agents = []
        self._show()
        return (
            self._observations(),
            {ALICE: match.reward, BOB: match.reward},
            {ALICE: over, BOB: over},
            {ALICE: False, BOB: False},
            {ALICE: match.info(), BOB: match.info()},
        )

    def _observations(self) -> ByAgent:
        return {ALICE: self._shown_to(ALICE), BOB: self._shown_to(BOB)}


def parallel_env(
    render_mode: str | None = None, **game: Unpack[GameKeywords]
) -> QSeaBattleParallelEnv:
    """Make the environment in which both agents act every tick, and only the mover counts.

    Args:
        render_mode: None, "ansi", "rgb_array" or "human".
        **game: The keywords of `GameConfig`.

    Returns:
        A PettingZoo `ParallelEnv`. With the default spaces, both agents have (D,) float32
        observations of zeros and ones, and `Discrete(2**W)` actions for moves of up to W bits. A
        win pays 1.0 to both, and a loss 0.0.

    Raises:
        TypeError, ValueError: An argument is not allowed.
    """
    return QSeaBattleParallelEnv(render_mode, **game)
