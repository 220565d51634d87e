"""The state of many games that are all on the same turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch import draws, moves
from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.qubits import CompiledQubits, MatrixQubits
from qsb_pettingzoo.batch.view import View
from qsb_pettingzoo.game.actions import checked_actions
from qsb_pettingzoo.game.bits import MAX_INTEGER_BITS, Bits
from qsb_pettingzoo.game.boxes import disagreement
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.in_play import InPlay
from qsb_pettingzoo.game.rewards import positions, rewards_of
from qsb_pettingzoo.game.turns import AGENTS, ALICE, Turn
from qsb_pettingzoo.support.checks import fits_memory, whole

_INT64 = np.dtype(np.int64)


def bytes_per_game(config: GameConfig) -> int:
    """The memory that a game takes, with one observation."""
    schedule, cells = config.schedule, config.layout.cells
    history = config.comms_size + schedule.boxes * (schedule.setting_bits + 1)
    field = cells // 8 + (0 if config.fields is None else 10 * cells)
    floats = schedule.draws + (config.reward_model.num_draws if config.reward_model else 0)
    if config.qubits:  # the state and an action, and the copies that a measurement makes
        floats += config.born.floats * (3 if config.born.closed_form else 8)
    return 4 * schedule.size + 4 * history + field + 8 * (schedule.boxes + floats) + 32


class Games(InPlay):
    """`count` games in lock-step, the batch counterpart of `Match`: their chance and their order.

    Attributes:
        views: What each agent knows.
        flips: The channel's flips (m, B), with spare columns up to a multiple of 64.
        uniforms: A row for Alice's side of each box, one for Bob's, then the reward model's draws.
            With qubits, a row for each turn comes in place of the boxes'.
        bits: The last move (W, B).
        outcomes: With qubits, the bits (B,) that the last move measured.
        targets: The cell (B,) under each gun, once the games are over.
    """

    def __init__(self, config: GameConfig, count: int, rng: np.random.Generator | None = None):
        self.count = count = whole("num_envs", count, 1)
        fits_memory(f"num_envs={count}", count * bytes_per_game(config), "use fewer games")
        super().__init__(config, rng)
        schedule = config.schedule
        self.buffers = Buffers((count, schedule.size))
        self.views = {agent: View(config, agent, count, self.buffers) for agent in AGENTS}
        self._alice, self._bob = self.views.values()
        self.guns = self._bob.guns
        self.flips = np.zeros((config.comms_size, count + -count % 64), np.uint8)
        reward_draws = config.reward_model.num_draws if config.reward_model else 0
        self.uniforms = np.zeros((schedule.draws + reward_draws, count))
        self.targets = np.zeros(count, np.uint8)
        self.bits = np.zeros((1 if config.qubits else schedule.width, count), np.uint8)
        self.outcomes: Bits | None = None
        if config.qubits:
            born = config.born
            self.qubits = (CompiledQubits if born.closed_form else MatrixQubits)(born, count)
        self._disagreement = disagreement(config.boxes)
        enemies = config.enemy_probability * (config.fields is None)
        self.odds = draws.odds(config.layout.cells, enemies, config.channel_noise)

    @property
    def shots(self) -> Bits:
        """Bob's shots (B,), once the games are over."""
        shots: Bits = self.bits[0]
        return shots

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
        if coins := self.schedule.coins:
            for view in self.views.values():
                self._toss(view, range(coins))
        self.dealt, self.played = True, 0

    def observe(self, agent: str) -> NDArray[np.float32]:
        """Return new flat observations (B, D)."""
        return self.views[agent].observe(self.played)

    def play(self, actions: Any, turn: Turn, width: int) -> NDArray[np.float64]:
        """Play the current `turn` in an action space of `width`, and return the (B,) rewards."""
        if self.config.qubits:
            if self.qubits.suits(actions) and self._measure_qubits(turn, actions):
                return self._apply(turn)
        elif (
            type(actions) is np.ndarray
            and actions.dtype is _INT64
            and actions.shape == (self.count,)
            and width <= MAX_INTEGER_BITS
            and moves.unpack(actions, 1 << width, self.bits, turn.width)
        ):
            return self._apply(turn)
        return self.play_checked(checked_actions(actions, self.count, turn, self.config, width))

    def play_checked(self, actions: NDArray[Any]) -> NDArray[np.float64]:
        """Play checked actions (B, turn.width), and return the (B,) rewards."""
        turn = self.turn
        if self.config.qubits:
            self._measure_qubits(turn, actions)
        else:
            self.bits[: turn.width] = actions.T
        return self._apply(turn)

    def _apply(self, turn: Turn) -> NDArray[np.float64]:
        rewards = self._shoot() if turn.kind == "shoot" else np.zeros(self.count)
        if turn.kind == "send":
            first = turn.number if self.config.qubits else 0
            rows = slice(first, first + len(self.bits))
            alice, bob = self._alice.history[rows], self._bob.history[rows]
            moves.send(self.bits, self.flips[rows], alice, bob)
        elif turn.kind == "measure":
            self._measure(self.views[turn.agent], turn.boxes)
        self.played += 1
        return rewards

    def _measure(self, view: View, boxes: range) -> None:
        view.choose(self.bits, boxes)
        if view.agent == ALICE:
            self._toss(view, boxes)
            return
        alice, rows = self._alice, slice(boxes.start, boxes.stop)
        moves.answer_bob(
            alice.settings[rows],
            view.settings[rows],
            self.uniforms[self.schedule.boxes :][rows],
            self._disagreement,
            alice.outcomes[rows],
            view.outcomes[rows],
        )

    def _measure_qubits(self, turn: Turn, actions: NDArray[Any]) -> bool:
        """Make the outcomes the move; False if the actions must be checked first."""
        draws = self.uniforms[self.played]
        outcomes = self.qubits.measure(self.played, turn.kind == "shoot", actions, draws)
        if outcomes is not None:
            self.bits[0] = self.outcomes = outcomes
        return outcomes is not None

    def _toss(self, view: View, boxes: range) -> None:
        rows = slice(boxes.start, boxes.stop)
        np.less(self.uniforms[rows], 0.5, out=view.outcomes[rows].view(bool))

    def _shoot(self) -> NDArray[np.float64]:
        wins = np.empty(self.count)
        moves.shoot(self.bits, self._alice.packed, self.guns, self.targets, wins)
        if (model := self.config.reward_model) is None:
            return wins
        guns = positions(self.guns, self.config.layout.shape)
        its_draws = self.uniforms[self.schedule.draws :].T
        return rewards_of(model, self.targets, guns, self.shots, its_draws)
