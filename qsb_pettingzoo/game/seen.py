"""What the mover sees on one turn, in the parts that a network or a table wants."""

from functools import cached_property

from qsb_pettingzoo.game.arrays import Array
from qsb_pettingzoo.game.turns import ALICE, Schedule, Turn
from qsb_pettingzoo.support.checks import BadValueError

_MOST_TRANSCRIPT_BITS = 30  # JAX's integers have 32.


class Seen:
    """Rows that are all on one turn; see `GameConfig.parse`. Each part is of the rows' library.

    Attributes:
        observations: (B, D), the rows themselves.
    """

    def __init__(self, schedule: Schedule, turn: Turn, observations: Array) -> None:
        self._schedule = schedule
        self._turn = turn
        self.observations = observations

    @property
    def own(self) -> Array:
        """(B, N): Alice's field, or Bob's one-hot gun."""
        part = "field" if self._turn.agent == ALICE else "gun"
        return self.observations[..., self._schedule.slices[part]]

    @cached_property
    def said(self) -> Array:
        """(B, ·): the bits spoken before this turn, in their order, as this player knows them."""
        return self.observations[..., self._schedule.spoken_places[: self._turn.spoken]]

    @cached_property
    def transcript(self) -> Array:
        """(B,): those bits as an integer, the first bit lowest. Past 30 bits, a ValueError."""
        spoken = self._turn.spoken
        if spoken > _MOST_TRANSCRIPT_BITS:
            raise BadValueError(
                f"a transcript has at most {_MOST_TRANSCRIPT_BITS} bits, but {spoken} come before "
                "this turn; use said"
            )
        bits = (self.said > 0) * 1
        zeros = bits[..., :0].sum(-1)
        return sum((bits[..., place] << place for place in range(spoken)), zeros)
