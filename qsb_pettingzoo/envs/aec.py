"""The turn-based PettingZoo form."""

from collections.abc import Iterator
from typing import Any, Unpack

from pettingzoo import AECEnv

from qsb_pettingzoo.envs.base import TwoAgents
from qsb_pettingzoo.game.config import GameKeywords
from qsb_pettingzoo.game.turns import ALICE, BOB, known
from qsb_pettingzoo.support.checks import BadValueError


class QSeaBattleEnv(TwoAgents, AECEnv[str, Any, Any]):
    """QSeaBattle as an `AECEnv`, with its game as `config`; see `env`."""

    _moves = 0  # counts resets and steps, for `agent_iter` to see that the game goes on

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a game.

        Other options are ignored, but a near miss is refused. A board gives its ships and its gun,
        on whichever layer, and without a `Gun` the gun is random. It is refused if it has a
        `Hazard` that is not among the reward model's zones.

        Args:
            seed: A non-negative integer that restarts the random stream.
            options: "field" as (rows, cols) or (N,) 0s and 1s, "gun" as a cell or (row, col), or
                "board" as a `Gridworld`.
        """
        self._deal(seed, options)
        self._moves += 1
        self.agents = [ALICE, BOB]
        self.agent_selection = self._match.mover
        self.rewards = {ALICE: 0.0, BOB: 0.0}
        self._cumulative_rewards = {ALICE: 0.0, BOB: 0.0}
        self.terminations = {ALICE: False, BOB: False}
        self.truncations = {ALICE: False, BOB: False}
        self.infos = {ALICE: {}, BOB: {}}

    def observe(self, agent: str) -> Any:
        """Return what the agent sees now, as a new array or dict of arrays."""
        return self._shown_to(known(agent))

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the selected agent's observation, reward, termination, truncation and info."""
        if not self.agents:
            _ = self._match.turn  # raises, as no game is in progress
        agent = self.agent_selection
        return (
            self._shown_to(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            False,
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the selected agent until both have left the game."""
        self._match.require_deal()
        return self._selections(max_iter)

    def step(self, action: Any) -> None:
        """Play the selected agent's turn. Once the game is over, each agent steps with None.

        Raises:
            TypeError, ValueError: The action is not allowed; the game is left as it was.
            RuntimeError: No game is in progress.
        """
        match = self._match
        if not match.mover and self.agents:
            self._leave(action)
        elif match.play(action):
            self.agent_selection = ALICE
            self.rewards = {ALICE: match.reward, BOB: match.reward}
            self._cumulative_rewards = self.rewards.copy()
            self.terminations = {ALICE: True, BOB: True}
            self.infos = {ALICE: match.info(), BOB: match.info()}
        else:
            self.agent_selection = match.mover
        self._moves += 1
        self._show()

    def _leave(self, action: Any) -> None:
        if action is not None:
            raise BadValueError(
                f"{self.agent_selection}: the game is over, so the action must be None, "
                f"got {action!r}"
            )
        # The base class's `_was_dead_step` would add a fifth to the time of a game.
        agent = self.agents.pop(0)
        del self.rewards[agent], self._cumulative_rewards[agent], self.infos[agent]
        del self.terminations[agent], self.truncations[agent]
        if self.agents:
            self.agent_selection = BOB
            self.rewards[BOB] = 0.0

    def _selections(self, most: int) -> Iterator[str]:
        given = 0
        while self.agents and given < most:
            given += 1
            before = self._moves
            yield self.agent_selection
            if before == self._moves:
                raise RuntimeError("call step() or reset() in each pass of agent_iter()")


def env(render_mode: str | None = None, **game: Unpack[GameKeywords]) -> QSeaBattleEnv:
    """Make the turn-based environment. It checks call order itself, so it needs no wrapper.

    An action may be any integer, a bool, a whole float, a one-element array, or a sequence of bits
    as long as the turn or as W. With spaces="role", an observation leaves out `role`, the other
    player's part and any empty one. Returned arrays belong to the caller.

    `np_random` is the generator that deals the games, and you may assign another. An environment
    that was never seeded plays different games in each forked process, and so do copies that were
    made before the first deal.

    You may assign to `render_mode` at any time. Without one, `render` warns and returns None.
    Images keep one size throughout a game. In text, `!` and `:` are likely and possible hazards,
    and `*` is the gun on one.

    Args:
        render_mode: None, "ansi", "rgb_array" or "human".
        **game: The keywords of `GameConfig`.

    Returns:
        A PettingZoo `AECEnv`. With the default spaces, both agents have (D,) float32
        observations of zeros and ones, and `Discrete(2**W)` actions for moves of up to W bits. A
        win pays 1.0 to both, and a loss 0.0.

    Raises:
        TypeError, ValueError: An argument is not allowed.
    """
    return QSeaBattleEnv(render_mode, **game)
