"""The order of play, and one game at a time on `GameEnv`."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Bits, Numbers
from qsb_pettingzoo.game.config import GameConfig, as_observed
from qsb_pettingzoo.game.core import GameEnv
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.moves import Seat
from qsb_pettingzoo.game.resources import Results, State
from qsb_pettingzoo.game.rewards import reward_of
from qsb_pettingzoo.game.stream import Stream
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Span, Turn, other


class InPlay:
    """A random stream, and a count of the turns played since the deal."""

    def __init__(self, config: GameConfig, rng: np.random.Generator | None = None) -> None:
        self.config = config
        self.schedule = config.schedule
        self.stream = Stream(rng)
        self.dealt = False
        self.played = 0

    @property
    def rng(self) -> np.random.Generator:
        """The generator to draw from now."""
        return self.stream.rng

    @property
    def over(self) -> bool:
        """Whether Bob has shot."""
        return self.played == len(self.schedule.turns)

    @property
    def turn(self) -> Turn:
        """The turn to be played; RuntimeError if there is none."""
        turns = self.schedule.turns
        if self.dealt and self.played < len(turns):
            return turns[self.played]
        self.require_deal()
        raise RuntimeError("the game is over: call reset() to start another")

    def require_deal(self) -> None:
        """Raise RuntimeError unless something has been dealt."""
        if not self.dealt:
            raise RuntimeError("there is no game yet: call reset() first")

    def observe(self, agent: str) -> NDArray[np.float32]:
        """Return what an agent sees now, new and flat."""
        raise NotImplementedError

    def shown_to(self, seat: Seat) -> Any:
        """What a seat sees now, in the form that `config.spaces` asks for.

        One policy that moves for both sees what the mover does, and at the end what Bob does.
        """
        agent = seat or (BOB if self.over else self.turn.agent)
        return as_observed(self.observe(agent), self.config, seat)


class Match(InPlay):
    """The state of a game in progress, and what each player may see of it.

    Attributes:
        moves: The moves of this game so far.
        reward: What both players get. It is 0 until Bob has shot.
    """

    def __init__(self, config: GameConfig) -> None:
        super().__init__(config)
        schedule = config.schedule
        self.core = GameEnv(config.layout)
        # A GameEnv has one channel, so a turn with another noise needs one of its own.
        self._channels = {
            speech.noise: GameEnv(replace(config.layout, channel_noise=speech.noise))
            for speech in config.speeches
        } | {config.channel_noise: self.core}
        self.shot = self.win = 0
        self.reward = 0.0
        self.moves: list[Any] = []
        self._state: State = None
        # A player's observation is all that they have seen since the deal, and two markers.
        self._seen = {agent: np.zeros(schedule.size, np.float32) for agent in AGENTS}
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
        config = self.config
        core = self.core
        rng = rng or self.rng
        if field is None and config.fields is not None:
            field = draw_fields(config.fields, rng, 1, config.shape)
        self.stream.use(rng)
        core.rng = rng
        core.reset()
        if field is not None:
            core.field = field.astype(int).reshape(config.shape)
        if gun is not None:
            core.gun = np.zeros(config.shape, dtype=int)
            core.gun[gun] = 1
        for agent, part, grid in ((ALICE, "field", core.field), (BOB, "gun", core.gun)):
            self._seen[agent].fill(0)
            self._seen[agent][self.schedule.slices[part]] = np.asarray(grid).ravel()
        if config.shared:
            self._state, results = config.resource.deal(rng.random(self.schedule.coins))
            for agent in AGENTS:
                self._record(agent, self.schedule.dealt, results)
        self.dealt = True
        self.played = 0
        self.reward = 0.0
        self.moves = []

    def info(self) -> dict[str, int]:
        """A new info for a player: empty until the game is over."""
        reported = self.schedule.reported if self.over else ()
        return {name: getattr(self, name) for name in reported}

    def observe(self, agent: str) -> NDArray[np.float32]:
        """Return a new flat observation (D,)."""
        self.require_deal()
        observation = self._seen[agent].copy()
        for place in self._markers[agent][self.played]:
            observation[place] = 1
        return observation

    def play(self, action: Any) -> bool:
        """Check an action and play it, and return whether that ended the game."""
        turn = self.turn
        return self.play_checked(self.config.moves.checked(action, turn, turn.agent))

    def play_checked(self, move: Any) -> bool:
        """Play the current turn's checked move, and return whether that ended the game."""
        turn = self.turn
        results: Results = (move,)
        if turn.draws:
            draws = self.rng.random(len(turn.draws))
            self._state, results = self.config.resource.measure(self._state, turn, move, draws)
        if turn.spans:
            self._record(turn.agent, turn.spans, results)
        if turn.channel:
            rows = turn.channel.rows
            bits: Numbers = self._history(turn.agent)[rows]
            if turn.noise:
                channel = self._channels[turn.noise]
                channel.rng = self.rng  # It may have changed since the deal.
                bits = channel.apply_channel_noise(bits)
            self._history(other(turn.agent))[rows] = bits
        if turn.kind == "shoot":
            self._shoot(int(results[0][0]))
        self.moves.append(move)
        self.played += 1
        return turn.kind == "shoot"

    def position(self) -> tuple[NDArray[np.int_], tuple[int, int]]:
        """Return a copy of the field (rows, cols), and the gun's (row, col)."""
        self.require_deal()
        field, gun = self.core.provide()
        shape = self.config.shape
        return field.reshape(shape), divmod(int(gun.argmax()), shape[1])

    def _history(self, agent: str) -> NDArray[np.float32]:
        return self._seen[agent][self.schedule.history]

    def _record(self, agent: str, spans: tuple[Span, ...], results: Results) -> None:
        for span, bits in zip(spans, results, strict=False):
            self._history(agent)[span.rows] = bits

    def _shoot(self, shot: int) -> None:
        reward = win = self.core.evaluate(shot)
        if (model := self.config.reward_model) is not None:
            field, gun = self.position()
            reward = reward_of(model, int(field[gun]), gun, shot, self.rng.random(model.num_draws))
        self.shot = shot
        self.win = int(win)
        self.reward = reward
