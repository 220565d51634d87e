"""The state of many games that are all on the same turn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch import draws, moves
from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.engines import ByLaw, CompiledBits, CompiledBoxes
from qsb_pettingzoo.batch.qubits import qubit_engine
from qsb_pettingzoo.batch.view import View
from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.counting import count_games
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.in_play import InPlay
from qsb_pettingzoo.game.moves import Seat
from qsb_pettingzoo.game.rewards import positions, rewards_of
from qsb_pettingzoo.game.sharing import Boxes, Dialogue, Nothing, Qubits
from qsb_pettingzoo.game.sharing.base import Results
from qsb_pettingzoo.game.turns import AGENTS, Turn, other
from qsb_pettingzoo.support.checks import fits_memory, whole

_ENGINES: dict[type, Callable[[Any, int], ByLaw]] = {
    Nothing: CompiledBits,
    Dialogue: CompiledBits,
    Boxes: CompiledBoxes,
    Qubits: qubit_engine,
}


def bytes_per_game(config: GameConfig) -> int:
    """The memory that a game takes, with one observation."""
    schedule, sharing, cells = config.schedule, config.sharing, config.layout.cells
    history = schedule.history.stop - schedule.history.start
    field = cells // 8 + (0 if config.fields is None else 10 * cells)
    floats = sharing.boxes + sharing.draws + sharing.working_floats + _reward_draws(config)
    return 4 * schedule.size + 4 * history + field + 8 * floats + 32


class Games(InPlay):
    """`count` games in lock-step, the batch counterpart of `Match`: their chance and their order.

    Attributes:
        views: What each agent knows.
        engine: Holds what the players share, and gives the results of their moves.
        flips: The channel's flips (m, B), with spare columns up to a multiple of 64.
        uniforms: A row for each of the draws of `config.sharing`, and then the reward model's.
        shots, targets: Bob's shots (B,) and the cells under the guns, once the games are over.
    """

    def __init__(self, config: GameConfig, count: int, rng: np.random.Generator | None = None):
        self.count = count = whole("num_envs", count, 1)
        fits_memory(f"num_envs={count}", count * bytes_per_game(config), "use fewer games")
        super().__init__(config, rng)
        self.buffers = Buffers((count, config.schedule.size))
        self.views = {agent: View(config, agent, count, self.buffers) for agent in AGENTS}
        self._alice, self._bob = self.views.values()
        self.guns = self._bob.guns
        self.engine = _ENGINES.get(type(config.sharing), ByLaw)(config.sharing, count)
        self.flips = np.zeros((config.comms_size, count + -count % 64), np.uint8)
        self.uniforms = np.zeros((config.sharing.draws + _reward_draws(config), count))
        self.shots, self.targets = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
        enemies = config.enemy_probability * (config.fields is None)
        self.odds = draws.odds(config.layout.cells, enemies, config.channel_noise)

    @property
    def wins(self) -> NDArray[np.bool_]:
        """Which games (B,) were won, once they are over."""
        return np.equal(self.shots, self.targets)

    @property
    def fields(self) -> Bits:
        """A copy of the fields (B, N)."""
        return self._alice.fields

    @fields.setter
    def fields(self, fields: Bits) -> None:
        self._alice.fields = fields

    def message(self, agent: str) -> Bits:
        """A (B, m) view of the message as Alice sent it, or as Bob received it."""
        return self.views[agent].message.T

    def deal(self, rng: np.random.Generator | None = None) -> None:
        """Start new games, from a new stream if one is given."""
        config, source, fields = self.config, rng or self.stream.rng, None
        if config.fields is not None:
            fields = draw_fields(config.fields, source, self.count, config.layout.shape)
        if rng:
            self.stream.use(rng)
        key = draws.key(source)
        draws.deal(key, self.odds, self._alice.packed, self.guns, self.flips, self.uniforms)
        if fields is not None:
            self.fields = fields
        results = self.engine.deal(self.uniforms[: config.sharing.coins])
        for view in self.views.values():
            view.record(config.sharing.shown_at_deal, results)
        self.dealt, self.played = True, 0

    def observe(self, agent: str) -> NDArray[np.float32]:
        """Return new flat observations (B, D)."""
        return self.views[agent].observe(self.played)

    def play(self, actions: Any, seat: Seat) -> NDArray[np.float64]:
        """Check and play actions in a seat's space, and return the (B,) rewards."""
        turn, checks = self.turn, self.config.moves
        results = self.engine.play_unchecked(turn, actions, checks.widths[seat], self._draws(turn))
        if results is None:
            return self.play_checked(checks.checked_batch(actions, self.count, turn, seat))
        return self._end_turn(turn, results)

    def play_checked(self, checked: NDArray[Any]) -> NDArray[np.float64]:
        """Play checked moves (B, turn.width), and return the (B,) rewards."""
        turn = self.turn
        return self._end_turn(turn, self.engine.play(turn, checked, self._draws(turn)))

    def advance(self, checked: NDArray[Any]) -> None:
        """Play checked moves, but work out neither rewards nor `targets`."""
        turn = self.turn
        self._record(turn, self.engine.play(turn, checked, self._draws(turn)))
        self.played += 1

    def rewind(self, rng: np.random.Generator) -> None:
        """Go back to Bob's first turn, with new draws for it and for all later ones."""
        self.played = self.schedule.before_bob
        for turn in self.schedule.turns[self.played :]:
            rng.random(out=self._draws(turn))

    def delivery(self, turn: Turn) -> tuple[Bits, Bits, Bits]:
        """What a turn delivers: the sender's rows (bits, B), the receiver's, and the flips."""
        part = self.schedule.slices[str(turn.delivers)]
        sent, received = (self.views[agent].rows(part) for agent in (turn.agent, other(turn.agent)))
        return sent, received, self.flips if turn.delivers == "comm" else np.zeros_like(sent)

    def _draws(self, turn: Turn) -> NDArray[np.float64]:
        return self.uniforms[turn.draws.start : turn.draws.stop]

    def _record(self, turn: Turn, results: Results) -> None:
        self.views[turn.agent].record(turn.shows, results)
        if turn.delivers:
            sent, received, flips = self.delivery(turn)
            np.bitwise_xor(sent, flips[:, : self.count], out=received)
        if turn.kind == "shoot":
            self.shots[:] = results["shot"]

    def _end_turn(self, turn: Turn, results: Results) -> NDArray[np.float64]:
        self._record(turn, results)
        rewards = self._rewards() if turn.kind == "shoot" else np.zeros(self.count)
        self.played += 1  # last, so that a reward model that fails leaves the turn to be played
        return rewards

    def _rewards(self) -> NDArray[np.float64]:
        count_games(self.count)
        wins = np.empty(self.count)
        moves.shoot(self.shots, self._alice.packed, self.guns, self.targets, wins)
        if (model := self.config.reward_model) is None:
            return wins
        guns = positions(self.guns, self.config.layout.shape)
        its_draws = self.uniforms[self.config.sharing.draws :].T
        return rewards_of(model, self.targets, guns, self.shots, its_draws)


def _reward_draws(config: GameConfig) -> int:
    return config.reward_model.num_draws if config.reward_model else 0
