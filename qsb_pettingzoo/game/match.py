"""The order of play, and one game at a time on `GameEnv`."""

from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Integers, Numbers, Observations
from qsb_pettingzoo.game.config import GameConfig, as_observed
from qsb_pettingzoo.game.core import GameEnv
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.moves import Seat
from qsb_pettingzoo.game.resources import Results
from qsb_pettingzoo.game.rewards import reward_of
from qsb_pettingzoo.game.stream import Stream
from qsb_pettingzoo.game.turns import AGENTS, BOB, Span, Turn, other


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

    def observe(self, agent: str) -> Observations:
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
        mover: Whose turn it is. It is empty if no game is in progress.
        moves: The moves of this game so far.
        reward: What both players get. It is 0 until Bob has shot.
    """

    def __init__(self, config: GameConfig) -> None:
        super().__init__(config)
        schedule = config.schedule
        self.core = GameEnv(config.layout)
        self.mover = ""
        self._movers = [turn.agent for turn in schedule.turns] + [""]
        # A player's observation is all that they have seen since the deal, and two markers.
        self._seen = {agent: np.zeros(schedule.size, np.float32) for agent in AGENTS}
        self._markers = {
            agent: [schedule.markers(agent, played) for played in range(len(self._movers))]
            for agent in AGENTS
        }
        # These are the spans as places in the whole observation. Views would not survive a copy.
        first = schedule.history.start
        self._places = {
            span: slice(first + span.start, first + span.stop)
            for turn in schedule.turns
            for span in (*schedule.dealt, *turn.spans, turn.channel)
            if span
        }

    def deal(
        self,
        rng: np.random.Generator | None = None,
        field: Bits | None = None,
        gun: tuple[int, int] | None = None,
    ) -> None:
        """Start a game, from a new stream or with a checked field or gun if they are given."""
        config = self.config
        schedule = self.schedule
        core = self.core
        source = rng or self.stream.rng
        if field is None and config.fields is not None:
            field = draw_fields(config.fields, source, 1, config.shape)
        if rng:
            self.stream.use(rng)
        core.rng = source
        core.reset()
        # The deal is changed and read as it was drawn, so that the core need not make its grids.
        if field is not None:
            core._enemies = field.flatten()
        if gun is not None:
            core._gun_cell = int(np.ravel_multi_index(gun, config.shape))
        hers, his = self._seen.values()
        hers.fill(0.0)
        his.fill(0.0)
        hers[schedule.slices["field"]] = core._enemies
        his[schedule.slices["gun"].start + core._gun_cell] = 1.0
        if config.shared:
            self._state, results = config.resource.deal(source.random(schedule.coins))
            for agent in AGENTS:
                self._record(agent, schedule.dealt, results)
        self.dealt = True
        self.played = 0
        self.mover = self._movers[0]
        self.reward = 0.0
        self.moves: list[Any] = []
        self._info: dict[str, int] = {}

    def info(self) -> dict[str, int]:
        """A new info for a player: empty until the game is over."""
        return self._info.copy()

    def observe(self, agent: str) -> Observations:
        """Return a new flat observation (D,)."""
        if not self.dealt:  # Asking first spares every observation a call.
            self.require_deal()
        observation = self._seen[agent].copy()
        for place in self._markers[agent][self.played]:
            observation[place] = 1.0
        return observation

    def play(self, action: Any) -> bool:
        """Check an action and play it, and return whether that ended the game."""
        turn = self.turn
        return self.play_checked(self.config.moves.checked(action, turn, turn.agent))

    def play_checked(self, move: Any) -> bool:
        """Play the current turn's checked move, and return whether that ended the game."""
        turn = self.schedule.turns[self.played]
        results: Results = (move,)
        if turn.draws:
            draws = self.rng.random(len(turn.draws))
            self._state, results = self.config.resource.measure(self._state, turn, move, draws)
        if turn.spans:
            self._record(turn.agent, turn.spans, results)
        if turn.channel:
            places = self._places[turn.channel]
            bits: Numbers = self._seen[turn.agent][places]
            if turn.noise:
                self.core.rng = self.rng  # It may have changed since the deal.
                bits = self.core._with_noise(bits, turn.noise)
            self._seen[other(turn.agent)][places] = bits
        if turn.kind == "shoot":
            self._shoot(int(results[0][0]))
        self.moves.append(move)
        self.played += 1
        self.mover = self._movers[self.played]
        return not self.mover

    def position(self) -> tuple[Integers, tuple[int, int]]:
        """Return a copy of the field (rows, cols), and the gun's (row, col)."""
        self.require_deal()
        field, gun = self.core.provide()
        shape = self.config.shape
        return field.reshape(shape), divmod(int(gun.argmax()), shape[1])

    def _record(self, agent: str, spans: tuple[Span, ...], results: Results) -> None:
        for index, span in enumerate(spans):
            self._seen[agent][self._places[span]] = results[index]

    def _shoot(self, shot: int) -> None:
        reward = win = self.core.evaluate(shot)
        if (model := self.config.reward_model) is not None:
            field, gun = self.position()
            reward = reward_of(model, int(field[gun]), gun, shot, self.rng.random(model.num_draws))
        self.shot = shot
        self.win = int(win)
        self.reward = reward
        for name in self.schedule.reported:
            self._info[name] = getattr(self, name)
