"""The state of many games that are all on the same turn, and each player's side of them.

Games run along the last axis here, so that loops vectorise: draws are (count, B), and a history is
(places, B).
"""

from functools import lru_cache
from typing import Any

import numpy as np

from qsb_pettingzoo.batch import draws
from qsb_pettingzoo.batch.closed_form import CompiledQubits
from qsb_pettingzoo.batch.observe import Buffers, writer
from qsb_pettingzoo.game.arrays import MAX_INTEGER_BITS, Bits, Flags, Floats, Numbers, Observations
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.core import count_games
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.match import InPlay
from qsb_pettingzoo.game.resources import Results, State
from qsb_pettingzoo.game.rewards import positions, rewards_of
from qsb_pettingzoo.game.turns import AGENTS, ALICE, Schedule, Span, Turn, other
from qsb_pettingzoo.scenarios.field_set import FieldSet
from qsb_pettingzoo.support.checks import check_int, fits_memory
from qsb_pettingzoo.support.jit import kernel, require_compiler

_INT64 = np.dtype(np.int64)


class View:
    """One player's side of `count` games. It holds no chance and no order of play.

    Whoever owns it writes in the situation. An observation shows only what the player has seen by
    then, so the message and the outcomes may be written at any earlier time.

    Attributes:
        packed: Alice's fields, eight cells to a byte. Spare rows fill the last 64-bit word.
        guns: Bob's guns (B,), as cell numbers.
        history: All that turns can show the player (bits, B), as an observation orders it.
    """

    def __init__(
        self, config: GameConfig, agent: str, count: int, buffers: Buffers | None = None
    ) -> None:
        require_compiler()
        self.agent = agent
        self.count = count
        self.schedule = schedule = config.schedule
        self._cells = config.cells
        fields, guns = (count + -count % 8, 0) if agent == ALICE else (0, count)
        self.packed = np.zeros((fields, (self._cells + 7) // 8), np.uint8)
        self.guns = np.zeros(guns, np.uint32)
        self.history = np.zeros((schedule.history_size, count), np.uint8)
        self._buffers = buffers or Buffers((count, schedule.size))
        self._plans = _plans(schedule, agent)

    @property
    def fields(self) -> Bits:
        """A copy of Alice's fields (B, N)."""
        # NumPy packs and unpacks one long row far faster than many short ones.
        bits = np.unpackbits(self.packed[: self.count].ravel(), bitorder="little")
        return np.ascontiguousarray(bits.reshape(self.count, -1)[:, : self._cells])

    @fields.setter
    def fields(self, fields: Bits) -> None:
        bits = np.pad(fields, [(0, 0), (0, -self._cells % 8)]) if self._cells % 8 else fields
        packed = np.packbits(bits.ravel(), bitorder="little")
        self.packed[: self.count] = packed.reshape(len(fields), -1)

    def part(self, name: str) -> Bits:
        """The rows of `history` for one part of the observation, to read or to write into."""
        return self.history[self.schedule.span(name).rows]

    def record(self, spans: tuple[Span, ...], results: Results) -> None:
        """Write the results (B, bits) of a turn or of the deal at their places."""
        for span, bits in zip(spans, results, strict=False):
            self.history[span.rows] = bits.T

    def observe(self, played: int) -> Observations:
        """Return new flat observations (B, D), as they are once `played` turns are over."""
        out = self._buffers.take()
        write = writer(self.count, self.schedule.size)
        write(out, 0, self.count, self.packed, self.guns, self.history, self._plans[played])
        return out


@lru_cache
def _plans(schedule: Schedule, agent: str) -> list[Numbers]:
    """By the turns played, what the kernel must show: places, and then spans of the history."""
    first = schedule.history.start
    places = [agent == ALICE, schedule.slices["field"].stop, schedule.slices["gun"].start, first]
    plans = []
    for played in range(len(schedule.turns) + 1):
        markers = schedule.markers(agent, played)
        seen = schedule.seen(agent, played).values()
        spans = [end - first for part in seen for end in (part.start, part.stop)]
        plans.append(np.array([*places, markers[0], markers[-1], *spans], np.uint64))
    return plans


def bytes_per_game(config: GameConfig) -> int:
    """The memory that a game takes, with one observation."""
    schedule = config.schedule
    cells = config.cells
    field = cells // 8 + (0 if config.fields is None else 10 * cells)
    floats = schedule.boxes + config.resource.draws + config.reward_draws
    if config.qubits:  # A measurement makes copies of the state.
        floats += config.born.floats * (3 if config.born.closed_form else 8)
    return 4 * (schedule.size + schedule.history_size) + field + 8 * floats + 32


class Games(InPlay):
    """`count` games in lock-step, the batch counterpart of `Match`: their chance and their order.

    Attributes:
        views: What each agent knows.
        flips: For each spoken place of the history, whether its channel flips it. There are spare
            columns, up to a multiple of 64.
        uniforms: A row for each of the resource's draws, and then the reward model's.
        outcomes: With qubits, the bits (B,) that the last move measured.
        shots, targets: Bob's shots (B,) and the cells under the guns, once the games are over.
    """

    def __init__(self, config: GameConfig, count: int, rng: np.random.Generator | None = None):
        self.count = count = check_int("num_envs", count, 1)
        fits_memory(f"num_envs={count}", count * bytes_per_game(config), "use fewer games")
        super().__init__(config, rng)
        buffers = Buffers((count, config.schedule.size))
        self.views = {agent: View(config, agent, count, buffers) for agent in AGENTS}
        self._alice, self._bob = self.views.values()
        self.guns = self._bob.guns
        self.flips = np.zeros(
            (config.schedule.span("settings").start, count + -count % 64), np.uint8
        )
        self.uniforms = np.zeros((config.resource.draws + config.reward_draws, count))
        self._odds = draws.odds(config)
        self._lookup = draws.lookup_of(config.fields) if type(config.fields) is FieldSet else None
        is_closed_form = config.qubits and config.born.closed_form
        self._resource = CompiledQubits(config.born, count) if is_closed_form else config.resource
        self._state: State = ()
        self.outcomes: Bits | None = None
        self.shots = np.zeros(count, np.uint8)
        self.targets = np.zeros(count, np.uint8)
        self._rewards = Buffers((count,), np.float64)
        self._limits = {  # A limit of 0 says that integers cannot hold the actions.
            seat: 1 << width if width <= MAX_INTEGER_BITS else 0
            for seat, width in config.moves.widths.items()
        }
        self._operands = [self._operands_of(turn) for turn in config.turns]

    @property
    def wins(self) -> Flags:
        """Which games (B,) were won, once they are over."""
        return np.equal(self.shots, self.targets)

    @property
    def fields(self) -> Bits:
        """A copy of the fields (B, N)."""
        return self._alice.fields

    def message(self, agent: str) -> Bits:
        """A (B, m) view of the message as Alice sent it, or as Bob received it."""
        return self.views[agent].part("comm").T

    def alices_effects(self) -> Floats:
        """With qubits, the effect (B, A) of her outcomes so far."""
        if isinstance(self._resource, CompiledQubits):
            return self._resource.effects()
        return np.asarray(self.config.born.effect_of(self._state))

    def deal(self, rng: np.random.Generator | None = None) -> None:
        """Start new games, from a new stream if one is given."""
        config = self.config
        source = rng or self.stream.rng
        if self._lookup:
            picks = source.random(self.count)
        elif config.fields is not None:
            fields = draw_fields(config.fields, source, self.count, config.shape)
        if rng:
            self.stream.use(rng)
        key = draws.key(source)
        draws.deal(key, self._odds, self._alice.packed, self.guns, self.flips, self.uniforms)
        if self._lookup:
            draws.pick(picks, *self._lookup, self._alice.packed)
        elif config.fields is not None:
            self._alice.fields = fields
        if config.shared:
            self._state, results = self._resource.deal(self.uniforms[: self.schedule.coins].T)
            for view in self.views.values():
                view.record(self.schedule.dealt, results)
        self.dealt = True
        self.played = 0

    def observe(self, agent: str) -> Observations:
        """Return new flat observations (B, D)."""
        return self.views[agent].observe(self.played)

    def play(self, actions: Any, for_both: bool = False) -> Floats:
        """Check and play actions, and return the (B,) rewards.

        The actions are in the mover's own space, or in that of one policy `for_both` players.
        Kernels check and play the usual kinds of array in one pass. Whatever they do not take goes
        through the full checks, which also word any refusal.
        """
        turn = self.turn
        seat = None if for_both else turn.agent
        if type(actions) is np.ndarray and not turn.draws:
            limit = self._limits[seat]
            if limit and actions.dtype is _INT64 and actions.shape == (self.count,):
                rewards = self._rewards.take()
                operands = self._operands[self.played]
                if turn.channel is None:
                    if _shoot(actions, limit, rewards, *operands):
                        return self._end_game(rewards)
                elif _speak(actions, limit, rewards, *operands):
                    self.played += 1
                    return rewards
        elif type(actions) is np.ndarray and isinstance(self._resource, CompiledQubits):
            results = self._resource.if_sound(turn, actions, self.uniforms[turn.draws.start])
            if results:
                return self._end_turn(turn, results)
        return self.play_checked(self.config.moves.checked_batch(actions, self.count, turn, seat))

    def play_checked(self, moves: Numbers) -> Floats:
        """Play checked moves (B, turn.width), and return the (B,) rewards."""
        turn = self.turn
        return self._end_turn(turn, self._results(turn, moves))

    def advance(self, moves: Numbers) -> None:
        """Play checked moves, but work out neither rewards nor `targets`."""
        turn = self.turn
        self._record(turn, self._results(turn, moves))
        self.played += 1

    def rewind(self, rng: np.random.Generator) -> None:
        """Go back to Bob's first turn, with new draws for his measurements."""
        self.played = self.schedule.before_bob
        for turn in self.schedule.turns[self.played :]:
            rng.random(out=self._draws(turn))

    def _draws(self, turn: Turn) -> Floats:
        return self.uniforms[turn.draws.start : turn.draws.stop]

    def _operands_of(self, turn: Turn) -> tuple[Any, ...]:
        """What the kernel for a turn of bits works on. They are no views, so they can be copied."""
        if span := turn.channel:
            own = self.views[turn.agent].history
            return span.start, span.stop, own, self.views[other(turn.agent)].history, self.flips
        return self.shots, self._alice.packed, self.guns, self.targets

    def _results(self, turn: Turn, moves: Numbers) -> Results:
        if not turn.draws:
            return (moves,)
        self._state, results = self._resource.measure(self._state, turn, moves, self._draws(turn).T)
        return results

    def _record(self, turn: Turn, results: Results) -> None:
        view = self.views[turn.agent]
        view.record(turn.spans, results)
        if turn.channel:
            rows = turn.channel.rows
            received = self.views[other(turn.agent)].history[rows]
            np.bitwise_xor(view.history[rows], self.flips[rows, : self.count], out=received)
        if turn.kind == "shoot":
            self.shots[:] = results[0][:, 0]
        if self.config.qubits:
            self.outcomes = results[0][:, 0].view(np.uint8)

    def _end_turn(self, turn: Turn, results: Results) -> Floats:
        self._record(turn, results)
        rewards = np.zeros(self.count)
        if turn.kind == "shoot":
            _judge(rewards, *self._operands[-1])
            return self._end_game(rewards)
        self.played += 1
        return rewards

    def _end_game(self, wins: Numbers) -> Floats:
        count_games(self.count)
        rewards = wins
        if (model := self.config.reward_model) is not None:
            guns = positions(self.guns, self.config.shape)
            its_draws = self.uniforms[self.config.resource.draws :].T
            rewards = rewards_of(model, self.targets, guns, self.shots, its_draws)
        self.played += 1  # This is last, so that a model that fails leaves the turn to be played.
        return rewards


@kernel
def _speak(
    actions: Numbers,
    limit: int,
    rewards: Numbers,
    start: int,
    stop: int,
    own: Numbers,
    others: Numbers,
    flips: Numbers,
) -> bool:
    """Write the actions in both histories; False unless all are under `limit`, a power of 2."""
    seen = 0
    for row in range(start, stop):
        sent = own[row]
        for game in range(len(actions)):
            seen |= actions[game]
            sent[game] = actions[game] >> row - start & 1
        received = others[row]
        flipped = flips[row]
        for game in range(len(actions)):
            received[game] = sent[game] ^ flipped[game]
    rewards[:] = 0
    return not seen & -limit


@kernel
def _shoot(
    actions: Numbers,
    limit: int,
    wins: Numbers,
    shots: Numbers,
    fields: Numbers,
    guns: Numbers,
    targets: Numbers,
) -> bool:
    """Judge the actions' lowest bits as shots; False unless all are under `limit`."""
    seen = 0
    for game in range(len(actions)):
        seen |= actions[game]
        shots[game] = actions[game] & 1
    _judge(wins, shots, fields, guns, targets)
    return not seen & -limit


@kernel
def _judge(wins: Numbers, shots: Numbers, fields: Numbers, guns: Numbers, targets: Numbers) -> None:
    """Record the cell under each gun, and 1.0 where the shot equals it."""
    if fields.shape[1] == 2:  # The usual field is one number, so its loop vectorises.
        numbers = fields.reshape(-1).view(np.uint16)
        for game in range(len(guns)):
            targets[game] = np.uint32(numbers[game]) >> (guns[game] & 15) & 1
    else:
        for game in range(len(guns)):
            targets[game] = fields[game, np.uint32(guns[game] >> 3)] >> (guns[game] & 7) & 1
    for game in range(len(guns)):
        wins[game] = targets[game] == shots[game]
