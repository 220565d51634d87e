"""One player's exact best reply to the other, by working back from the last turn."""

import numpy as np

from qsb_pettingzoo.evaluation import tables, thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.arrays import Numbers, Observations, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.player import Player, side_of
from qsb_pettingzoo.game.policy import Policy, PolicyFunction
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import ALICE, Turn, other
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.support.checks import BadValueError

# Sums of whole numbers are exact, so that a tie is broken alike in every batch.
_UNITS = 2**42


class BestReply(Scripted):
    """Plays a best reply for one agent, and leaves the other's turns to a policy."""

    def __init__(self, policy: Policy, agent: str, config: GameConfig) -> None:
        super().__init__(config)
        self._agent = agent
        self._partner = Player(policy, other(agent), config, np.random.default_rng())
        # The agent's present moves do not matter, so they need not be deterministic.
        sides = {agent: _zeros, other(agent): side_of(policy, other(agent))}
        fits = not config.shared and config.cells <= thresholds.MOST_CELLS_FOR_EVERY_GUN
        game = fits and tables.enumerate_game(Examiner(sides, config, 0))
        if not game:
            raise BadValueError(
                "best_reply needs a game with nothing shared that evaluate scores exactly, and a "
                "partner who is deterministic or made with qsb.stochastic"
            )
        cells = config.cells
        payoffs: Numbers
        if agent == ALICE:  # This is his probability of firing, by entry and gun.
            payoffs = game.his.reshape(cells, -1).T
        else:  # This is the probability that a shot wins, by entry, shot and gun.
            payoffs = game.hers.table.reshape(-1, cells, 2).swapaxes(1, 2)
        by_turn = tables.at_other_end(payoffs[tables.entries_by_turn(config)], config)
        self._payoffs = np.rint(by_turn * _UNITS)

    def _side(self, agent: str) -> PolicyFunction:
        return self if agent == self._agent else self._partner.function

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        if turn.agent != self._agent:
            return self._partner(seen.observations, turn)
        weights = 2.0 * self._own(seen) - 1 if turn.agent == ALICE else 1.0 * self._own(seen)
        earlier = self.config.turns[: turn.index]
        later = self.config.turns[turn.index + 1 : self._payoffs.ndim - 1]
        moves = np.empty(len(weights), np.int64)
        for transcript in np.unique(seen.transcript):
            alike = np.flatnonzero(seen.transcript == transcript)
            said = (transcript // each.transcripts % 2**each.bits for each in earlier)
            payoffs = self._payoffs[*said]
            parts = 1 + len(alike) * payoffs[..., 0].size // thresholds.CHUNK_FLOATS
            for rows in np.array_split(alike, parts):
                values = np.tensordot(weights[rows], payoffs, axes=(1, -1))
                for each in reversed(later):
                    values = (
                        values.max(axis=-1) if each.agent == turn.agent else values.sum(axis=-1)
                    )
                moves[rows] = values.argmax(axis=1)
        return to_bits(moves, turn.width)


def _zeros(observations: Observations) -> Numbers:
    return np.zeros(len(observations), np.int64)
