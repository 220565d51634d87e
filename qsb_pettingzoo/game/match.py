"""One game at a time on `GameEnv`, turn by turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.actions import checked_action
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.born import Floats, State
from qsb_pettingzoo.game.boxes import disagreement
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.core import GameEnv
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.in_play import InPlay
from qsb_pettingzoo.game.rewards import reward_of
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn


class Match(InPlay):
    """The state of a game in progress, and what each player may see of it."""

    def __init__(self, config: GameConfig) -> None:
        super().__init__(config)
        schedule = config.schedule
        self.core = GameEnv(config.layout)
        self.shot = self.win = 0
        self.reward = 0.0
        # Each player's comm, settings and outcomes, at their places in the observation.
        self.history = {agent: np.zeros(schedule.size, np.float32) for agent in AGENTS}
        self._markers = {
            agent: [schedule.markers(agent, played) for played in range(len(schedule.turns) + 1)]
            for agent in AGENTS
        }
        self._disagreement = disagreement(config.boxes)
        self.operators: list[Floats] = []  # with qubits, the actions of this game so far
        self._state: State = np.zeros(0)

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
        for history in self.history.values():
            history.fill(0)
        if coins := self.schedule.coins:
            place = self.schedule.slices["outcomes"]
            self.history[ALICE][place] = self.history[BOB][place] = rng.random(coins) < 0.5
        if config.qubits:
            self.operators, self._state = [], config.born.untouched(1)
        self.dealt, self.played = True, 0

    def info(self) -> dict[str, int]:
        """A new info for a player: empty until the game is over."""
        if not self.over:
            return {}
        return {"win": self.win, "shot": self.shot} if self.config.qubits else {"win": self.win}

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
        return self.play_checked(checked_action(action, turn, self.config, turn.agent))

    def play_checked(self, bits: Any) -> bool:
        """Play the current turn's checked action, and return whether that ended the game."""
        turn = self.turn
        if self.config.qubits:
            self._measure_qubits(turn, np.asarray(bits)[None])
        elif turn.kind == "send":
            self._send(bits)
        elif turn.kind == "measure":
            self._measure(turn, bits)
        else:
            self._shoot(bits[0])
        self.played += 1
        return turn.kind == "shoot"

    def position(self) -> tuple[NDArray[np.int_], tuple[int, int]]:
        """Return a copy of the field (rows, cols), and the gun's (row, col)."""
        field, gun = self.core.provide()
        shape = self.config.layout.shape
        return field.reshape(shape), divmod(int(gun.argmax()), shape[1])

    def settings(self, agent: str, boxes: range) -> NDArray[np.int64]:
        """Return the settings that an agent gave to these boxes, wrapped to its own number."""
        bits = self.history[agent][self.schedule.settings_of(boxes)]
        own: int = self._disagreement.shape[AGENTS.index(agent)]
        return from_bits(bits.reshape(-1, self.schedule.setting_bits)) % own

    def _send(self, bits: list[int]) -> None:
        place = self.schedule.slices["comm"]
        self.history[ALICE][place] = bits
        self.core.rng = self.rng  # it may have changed since the deal
        self.history[BOB][place] = self.core.apply_channel_noise(bits)

    def _measure(self, turn: Turn, bits: list[int]) -> None:
        history, boxes = self.history[turn.agent], turn.boxes
        place = self.schedule.settings_of(boxes)
        history[place] = bits
        settings = self.settings(turn.agent, boxes)
        # A player sees the setting that was used, not the number that wrapped to it.
        history[place] = to_bits(settings, self.schedule.setting_bits).ravel()
        draws, place = self.rng.random(len(boxes)), self.schedule.outcomes_of(boxes)
        if turn.agent == ALICE:
            history[place] = draws < 0.5
        else:
            differ = draws < self._disagreement[self.settings(ALICE, boxes), settings]
            history[place] = self.history[ALICE][place] != differ

    def _measure_qubits(self, turn: Turn, action: Floats) -> None:
        born, draw = self.config.born, self.rng.random(1)
        if turn.agent == BOB:
            chance = born.bob_fires(born.effect_of(self._state), born.effects(action))
            self._shoot(int(draw[0] < chance[0]))
        else:
            (outcome,), self._state = born.alice_measures(self._state, action, draw)
            sent = self.history[ALICE][self.schedule.slices["comm"]]
            sent[turn.number] = outcome
            if self.schedule.has_sent(self.played + 1):
                self._send(sent.tolist())
        self.operators.append(action[0])

    def _shoot(self, shot: int) -> None:
        reward = win = self.core.evaluate(shot)
        if (model := self.config.reward_model) is not None:
            field, gun = self.position()
            draws = self.rng.random(model.num_draws)
            reward = reward_of(model, int(field[gun]), gun, shot, draws)
        self.shot, self.win, self.reward = shot, int(win), reward
