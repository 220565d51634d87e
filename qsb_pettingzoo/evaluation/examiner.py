"""Ask a policy for its moves in a way that leaves it nothing to remember."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.batch.view import View
from qsb_pettingzoo.evaluation import budgets
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Observations, Player, Policy
from qsb_pettingzoo.game.sharing.base import Answers
from qsb_pettingzoo.game.turns import AGENTS, ALICE, Turn


class Examiner:
    """Plays a policy on the batch engine. No call mixes roles, and Bob's rows are shuffled.

    Attributes:
        asks_again: By agent, how often on average `answers` puts a situation to the policy again.
        wavered: Whether one of those ever got another answer.
    """

    def __init__(self, policy: Policy, config: GameConfig, seed: int | None) -> None:
        self.config = config
        # Deals have their own stream, so that one seed gives every policy the same games.
        self._deals, self.rng = np.random.default_rng(seed).spawn(2)
        self._players = {agent: Player(policy, agent, config, self.rng) for agent in AGENTS}
        self.asks_again, self.wavered = dict.fromkeys(AGENTS, 0.0), False

    def ask(self, observations: Observations, turn: Turn) -> NDArray[Any]:
        """Return the checked moves (B, turn.width) that the policy plays."""
        player = self._players[turn.agent]
        if turn.agent == ALICE:
            return player(observations, turn)
        # One long cycle: no row stays where the same game stood for Alice.
        cycle = self.rng.permutation(len(observations))
        order = np.empty_like(cycle)
        order[cycle] = np.roll(cycle, 1)
        shuffled = player(observations.take(order, axis=0), turn)
        moves = np.empty_like(shuffled)
        moves[order] = shuffled
        return moves

    def next_moves(self, games: Games) -> NDArray[Any]:
        """The policy's checked moves on the turn that these games are on."""
        return self.ask(games.observe(games.turn.agent), games.turn)

    def play(self, games: Games, until: int) -> None:
        """Play on until so many turns are over, without working out rewards."""
        while games.played < until:
            games.advance(self.next_moves(games))

    def deals(self, count: int) -> Iterator[tuple[Games, slice]]:
        """Yield fresh games a chunk at a time, each with the rows that count towards `count`."""
        chunks = -(-count // budgets.games_in_a_chunk(self.config))
        # Even a single game is played among others, or Bob's row could not be moved.
        games = Games(self.config, max(3, -(-count // chunks)), self._deals)
        for done in range(0, count, games.count):
            games.deal()
            yield games, slice(min(games.count, count - done))

    def is_deterministic(self) -> bool:
        """Whether many rows of each kind of turn, in real games, get the same answer again."""
        sending = sum(turn.kind == "send" for turn in self.config.schedule.turns)
        for games, _ in self.deals(max(100, budgets.REPEATS // sending)):
            while not games.over:
                turn, moves = games.turn, self.next_moves(games)
                # Unequal parts also expose a policy that reads a statistic of its batch.
                order = self.rng.permutation(games.count)
                for rows in np.split(order, [1 + len(order) // 10]):
                    again = self.ask(games.observe(turn.agent).take(rows, axis=0), turn)
                    if not self.config.moves.same(again, moves[rows]):
                        return False
                games.advance(moves)
        return True

    def answers(self, turns: Sequence[Turn], **parts: NDArray[Any]) -> Answers:
        """Put some turns of one player to the policy, in situations that need never occur.

        Args:
            turns: In order. The settings chosen on one are shown on the next.
            **parts: By the name of a part of the observation, its bits (B, length); for the gun,
                cell numbers (B,). Each turn shows only what the player has seen by then.

        Returns:
            The moves (B, width) on the last turn, and the settings (B, K) of any boxes.
        """
        schedule, agent, found = self.config.schedule, turns[0].agent, []
        count, chunk = len(next(iter(parts.values()))), budgets.situations_in_a_chunk(self.config)
        buffers = Buffers((chunk, schedule.size))
        for start in range(0, count, chunk):
            size = min(chunk, count - start)
            view = View(self.config, agent, size, buffers if size == chunk else None)
            view.set_up({name: values[start : start + size] for name, values in parts.items()})
            for turn in turns:
                moves = self._ask_twice(view, turn)
                if turn.kind == "measure":
                    view.choose(moves.T, turn)
            found.append((moves, view.settings.T))
        last_moves, settings = zip(*found, strict=True)
        return np.concatenate(last_moves), np.concatenate(settings)

    def _ask_twice(self, view: View, turn: Turn) -> NDArray[Any]:
        played = view.schedule.turns.index(turn)
        moves = self.ask(view.observe(played), turn)
        if repeats := math.ceil(view.count * self.asks_again[turn.agent]):
            rows = self.rng.integers(
                view.count, size=min(repeats, budgets.games_in_a_chunk(self.config))
            )
            again = self.ask(view.observe(played).take(rows, axis=0), turn)
            self.wavered |= not self.config.moves.same(again, moves[rows])
        return moves
