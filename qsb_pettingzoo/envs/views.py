"""Who learns in each Gymnasium view, and who is scripted."""

from collections.abc import Callable

import numpy as np

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.game.policy import Player, Policy
from qsb_pettingzoo.game.turns import BOB, other
from qsb_pettingzoo.strategies.catalog import strategy
from qsb_pettingzoo.support.refusals import BadTypeError


class Seats:
    """The learner's seat (None for both) and the partner who fills the other."""

    def __init__(self, seat: str | None, partner: str | Policy | None, config: GameConfig) -> None:
        if seat is None and partner is not None:
            raise BadTypeError("partner does not apply to qsb/Team-v0, where one policy plays both")
        self.learner = seat
        self.other = None if seat is None else other(seat)
        self._config = config
        partner = "majority" if partner is None else partner
        self.policy = strategy(partner, config=config) if isinstance(partner, str) else partner
        self.partner(np.random.default_rng())  # refuses a bad partner now, not at the first step

    def play_partner(self, match: Match, after_each: Callable[[], None] = lambda: None) -> None:
        """Play the partner's turns, until the learner is to move or the game is over."""
        while not match.over and (turn := match.turn).agent == self.other:
            match.play_checked(self.partner(match.rng)(match.observe(turn.agent)[None], turn)[0])
            after_each()

    def partner(self, rng: np.random.Generator) -> Player:
        """The partner, drawing from `rng` if it is the random strategy."""
        return Player(self.policy, self.other or BOB, self._config, rng)
