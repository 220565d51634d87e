"""What the forms have in common: a match with its pictures, the spaces, and `reset`'s options.

Throughout, an agent of None stands for one policy that moves for both.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from qsb_pettingzoo.game.arrays import Bits, Observations
from qsb_pettingzoo.game.config import FixedGame, GameConfig, GameKeywords
from qsb_pettingzoo.game.fields import chosen_field, chosen_gun
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.game.stream import NpRandom, stream_from
from qsb_pettingzoo.game.turns import AGENTS, known
from qsb_pettingzoo.render.viewer import FRAMES_PER_SECOND, RENDER_MODES, Viewer
from qsb_pettingzoo.scenarios.board import Gridworld, Hazard, make_board, places, read_board
from qsb_pettingzoo.scenarios.hazards import HazardModel
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, nearest

_OPTIONS = ("field", "gun", "board")


class SingleGame(FixedGame, NpRandom):
    """A match with its pictures."""

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
    }

    def __init__(self, render_mode: str | None = None, **game: Unpack[GameKeywords]) -> None:
        self._config = GameConfig(**game)
        self._viewer = Viewer(render_mode)
        self._match = Match(self.config)
        self._stream = self._match.stream

    @property
    def render_mode(self) -> str | None:
        """None, "ansi", "rgb_array" or "human". Assigning to it takes effect."""
        return self._viewer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        viewer = Viewer(mode)
        self._viewer.close()
        self._viewer = viewer

    def render(self, mode: str | None = None) -> Any:
        """Return text ("ansi") or a (height, width, 3) uint8 image ("rgb_array"), or draw a window.

        Without a `render_mode` it warns and returns None. `mode` is ignored: RLlib passes one.
        """
        return self._viewer.render(self._match)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._viewer.close()

    def board(self) -> Gridworld:
        """Return the current position as a new `Gridworld` of ships, hazards and the gun."""
        model = self.config.reward_model
        zones = model.zones if isinstance(model, HazardModel) else ()
        return make_board(*self._match.position(), zones)

    def _deal(self, seed: int | None, options: Any) -> None:
        if seed is None and options is None:
            self._match.deal()
        else:
            self._match.deal(stream_from(seed), *chosen_position(options, self.config))
        self._show()

    def _show(self) -> None:
        if self._viewer.mode == "human":
            self.render()


class TwoAgents(SingleGame):
    """The spaces and state that PettingZoo's two forms share."""

    metadata: dict[str, Any] = {  # noqa: RUF012
        "name": "qsb_v0",
        **SingleGame.metadata,
        "is_parallelizable": False,  # under aec_to_parallel Bob would shoot before the message
    }

    def __init__(self, render_mode: str | None = None, **game: Unpack[GameKeywords]) -> None:
        super().__init__(render_mode, **game)
        self.possible_agents: list[str] = list(AGENTS)
        self.agents: list[str] = []
        # A flat observation needs no conversion, so it skips two calls.
        is_flat = self.config.spaces == "uniform"
        self._shown_to = self._match.observe if is_flat else self._match.shown_to
        self.observation_spaces: dict[str, Any] = {
            agent: observation_space(self.config, agent) for agent in AGENTS
        }
        self.action_spaces: dict[str, Any] = {
            agent: action_space(self.config, agent) for agent in AGENTS
        }
        self.state_space = flat_space(len(AGENTS) * self.config.schedule.size)

    def observation_space(self, agent: str) -> Any:
        """The agent's observation space; ValueError for an unknown agent."""
        return self.observation_spaces[known(agent)]

    def action_space(self, agent: str) -> Any:
        """The agent's action space; ValueError for an unknown agent."""
        return self.action_spaces[known(agent)]

    def state(self) -> Observations:
        """Alice's flat observation followed by Bob's, shape (2 D,), for centralised critics."""
        return np.concatenate([self._match.observe(agent) for agent in AGENTS])


def flat_space(size: int) -> spaces.Box:
    """A vector of `size` floats from 0 to 1."""
    return spaces.Box(0, 1, (size,), np.float32)


def observation_space(config: GameConfig, agent: str | None) -> spaces.Space[Any]:
    """The flat `Box`, or with spaces="role" a `Dict` of the agent's own parts."""
    if config.spaces == "uniform":
        return flat_space(config.schedule.size)
    parts = config.schedule.parts(agent).items()
    return spaces.Dict([(name, flat_space(part.stop - part.start)) for name, part in parts])


def action_space(config: GameConfig, agent: str | None) -> Any:
    """`Discrete(2**W)`, or with actions="bits" `MultiDiscrete([2] * W)`; with qubits a `Box`."""
    return config.moves.space(spaces, agent)


def chosen_position(options: Any, config: GameConfig) -> tuple[Bits | None, tuple[int, int] | None]:
    """Return the checked field and gun that the options choose, each None if left to chance.

    Other keys are ignored, as PettingZoo requires, but a near miss is refused.
    """
    if options is None:
        return None, None
    if not isinstance(options, Mapping):
        raise BadTypeError(f"options must be a dict with keys among {_OPTIONS}, got {options!r}")
    for key in options:
        if key not in _OPTIONS and (guess := nearest(key, _OPTIONS, cutoff=0.65)):
            raise BadValueError(f"reset has no option {key!r}; did you mean {guess!r}?")
    shape = config.shape
    field, gun, board = (options.get(name) for name in _OPTIONS)
    if board is not None:
        if field is not None or gun is not None:
            raise BadValueError("options must give either 'board' or 'field' and 'gun', not both")
        position = read_board(board, shape)
        zones = getattr(config.reward_model, "zones", ())
        if unpriced := [place for place in places(board, Hazard) if place not in zones]:
            raise BadValueError(
                f"the board has hazards at {unpriced} that the game's reward_model lacks; make "
                "the game with one such as ConstantHazard(zones=board)"
            )
        return position
    return (
        None if field is None else chosen_field(field, shape),
        None if gun is None else chosen_gun(gun, shape),
    )
