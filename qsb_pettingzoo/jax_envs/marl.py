"""The JAX game as JaxMARL's `MultiAgentEnv`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jaxmarl.environments import spaces
from jaxmarl.environments.multi_agent_env import MultiAgentEnv

from qsb_pettingzoo.game.config import FixedGame
from qsb_pettingzoo.game.turns import AGENTS
from qsb_pettingzoo.jax_envs.game import JaxGame, Position

ByAgent = dict[str, Array]


class QSeaBattleMarl(FixedGame, MultiAgentEnv):  # type: ignore[misc]
    """One tick a turn; see `jaxmarl_env`. The inherited `step` deals again when a game ends.

    Attributes:
        config: The game.
    """

    def __init__(self, game: JaxGame) -> None:
        super().__init__(len(AGENTS))
        self._game = game
        self._config = game.config
        self.agents = list(AGENTS)
        shape = (self.config.schedule.size,)
        self.observation_spaces = {agent: spaces.Box(0, 1, shape) for agent in AGENTS}
        self.action_spaces = {agent: self.config.moves.space(spaces, agent) for agent in AGENTS}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.config == other.config

    def __hash__(self) -> int:
        return hash(self.config)

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        """Each agent is of a class of its own."""
        return {agent.removesuffix("_0"): [agent] for agent in AGENTS}

    @partial(jax.jit, static_argnums=0)
    def reset(self, key: Array) -> tuple[ByAgent, Position]:
        """Deal a game, and return both agents' (D,) observations and the state."""
        state = self._game.deal(key)
        return self.get_obs(state), state

    @partial(jax.jit, static_argnums=0)
    def step_env(
        self, key: Array, state: Position, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, Position, ByAgent, ByAgent, dict[str, Any]]:
        """Play the mover's action, and return observations, state, rewards, dones and no info."""
        hers, his = (self.config.moves.traced(jnp.asarray(actions[agent])) for agent in AGENTS)
        move = jnp.where(self._game.mover(state) == 0, hers, his)
        state, reward = self._game.play(state, move, key)
        dones = dict.fromkeys([*AGENTS, "__all__"], state.played == self._game.turns)
        return self.get_obs(state), state, dict.fromkeys(AGENTS, reward), dones, {}

    def get_obs(self, state: Position) -> ByAgent:
        """Both agents' (D,) observations."""
        return {agent: self._game.view(state, jnp.asarray(n)) for n, agent in enumerate(AGENTS)}

    def get_avail_actions(self, state: Position) -> ByAgent:
        """All true, since no action is illegal: one for each choice, bit or number."""
        return {
            agent: jnp.ones(space.shape or space.n, bool)
            for agent, space in self.action_spaces.items()
        }
