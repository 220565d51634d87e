"""One game as pure functions. The counterpart of `Match`, in which the turn is a traced number."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qsb_pettingzoo.game.channel import transmit
from qsb_pettingzoo.game.config import FixedGame, GameConfig
from qsb_pettingzoo.game.resources import Results
from qsb_pettingzoo.game.rewards import positions
from qsb_pettingzoo.game.turns import AGENTS, BOB, Span, Turn
from qsb_pettingzoo.jax_envs import dealer
from qsb_pettingzoo.scenarios.hazards import (
    ConstantHazard,
    DistanceDecayedHazard,
    HazardModel,
    ZeroMeanHazardShock,
)
from qsb_pettingzoo.support.checks import BadValueError, check_int

_HAZARDS = ConstantHazard, ZeroMeanHazardShock, DistanceDecayedHazard


class Position(NamedTuple):
    """All of a game, with what the players may not see. It is no public interface."""

    field: Array  # packed, as `Dealer` deals it
    gun: Array
    shared: Any  # the state of the resource
    histories: tuple[Array, ...]  # what the turns have shown each player
    played: Array


class State(NamedTuple):
    """A game in progress, as a pytree.

    Attributes:
        observation: The mover's (D,) float32 observation. Once the game is over, it is Bob's.
        current_player: Who moves: 0 for Alice and 1 for Bob, as int32.
        reward: Both players' float32 reward. It is 0 except on the step that ends the game.
        terminated: Whether Bob has shot.
        position: The rest of the game. It is no public interface, and a player must not read it.
    """

    observation: Array
    current_player: Array
    reward: Array
    terminated: Array
    position: Position


class JaxGame(FixedGame):
    """Pure functions of one game; see `jax_env`. Keys may be typed or raw.

    Attributes:
        config: The game.
        turns: How many steps every game takes.
    """

    def __init__(self, config: GameConfig) -> None:
        if config.spaces != "uniform":
            raise BadValueError(
                "JAX needs one shape for both players, so spaces must be 'uniform', got 'role'"
            )
        self._config = config
        self._schedule = config.schedule
        turns = self._schedule.turns
        self.turns = len(turns)
        self._dealer = dealer.Dealer(config)
        self._reward = reward_law(config)
        self._draws = max(map(self._draws_on, turns))
        # By the number of turns played, with an entry for a game that is over.
        self._movers = np.array([*(turn.agent == BOB for turn in turns), True], "i4")
        self._numbers = np.array([*(turn.number for turn in turns), -1], "i4")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JaxGame) and self.config == other.config

    def __hash__(self) -> int:
        return hash(self.config)

    def __reduce__(self) -> tuple[Any, ...]:
        return JaxGame, (self.config,)

    @partial(jax.jit, static_argnums=0)
    def init(self, key: Array) -> State:
        """Deal a game."""
        position = self.deal(key)
        return self._state(position, _varying_with(position, jnp.zeros((), jnp.float32)))

    @partial(jax.jit, static_argnums=0)
    def step(self, state: State, action: ArrayLike, key: Array) -> State:
        """Play the move of whoever's turn it is. After the end, it changes and pays nothing.

        Args:
            state: Of one game; use `jax.vmap` for a batch.
            action: An integer, or (W,) bits as integers or bools; with qubits (A,) floats. Values
                cannot be checked while tracing: only an integer's lowest bits count, any bit but 0
                counts as 1, and floats that are not all finite make the move 0.
            key: A new one for each step.

        Raises:
            TypeError, ValueError: The action or the state has the wrong shape or type.
        """
        move = self.config.moves.traced(jnp.asarray(action))
        return self._state(*self.play(_of_one_game(state.position), move, key))

    def observe(self, state: State, player: ArrayLike) -> Array:
        """The (D,) float32 observation of a player: 0 for Alice, or 1 for Bob. It may be traced.

        Raises:
            TypeError, ValueError: `player` is not 0 or 1. If traced, any but 0 counts as Bob.
        """
        if not isinstance(player, jax.core.Tracer):
            player = check_int("player", player, 0, 1)
        return jnp.asarray(self.view(_of_one_game(state.position), jnp.asarray(player)))

    # The rest is for `jaxmarl_env`, and is no public interface.

    def deal(self, key: Array) -> Position:
        """The position before the first turn."""
        field, gun, draws = self._dealer.deal(key)
        shared, results = self.config.resource.deal(draws.astype(float))
        blank = jnp.zeros(self._schedule.history_size, bool)
        history = _recorded(blank, self._schedule.dealt, results)
        shared, histories = _varying_with(gun, (shared, (history, history)))
        return Position(field, gun, shared, histories, jnp.zeros((), jnp.int32))

    def play(self, position: Position, move: Array, key: Array) -> tuple[Position, Array]:
        """The position after a move (W,), and the reward."""
        draws = dealer.uniforms(key, self._draws)

        def branch(turn: Turn | None) -> Any:
            later = self._play_turn(turn, position, move, draws)
            return _varying_with((position, move, draws), later)

        branches = [partial(branch, turn) for turn in (*self._schedule.turns, None)]
        # On accelerators, JAX's default would round the Born rule to three digits.
        with jax.default_matmul_precision("highest"):
            shared, histories, reward = jax.lax.switch(position.played, branches)
        played = jnp.minimum(position.played + 1, self.turns)
        return position._replace(shared=shared, histories=histories, played=played), reward

    def mover(self, position: Position) -> Array:
        """Whose turn it is; Bob's once the game is over."""
        return jnp.asarray(self._movers)[position.played]

    @partial(jax.jit, static_argnums=0)
    def view(self, position: Position, player: Array) -> Array:
        """A player's flat observation."""
        cells = self.config.cells
        is_bob = player.astype(bool)
        turns = self._schedule.slices["turn"]
        moves_now = is_bob == self.mover(position).astype(bool)
        number = jnp.asarray(self._numbers)[position.played]
        parts = [
            (dealer.cells_of(position.field, cells) != 0) & ~is_bob,
            (jnp.arange(cells, dtype=jnp.int32) == position.gun) & is_bob,
            jnp.where(is_bob, position.histories[1], position.histories[0]),
            jnp.stack([~is_bob, is_bob]),
            (jnp.arange(turns.stop - turns.start, dtype=jnp.int32) == number) & moves_now,
        ]
        return jnp.concatenate(parts).astype(jnp.float32)

    def _state(self, position: Position, reward: Array) -> State:
        mover = self.mover(position)
        is_over = position.played == self.turns
        return State(self.view(position, mover), mover, reward, is_over, position)

    def _play_turn(
        self, turn: Turn | None, position: Position, move: Array, draws: Array
    ) -> tuple[Any, tuple[Array, ...], Array]:
        """The resource's next state, both histories and the reward. None is a game that is over."""
        shared = position.shared
        reward = jnp.zeros((), jnp.float32)
        if turn is None:
            return shared, position.histories, reward
        # The measurement's draws come first, and then the channel's or the reward's.
        own, rest = jnp.split(draws[: self._draws_on(turn)], [len(turn.draws)])
        results: Results = (move[: turn.width],)
        if turn.draws:
            shared, results = self.config.resource.measure(
                shared, turn, move[: turn.width], own.astype(float)
            )
        player = AGENTS.index(turn.agent)
        histories = list(position.histories)
        histories[player] = _recorded(histories[player], turn.spans, results)
        if turn.channel:
            bits = histories[player][turn.channel.rows]
            if turn.noise:
                bits = transmit(bits.astype(jnp.int8), turn.noise, rest)
            histories[1 - player] = _recorded(histories[1 - player], (turn.channel,), (bits,))
        if turn.kind == "shoot":
            cell = dealer.cell_at(position.field, position.gun)
            reward = self._reward(cell, position.gun, results[0][0], rest).astype(jnp.float32)
        return shared, tuple(histories), reward

    def _draws_on(self, turn: Turn) -> int:
        if turn.kind == "shoot":
            return len(turn.draws) + self.config.reward_draws
        flips = turn.channel.stop - turn.channel.start if turn.channel and turn.noise else 0
        return len(turn.draws) + flips


def _recorded(history: Array, spans: tuple[Span, ...], results: Results) -> Array:
    for span, bits in zip(spans, results, strict=False):
        history = jnp.concatenate([history[: span.start], bits.astype(bool), history[span.stop :]])
    return history


def _varying_with(sources: Any, values: Any) -> Any:
    """The values, typed so that they vary over the same devices as the sources.

    Under `shard_map` that is part of a type, which must agree between the branches of a switch
    and between the steps of a scan. The selection is a no-op that the compiler removes.
    """
    nothing = [leaf.ravel()[:0].real.astype(bool) for leaf in jax.tree.leaves(sources)]
    never = jnp.concatenate(nothing).any()
    return jax.tree.map(lambda leaf: jax.lax.select(never, leaf, leaf), values)


def _of_one_game(position: Position) -> Position:
    if shape := jnp.shape(position.played):
        raise BadValueError(f"the state must be of one game, got a batch {shape}; use jax.vmap")
    return position


def reward_law(config: GameConfig) -> Callable[[Array, Array, Array, Array], Array]:
    """The reward as a function of the cell under the gun, the gun, the shot and the draws.

    Raises:
        ValueError: The reward model is a user's, which includes a subclass of a hazard.
    """
    model = config.reward_model
    if model is None:
        return lambda cell, gun, shot, draws: cell.astype(bool) == shot
    if not (isinstance(model, HazardModel) and type(model) in _HAZARDS):
        names = ", ".join(hazard.__name__ for hazard in _HAZARDS)
        raise BadValueError(
            f"JAX can trace only the reward models {names}; got reward_model={model!r}"
        )
    from qsb_pettingzoo.scenarios.kernels import hazard_law  # Numba is slow to import

    exposure = model.exposure(positions(np.arange(config.cells), config.shape))
    terms = model.penalty, isinstance(model, ZeroMeanHazardShock)

    def reward(cell: Array, gun: Array, shot: Array, draws: Array) -> Array:
        with jax.numpy_dtype_promotion("standard"):  # The law is Numba's too, and mixes types.
            return jnp.asarray(hazard_law(cell, shot, jnp.asarray(exposure)[gun], draws[0], *terms))

    return reward
