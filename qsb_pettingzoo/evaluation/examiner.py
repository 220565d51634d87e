"""Ask a policy for its moves in a way that leaves it nothing to remember."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from qsb_pettingzoo.batch.games import Games, View
from qsb_pettingzoo.evaluation import thresholds
from qsb_pettingzoo.game.arrays import Bits, Numbers
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Observations, Player, Policy, Stochastic
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn

_ROUNDING = 1e-4  # A network's operators and chances depend a little on the size of its batch.


class Examiner:
    """Plays a policy on the batch engine. No call mixes roles, and Bob's rows are shuffled.

    Attributes:
        stochastic: The agents whose policies state their chances.
        summed: Those of them whose tables fit, and so hold those chances and not samples.
        wavered: Whether a question that `answers` repeated ever got another answer.
    """

    def __init__(self, policy: Policy, config: GameConfig, seed: int | None) -> None:
        self.config = config
        # Deals have their own stream, so that one seed gives every policy the same games.
        self._deals, self.rng = np.random.default_rng(seed).spawn(2)
        self._players = {agent: Player(policy, agent, config, self.rng) for agent in AGENTS}
        self.stochastic = [
            agent for agent in AGENTS if isinstance(self._players[agent].function, Stochastic)
        ]
        self.summed = [agent for agent in self.stochastic if thresholds.affords_sums(config, agent)]
        self._repeats = dict.fromkeys(AGENTS, 0.0)
        self.wavered = False

    def ask(self, observations: Observations, turn: Turn, chances: bool = False) -> Numbers:
        """Return the policy's checked moves (B, turn.width), or the `chances` of each move."""
        player = self._players[turn.agent].chances if chances else self._players[turn.agent]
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

    def next_moves(self, games: Games) -> Numbers:
        """The policy's checked moves on the turn that these games are on."""
        return self.ask(games.observe(games.turn.agent), games.turn)

    def play(self, games: Games, until: int) -> None:
        """Play on until so many turns are over, without working out rewards."""
        while games.played < until:
            games.advance(self.next_moves(games))

    def deals(self, count: int) -> Iterator[tuple[Games, slice]]:
        """Yield fresh games a chunk at a time, each with the rows that count towards `count`."""
        chunks = -(-count // thresholds.games_in_a_chunk(self.config))
        # Even a single game is played among others, or Bob's row could not be moved.
        games = Games(self.config, max(3, -(-count // chunks)), self._deals)
        for done in range(0, count, games.count):
            games.deal()
            yield games, slice(min(games.count, count - done))

    def is_deterministic(self, apart_from: Collection[str] = ()) -> bool:
        """Whether many rows of each kind of turn, in real games, get the same answer again."""
        sending = sum(turn.kind == "send" for turn in self.config.turns)
        for games, _ in self.deals(max(100, thresholds.REPEATS // sending)):
            while not games.over:
                turn = games.turn
                moves = self.next_moves(games)
                # Unequal parts also expose a policy that reads a statistic of its batch.
                order = self.rng.permutation(games.count)
                for rows in np.split(order, [1 + len(order) // 10]):
                    again = self.ask(games.observe(turn.agent).take(rows, axis=0), turn)
                    if turn.agent not in apart_from and not _same(again, moves[rows]):
                        return False
                games.advance(moves)
        return True

    def is_enumerable(self, deterministic: bool) -> bool:
        """Whether both tables can be made without sampling, given what `is_deterministic` said."""
        return deterministic or (bool(self.summed) and self.is_deterministic(self.summed))

    def ask_again(self, fields: int) -> None:
        """From now on, let `answers` repeat some of its questions in a walk over so many fields.

        A policy may be random just in situations that sampled games seldom reach.
        """
        for agent, inputs in ((ALICE, fields), (BOB, self.config.cells)):
            rows = inputs * thresholds.runs_of_news(self.config, agent)
            self._repeats[agent] = thresholds.REPEATS / rows

    def answers(
        self, played: int, inputs: Numbers, history: Bits, chances: bool = False
    ) -> Numbers:
        """The moves (B, width) once `played` turns are over, in situations that need not occur.

        Args:
            inputs: Alice's fields (I, N) or Bob's guns (I,), which are taken round and round.
            history: The mover's histories (places, B). Only what is seen by then is shown.
            chances: Return the chance (B, 2**width) of each move instead.
        """
        config = self.config
        turn = config.turns[played]
        count = history.shape[1]
        view = View(config, turn.agent, min(count, thresholds.situations_in_a_chunk(config)))
        found = []
        for start in range(0, count, view.count):
            if count - start < view.count:
                view = View(config, turn.agent, count - start)
            own = inputs.take(np.arange(start, start + view.count) % len(inputs), axis=0)
            if turn.agent == ALICE:
                view.fields = own
            else:
                view.guns[:] = own
            view.history[:] = history[:, start : start + view.count]
            moves = self.ask(view.observe(played), turn, chances)
            if repeats := math.ceil(view.count * self._repeats[turn.agent]):
                size = min(repeats, thresholds.games_in_a_chunk(config))
                rows = self.rng.integers(view.count, size=size)
                again = self.ask(view.observe(played).take(rows, axis=0), turn, chances)
                self.wavered |= not _same(again, moves[rows])
            found.append(moves)
        return np.concatenate(found)


def _same(first: Numbers, second: Numbers) -> bool:
    return np.array_equal(first, second) or np.allclose(first, second, rtol=0, atol=_ROUNDING)
