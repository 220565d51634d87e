"""What the probes have in common: the real game's parallel API around a few lines of rules."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from qsb_pettingzoo.game.arrays import Numbers, Observations
from qsb_pettingzoo.game.stream import NpRandom, Stream, stream_from
from qsb_pettingzoo.game.turns import AGENTS, BOB, check_by_agent, known
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, as_numbers

Infos = dict[str, dict[str, Any]]
Ones = dict[str, int | list[int]]
"""The positions that hold a 1, by part of a flat observation."""


class Probe(NpRandom, ParallelEnv[str, Any, Any], ABC):
    """A team game of `length` ticks whose last infos hold a `score` from 0 to 1."""

    _score: float  # `_play` sets it, on the last tick at the latest.

    def __init__(
        self, name: str, length: int, observations: spaces.Space[Any], actions: spaces.Space[Any]
    ) -> None:
        self.metadata = {"name": f"qsb_sanity_{name}_v0", "render_modes": []}
        self.render_mode = None
        self.possible_agents = list(AGENTS)
        self.agents = []
        # A space holds a generator, so the agents must not share one.
        self.observation_spaces = {agent: copy.deepcopy(observations) for agent in AGENTS}
        self.action_spaces = {agent: copy.deepcopy(actions) for agent in AGENTS}
        self.state_space = spaces.flatten_space(spaces.Tuple([observations] * len(AGENTS)))
        self._stream = Stream()
        self.length = length
        self._tick = 0
        self._dealt = False

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[known(agent)]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[known(agent)]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        """Start a game. A seed restarts the random stream, and options are ignored."""
        if rng := stream_from(seed):
            self._stream.use(rng)
        self.agents = list(AGENTS)
        self._tick = 0
        self._dealt = True
        self._deal()
        return {agent: self._observe(agent) for agent in AGENTS}, {agent: {} for agent in AGENTS}

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play one tick. The action of an agent who is waiting is ignored, and may be absent."""
        if not self.agents:
            raise RuntimeError("no game is in progress; call reset() before step()")
        reward = self._play(self._checked(actions))
        self._tick += 1
        done = self._tick == self.length
        if done:
            self.agents = []
        return (
            {agent: self._observe(agent) for agent in AGENTS},
            dict.fromkeys(AGENTS, float(reward)),
            dict.fromkeys(AGENTS, done),
            dict.fromkeys(AGENTS, False),
            {agent: {"score": float(self._score)} if done else {} for agent in AGENTS},
        )

    def state(self) -> Numbers:
        """Return Alice's flat observation followed by Bob's, for centralised critics."""
        if not self._dealt:
            raise RuntimeError("no game has been dealt; call reset() before state()")
        return np.concatenate(
            [spaces.flatten(self.observation_spaces[a], self._observe(a)) for a in AGENTS]
        )

    def render(self, mode: str | None = None) -> None:
        """Do nothing: a probe has no render modes. RLlib's wrappers pass a `mode`."""

    def _checked(self, actions: Any) -> dict[str, Any]:
        check_by_agent(actions, self._movers())
        return {
            agent: _move(f"the action of {agent}", actions[agent], self.action_spaces[agent])
            for agent in self._movers()
        }

    def _deal(self) -> None:
        """Set up a new game."""

    def _movers(self) -> tuple[str, ...]:
        """Return the agents whose actions count at this tick; by default only Bob."""
        return (BOB,)

    @abstractmethod
    def _play(self, moves: dict[str, Any]) -> float:
        """Apply the movers' checked actions and return the team's reward."""

    @abstractmethod
    def _observe(self, agent: str) -> Any:
        """Return a new observation."""


class FlatProbe(Probe):
    """A probe with `Discrete` actions and flat 0/1 observations that end with the role.

    Attributes:
        observation_slices: Where each named part of an observation lies.
    """

    def __init__(self, name: str, length: int, parts: dict[str, int], num_actions: int) -> None:
        self.observation_slices: dict[str, slice] = {}
        self._size = 0
        for part, size in {**parts, "role": len(AGENTS)}.items():
            self.observation_slices[part] = slice(self._size, self._size + size)
            self._size += size
        observations = spaces.Box(0, 1, (self._size,), np.float32)
        super().__init__(name, length, observations, spaces.Discrete(num_actions))

    def _observe(self, agent: str) -> Observations:
        observation = np.zeros(self._size, np.float32)
        for part, ones in {**self._sees(agent), "role": AGENTS.index(agent)}.items():
            observation[self.observation_slices[part]][ones] = 1
        return observation

    def _sees(self, agent: str) -> Ones:
        """Return what an agent sees besides the role; all else is zero."""
        return {}


def _move(name: str, action: Any, space: Any) -> Any:
    """Return an action of a `Discrete` space as an int, or of a `Dict` of them as a dict."""
    if isinstance(space, spaces.Dict):
        if not isinstance(action, Mapping):
            raise BadTypeError(f"{name} must be a dict with the keys {list(space)}, got {action!r}")
        if set(action) != set(space):
            raise BadValueError(f"{name} must have the keys {list(space)}, got {list(action)}")
        return {key: _move(f"{key!r} in {name}", action[key], space[key]) for key in space}
    wanted = f"{name} must be an integer from 0 to {space.n - 1}"
    if (array := as_numbers(action)) is None:
        raise BadTypeError(f"{wanted}, got {action!r}")
    if array.size != 1 or array.item() not in range(space.n):
        raise BadValueError(f"{wanted}, got {action!r}")
    return int(array.item())
