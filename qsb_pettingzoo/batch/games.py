"""The state of many games that are all on the same turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch import draws, moves
from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.observe import writer
from qsb_pettingzoo.game.actions import batch_bits
from qsb_pettingzoo.game.bits import MAX_INTEGER_BITS, Bits
from qsb_pettingzoo.game.boxes import disagreement
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.in_play import InPlay
from qsb_pettingzoo.game.rewards import checked_rewards, positions
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn
from qsb_pettingzoo.support.checks import fits_memory, whole

_INT64 = np.dtype(np.int64)


def bytes_per_game(config: GameConfig) -> int:
    """The memory that a game takes, with one observation."""
    schedule, cells = config.schedule, config.layout.cells
    history = config.comms_size + schedule.boxes * (schedule.setting_bits + 1)
    field = cells // 8 + (0 if config.fields is None else 10 * cells)
    uniforms = 2 * schedule.boxes + (config.reward_model.num_draws if config.reward_model else 0)
    return 4 * schedule.size + 4 * history + field + 8 * (schedule.boxes + uniforms) + 32


class Games(InPlay):
    """`count` games in lock-step: the batch counterpart of `Match`.

    Every draw is made at the deal, so setting `played` back replays turns with the same luck.
    """

    def __init__(self, config: GameConfig, count: int, rng: np.random.Generator | None = None):
        self.count = count = whole("num_envs", count, 1)
        fits_memory(f"num_envs={count}", count * bytes_per_game(config), "use fewer games")
        super().__init__(config, rng)
        schedule = config.schedule

        self._cells = config.layout.cells
        # Eight cells to a byte. Spare rows make the whole a number of 64-bit words.
        self._packed = np.zeros((count + -count % 8, (self._cells + 7) // 8), np.uint8)
        self._threshold = draws.threshold(config.enemy_probability * (config.fields is None))
        self.guns = np.zeros(count, np.uint32)
        self.flips = np.zeros((config.comms_size, count), np.uint8)
        # A row for Alice's side of each box, one for Bob's, then the reward model's draws.
        reward_draws = config.reward_model.num_draws if config.reward_model else 0
        self.uniforms = np.zeros((2 * schedule.boxes + reward_draws, count))

        # Each player's comm, settings and outcomes, in the order of an observation.
        self._history_at = schedule.slices["comm"].start
        rows = schedule.slices["outcomes"].stop - self._history_at
        self._history = {agent: np.zeros((rows, count), np.uint8) for agent in AGENTS}
        self.settings = np.zeros((len(AGENTS), schedule.boxes, count), np.uint32)
        self._bits = np.zeros((schedule.width, count), np.uint8)
        self.targets = np.zeros(count, np.uint8)
        self._disagreement = disagreement(config.shared)
        self._buffers = Buffers((count, schedule.size))
        self._views: dict[str, list[NDArray[np.uint64] | None]] = {
            agent: [None] * (len(schedule.turns) + 1) for agent in AGENTS
        }

    @property
    def shots(self) -> Bits:
        """Bob's shots (B,), once the games are over."""
        shots: Bits = self._bits[0]
        return shots

    @property
    def wins(self) -> NDArray[np.bool_]:
        """Which games (B,) were won, once they are over."""
        return np.equal(self.shots, self.targets)

    @property
    def fields(self) -> Bits:
        """A copy of the fields (B, N)."""
        return np.unpackbits(
            self._packed[: self.count], axis=1, count=self._cells, bitorder="little"
        )

    @fields.setter
    def fields(self, fields: Bits) -> None:
        self._packed[: self.count] = np.packbits(fields, axis=1, bitorder="little")

    def history(self, agent: str, part: slice) -> Bits:
        """A (bits, B) view of the comm, settings or outcomes at `part` of an observation."""
        return self._history[agent][part.start - self._history_at : part.stop - self._history_at]

    def message(self, agent: str) -> Bits:
        """A (B, m) view of the message as Alice sent it, or as Bob received it."""
        return self.history(agent, self.schedule.slices["comm"]).T

    def deal(self, rng: np.random.Generator | None = None) -> None:
        """Start new games, from a new stream if one is given."""
        config, rng, fields = self.config, rng or self.rng, None
        if config.fields is not None:
            fields = draw_fields(config.fields, rng, self.count, config.layout.shape)
        key = (rng.bit_generator.random_raw() ^ 2**63) - 2**63  # as signed: Numba takes it faster
        draws.deal(
            key,
            self._packed,
            self._threshold,
            self.guns,
            self._cells,
            self.flips,
            config.channel_noise,
            self.uniforms,
        )
        if fields is not None:
            self.fields = fields
        self.rng = rng
        self.begin()

    def begin(self, outcomes: Bits | None = None) -> None:
        """Open the games on the draws as they stand, or rigged so both see `outcomes` (B, K)."""
        if outcomes is not None:
            self.uniforms[:] = 1
            self.uniforms[: self.schedule.boxes] -= outcomes.T
        if coins := self.schedule.coins:
            for agent in AGENTS:
                self._toss(agent, range(coins))
        self.dealt, self.played = True, 0

    def observe(self, agent: str) -> NDArray[np.float32]:
        """Return new flat observations (B, D)."""
        views = self._views[agent]
        if (view := views[self.played]) is None:
            view = views[self.played] = self._view(agent)
        out = self._buffers.take()
        write = writer(self.count, self.schedule.size)
        write(out, 0, self.count, self._packed, self.guns, self._history[agent], view)
        return out

    def play(self, actions: Any, turn: Turn, width: int) -> NDArray[np.float64]:
        """Play the current `turn` from integers below 2**width or rows of bits; return rewards."""
        usual = (
            type(actions) is np.ndarray
            and actions.shape == (self.count,)
            and actions.dtype == _INT64
            and width <= MAX_INTEGER_BITS
        )
        if usual and moves.unpack(actions, 1 << width, self._bits, turn.width):
            return self._apply(turn)
        return self.play_bits(batch_bits(actions, self.count, turn, self.config, width))

    def play_bits(self, bits: Bits) -> NDArray[np.float64]:
        """Play checked bits (B, turn.width), and return the (B,) rewards."""
        turn = self.turn
        self._bits[: turn.width] = bits.T
        return self._apply(turn)

    def _apply(self, turn: Turn) -> NDArray[np.float64]:
        rewards = self._shoot() if turn.kind == "shoot" else np.zeros(self.count)
        if turn.kind == "send":
            moves.send(self._bits, self.flips, self._history[ALICE], self._history[BOB])
        elif turn.kind == "measure":
            self._measure(turn.agent, turn.boxes)
        self.played += 1
        return rewards

    def _measure(self, agent: str, boxes: range) -> None:
        side = AGENTS.index(agent)
        chosen = self.settings[side, boxes.start : boxes.stop]
        shown = self.history(agent, self.schedule.settings_of(boxes))
        moves.choose_settings(self._bits, self._disagreement.shape[side], chosen, shown)
        if agent == ALICE:
            self._toss(ALICE, boxes)
            return
        outcomes = [self.history(each, self.schedule.outcomes_of(boxes)) for each in AGENTS]
        his_draws = self.uniforms[self.schedule.boxes :]
        moves.answer_bob(self.settings, his_draws, self._disagreement, boxes.start, *outcomes)

    def _toss(self, agent: str, boxes: range) -> None:
        outcomes = self.history(agent, self.schedule.outcomes_of(boxes))
        np.less(self.uniforms[boxes.start : boxes.stop], 0.5, out=outcomes.view(bool))

    def _shoot(self) -> NDArray[np.float64]:
        wins = np.empty(self.count)
        moves.shoot(self._bits, self._packed, self.guns, self.targets, wins)
        if (model := self.config.reward_model) is None:
            return wins
        # Signed copies, so that a user's arithmetic can neither wrap nor touch the games.
        cells, shots = self.targets.astype(np.int64), self.shots.astype(np.int64)
        guns = positions(self.guns, self.config.layout.shape)
        its_draws = self.uniforms[2 * self.schedule.boxes :].T
        return checked_rewards(
            model.compute_reward_batch(cells, guns, shots, its_draws), wins.shape
        )

    def _view(self, agent: str) -> NDArray[np.uint64]:
        """The numbers that tell the kernel what `agent` sees now: places, then spans of history."""
        schedule = self.schedule
        measured = schedule.measured(agent, self.played)
        shown = [
            schedule.settings_of(range(measured)),
            schedule.outcomes_of(range(measured + schedule.coins)),
        ]
        if schedule.has_sent(self.played):
            shown.append(schedule.slices["comm"])
        markers = schedule.markers(agent, self.played)
        places = [schedule.slices["gun"].start, self._history_at, markers[0], markers[-1]]
        spans = [end - self._history_at for part in shown for end in (part.start, part.stop)]
        return np.array([agent == ALICE, self._cells, *places, *spans], np.uint64)
