"""One game at a time on `GameEnv`, turn by turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.core import GameEnv
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.in_play import InPlay
from qsb_pettingzoo.game.rewards import reward_of
from qsb_pettingzoo.game.sharing.base import State
from qsb_pettingzoo.game.turns import AGENTS, ALICE, other

_NO_DRAWS = np.zeros(0)


class Match(InPlay):
    """The state of a game in progress, and what each player may see of it.

    Attributes:
        history: What the turns have shown each player, at its places in the observation.
        moves: The moves of this game so far.
    """

    def __init__(self, config: GameConfig) -> None:
        super().__init__(config)
        schedule = config.schedule
        self.core = GameEnv(config.layout)
        self.shot = self.win = 0
        self.reward = 0.0
        self.history = {agent: np.zeros(schedule.size, np.float32) for agent in AGENTS}
        self.moves: list[Any] = []
        self._state: State = None
        self._markers = {
            agent: [schedule.markers(agent, played) for played in range(len(schedule.turns) + 1)]
            for agent in AGENTS
        }

    def deal(
        self,
        rng: np.random.Generator | None = None,
        field: Bits | None = None,
        gun: tuple[int, int] | None = None,
    ) -> None:
        """Start a game, from a new stream or with a checked field or gun if they are given."""
        config, core, rng = self.config, self.core, rng or self.rng
        if field is None and config.fields is not None:
            field = draw_fields(config.fields, rng, 1, config.layout.shape)
        self.stream.use(rng)
        core.rng = rng
        core.reset()
        if field is not None:
            core.field = field.astype(int).reshape(config.layout.shape)
        if gun is not None:
            core.gun = np.zeros(config.layout.shape, dtype=int)
            core.gun[gun] = 1
        self._state, results = config.sharing.deal(self._draw(config.sharing.coins))
        for history in self.history.values():
            history.fill(0)
            for name, places in config.sharing.shown_at_deal:
                history[self.schedule.place(name, places)] = results[name]
        self.dealt, self.played, self.moves = True, 0, []

    def info(self) -> dict[str, int]:
        """A new info for a player: empty until the game is over."""
        reported = self.config.sharing.reported if self.over else ()
        return {name: getattr(self, name) for name in reported}

    def observe(self, agent: str) -> NDArray[np.float32]:
        """Return a new flat observation (D,)."""
        self.require_deal()
        observation = self.history[agent].copy()
        name, grid = ("field", self.core.field) if agent == ALICE else ("gun", self.core.gun)
        observation[self.schedule.slices[name]] = np.asarray(grid).ravel()
        for place in self._markers[agent][self.played]:
            observation[place] = 1
        return observation

    def play(self, action: Any) -> bool:
        """Check an action and play it, and return whether that ended the game."""
        turn = self.turn
        return self.play_checked(self.config.moves.checked(action, turn, turn.agent))

    def play_checked(self, move: Any) -> bool:
        """Play the current turn's checked move, and return whether that ended the game."""
        turn, schedule = self.turn, self.schedule
        draws = self._draw(len(turn.draws))
        self._state, results = self.config.sharing.play(self._state, turn, move, draws)
        for name, places in turn.shows:
            self.history[turn.agent][schedule.place(name, places)] = results[name]
        if turn.delivers:
            self._deliver(turn.delivers, turn.agent)
        if turn.kind == "shoot":
            self._shoot(int(results["shot"][0]))
        self.moves.append(move)
        self.played += 1
        return turn.kind == "shoot"

    def position(self) -> tuple[NDArray[np.int_], tuple[int, int]]:
        """Return a copy of the field (rows, cols), and the gun's (row, col)."""
        field, gun = self.core.provide()
        shape = self.config.layout.shape
        return field.reshape(shape), divmod(int(gun.argmax()), shape[1])

    def _draw(self, count: int) -> NDArray[np.float64]:
        return self.rng.random(count) if count else _NO_DRAWS

    def _deliver(self, part: str, sender: str) -> None:
        place = self.schedule.slices[part]
        bits: NDArray[Any] = self.history[sender][place]
        if part == "comm":
            self.core.rng = self.rng  # it may have changed since the deal
            bits = self.core.apply_channel_noise(bits)
        self.history[other(sender)][place] = bits

    def _shoot(self, shot: int) -> None:
        reward = win = self.core.evaluate(shot)
        if (model := self.config.reward_model) is not None:
            field, gun = self.position()
            reward = reward_of(model, int(field[gun]), gun, shot, self.rng.random(model.num_draws))
        self.shot, self.win, self.reward = shot, int(win), reward
