"""Ask a policy for its moves in a way that leaves it nothing to remember."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.games import Games, bytes_per_game
from qsb_pettingzoo.batch.view import View
from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Observations, Player, Policy
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn

REPEATS = 10_000
_ROUNDING = 1e-4  # of an action's largest entry
# An eighth of the 256 MB limit: the rest is for a shuffled copy and for the policy's own.
_CHUNK_BYTES = 2**25
_CHUNK_GAMES = 2**13
_CACHED_BYTES = 2**22  # a long list of situations goes faster in parts that stay in the cache

Moves = tuple[NDArray[Any], NDArray[np.uint32]]  # the last actions (B, width), and settings (B, K)


class Examiner:
    """Plays a policy on the batch engine. No call mixes roles, and Bob's rows are shuffled."""

    def __init__(self, policy: Policy, config: GameConfig, seed: int | None) -> None:
        self.config = config
        self.chunk = max(3, min(_CHUNK_GAMES, _CHUNK_BYTES // bytes_per_game(config)))
        # Deals have their own stream, so that one seed gives every policy the same games.
        self._deals, self.rng = np.random.default_rng(seed).spawn(2)
        self._players = {agent: Player(policy, agent, config, self.rng) for agent in AGENTS}

    def ask(self, observations: Observations, turn: Turn) -> NDArray[Any]:
        """Return the checked actions (B, turn.width) that the policy plays."""
        player = self._players[turn.agent]
        if turn.agent == ALICE:
            return player(observations, turn)
        # One long cycle: no row stays where the same game stood for Alice.
        cycle = self.rng.permutation(len(observations))
        order = np.empty_like(cycle)
        order[cycle] = np.roll(cycle, 1)
        shuffled = player(observations.take(order, axis=0), turn)
        actions = np.empty_like(shuffled)
        actions[order] = shuffled
        return actions

    def play(self, games: Games, until: str) -> NDArray[np.float64]:
        """Play on through the last turn of kind "send" or "shoot", and return its rewards."""
        while True:
            turn = games.turn
            rewards = games.play_checked(self.ask(games.observe(turn.agent), turn))
            if turn.kind == until and games.schedule.has_sent(games.played):
                return rewards

    def moves(self, view: View, measured: Callable[[range], None] | None = None) -> Bits:
        """Put a player's turns to the policy in the situation `view`, and return the last's bits.

        The outcomes are those in `view`, or else `measured(boxes)` writes them after each round.
        """
        for played, turn in enumerate(view.schedule.turns):
            if turn.agent == view.agent:
                bits = self.ask(view.observe(played), turn)
                if turn.kind == "measure":
                    view.choose(bits.T, turn.boxes)
                    if measured:
                        measured(turn.boxes)
        return bits

    def deals(self, count: int) -> Iterator[tuple[Games, slice]]:
        """Yield fresh games a chunk at a time, each with the rows that count towards `count`."""
        chunks = -(-count // self.chunk)
        # Even a single game is played among others, or Bob's row could not be moved.
        games = Games(self.config, max(3, -(-count // chunks)), self._deals)
        for done in range(0, count, games.count):
            games.deal()
            yield games, slice(min(games.count, count - done))

    def is_deterministic(self) -> bool:
        """Whether `REPEATS` rows of each turn of real games get the same answer in a new batch."""
        bit_turns = self.config.comms_size if self.config.qubits else 1  # these count as one turn
        for games, _ in self.deals(max(100, REPEATS // bit_turns)):
            while not games.over:
                turn = games.turn
                bits = self.ask(games.observe(turn.agent), turn)
                # Unequal parts also expose a policy that reads a statistic of its batch.
                order = self.rng.permutation(games.count)
                for rows in np.split(order, [1 + len(order) // 10]):
                    again = self.ask(games.observe(turn.agent).take(rows, axis=0), turn)
                    if not self._same(again, bits[rows]):
                        return False
                games.play_checked(bits)
        return True

    def alice_moves(self, fields: Bits, outcomes: Bits) -> Moves:
        """Alice's messages and settings for fields (B, N), were her outcomes (B, K)."""
        moves = []
        for view, rows in self._views(ALICE, outcomes):
            view.fields = fields[rows]
            moves.append((self.moves(view), view.settings.T))
        return _joined(moves)

    def bob_moves(self, guns: NDArray[Any], messages: Bits, outcomes: Bits) -> Moves:
        """Bob's shots and settings for guns (B,) and messages (B, m), were his outcomes (B, K)."""
        moves = []
        for view, rows in self._views(BOB, outcomes):
            view.guns[:], view.message[:] = guns[rows], messages[rows].T
            moves.append((self.moves(view), view.settings.T))
        return _joined(moves)

    def alice_measurements(self, fields: Bits, earlier: Bits) -> NDArray[Any]:
        """With qubits, Alice's actions (B, A) for fields (B, N) after sending the bits (B, t)."""
        actions, played = [], earlier.shape[1]
        for view, rows in self._views(ALICE, earlier[:, :0]):
            view.fields, view.message[:played] = fields[rows], earlier[rows].T
            actions.append(self.ask(view.observe(played), view.schedule.turns[played]))
        return np.concatenate(actions)

    def _same(self, first: NDArray[Any], second: NDArray[Any]) -> bool:
        if self.config.qubits:  # a network's rounding depends on the size of its batch
            return bool(np.allclose(first, second, rtol=0, atol=_ROUNDING))
        return np.array_equal(first, second)

    def _views(self, agent: str, outcomes: Bits) -> Iterator[tuple[View, slice]]:
        """Yield a player's views with these outcomes, a chunk at a time."""
        chunk = min(self.chunk, max(3, _CACHED_BYTES // bytes_per_game(self.config)))
        buffers = Buffers((chunk, self.config.schedule.size))
        for start in range(0, len(outcomes), chunk):
            rows, count = slice(start, start + chunk), min(chunk, len(outcomes) - start)
            view = View(self.config, agent, count, buffers if count == chunk else None)
            view.outcomes[:] = outcomes[rows].T
            yield view, rows


def _joined(moves: list[Moves]) -> Moves:
    bits, settings = zip(*moves, strict=True)
    return np.concatenate(bits), np.concatenate(settings)
