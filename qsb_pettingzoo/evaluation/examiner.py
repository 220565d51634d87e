"""Ask a policy for its moves in a way that leaves it nothing to remember."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from qsb_pettingzoo.batch.games import Games, View
from qsb_pettingzoo.evaluation import determinism, thresholds
from qsb_pettingzoo.game.arrays import Bits, Numbers, Observations
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.player import Player
from qsb_pettingzoo.game.policy import Policy, Stochastic
from qsb_pettingzoo.game.turns import AGENTS, ALICE, Turn


class Examiner:
    """Plays a policy on the batch engine. No call mixes roles, and in play Bob's rows are shuffled.

    Making one checks the policy, in so many `calls` of each player; see `determinism`.

    Attributes:
        stochastic: The agents whose policies state their probabilities.
        summed: Those of them whose tables fit, and so hold those probabilities and not samples.
        varying: The agents whose moves, or stated probabilities, have been seen to change.
            `answers` may add one, so a result is exact only if this is empty after its tables have
            been made.

    Raises:
        ValueError: The policy does not treat each row by itself.
    """

    def __init__(
        self, policy: Policy, config: GameConfig, seed: int | None, calls: int = thresholds.CALLS
    ) -> None:
        self.config = config
        # Deals have their own stream, so that one seed gives every policy the same games.
        self._deals, self.rng, self._probes = np.random.default_rng(seed).spawn(3)
        self._players = {agent: Player(policy, agent, config, self.rng) for agent in AGENTS}
        self.stochastic = [
            agent for agent in AGENTS if isinstance(self._players[agent].function, Stochastic)
        ]
        self.summed = [agent for agent in self.stochastic if thresholds.affords_sums(config, agent)]
        self.varying = determinism.varying_agents(self._players, self._probing_deals, calls)

    @property
    def is_deterministic(self) -> bool:
        """Whether each player's move has been a function of the observation."""
        return not (self.varying or self.stochastic)

    @property
    def is_enumerable(self) -> bool:
        """Whether both players' tables can be made without sampling."""
        return not self.varying and self.summed == self.stochastic

    def ask(self, observations: Observations, turn: Turn) -> Numbers:
        """Return the policy's checked moves (B, turn.width)."""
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

    def next_moves(self, games: Games) -> Numbers:
        """The policy's checked moves on the turn that these games are on."""
        return self.ask(games.observe(games.turn.agent), games.turn)

    def play(self, games: Games, until: int) -> None:
        """Play on until so many turns are over, without working out rewards."""
        while games.played < until:
            games.advance(self.next_moves(games))

    def deals(
        self, count: int, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[Games, slice]]:
        """Yield fresh games a chunk at a time, each with the rows that count towards `count`."""
        chunks = -(-count // thresholds.games_in_a_chunk(self.config))
        # Even a single game is played among others, or Bob's row could not be moved.
        games = Games(self.config, max(3, -(-count // chunks)), rng or self._deals)
        for done in range(0, count, games.count):
            games.deal()
            yield games, slice(min(games.count, count - done))

    def answers(self, played: int, inputs: Numbers, history: Bits, probs: bool = False) -> Numbers:
        """The moves (B, width) once `played` turns are over, in situations that need not occur.

        Args:
            inputs: Alice's fields (I, N) or Bob's guns (I,), which are taken round and round.
            history: The mover's histories (places, B). Only what is seen by then is shown.
            probs: Return the probability (B, 2**width) of each move instead.
        """
        turn = self.config.turns[played]
        player = self._players[turn.agent]
        ask = partial(player.probs if probs else player, turn=turn)
        observe = partial(self._observe, played, inputs, history)
        count = history.shape[1]
        size = thresholds.situations_in_a_chunk(self.config)
        chunks = (np.arange(start, min(start + size, count)) for start in range(0, count, size))
        found = np.concatenate([ask(observe(chunk)) for chunk in chunks])
        is_drawn = turn.agent in self.stochastic and not probs
        if player.varies is None and turn.agent not in self.varying and not is_drawn:
            # A policy may vary just in situations that games seldom reach.
            some = self._probes.integers(count, size=min(size, thresholds.REPEATS))
            some[:2] = determinism.extremes(found)
            if not determinism.repeats(ask, observe(some), found[some]):
                self.varying.add(turn.agent)
        return found

    def _observe(self, played: int, inputs: Numbers, history: Bits, some: Numbers) -> Observations:
        """The observations of some of the situations of `answers`."""
        view = View(self.config, self.config.turns[played].agent, len(some))
        own = inputs.take(some % len(inputs), axis=0)
        if view.agent == ALICE:
            view.fields = own
        else:
            view.guns[:] = own
        history.take(some, axis=1, out=view.history)
        return view.observe(played)

    def _probing_deals(self, rows: int) -> Iterator[Games]:
        count = thresholds.checked_games(self.config, rows)
        return (games for games, _ in self.deals(count, self._probes))
