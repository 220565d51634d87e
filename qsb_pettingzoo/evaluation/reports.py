"""What `evaluate`, `communication` and `cross_play` return."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.render.charts import draw_heat_map, draw_pairings
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.support.checks import BadValueError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Evaluation:
    """A policy's score.

    Attributes:
        win_rate: The share of games in which the shot equals the cell under the gun.
        low: The lower end of its 95% interval, or `win_rate` itself when that is exact.
        high: The upper end, likewise.
        mean_reward: Equal to `win_rate` unless there is a reward model.
        exact: Whether `win_rate` comes from enumeration.
        reward_exact: Whether `mean_reward` does too; that needs the model's `expected_reward`.
        games: The number of fields sampled, or None when exact.
        by_cell: The (rows, cols) win rate by gun; None if each field met only one gun.
        worst_case: The lowest probability of winning over all guns and all fields that can occur,
            with the channel and the boxes left to chance; None unless exact.
        config: The game that was scored.
    """

    win_rate: float
    low: float
    high: float
    mean_reward: float
    exact: bool
    reward_exact: bool
    games: int | None
    by_cell: Floats | None = field(compare=False, repr=False)
    worst_case: float | None
    config: GameConfig

    def __str__(self) -> str:
        words = f"win rate {self.win_rate:.6f} ({describe_precision(self)})"
        if self.config.reward_model is not None:
            how = "exact" if self.reward_exact else "sampled"
            words += f", mean reward {self.mean_reward:.6f} ({how})"
        return f"{words} on {describe_game(self.config)}"


@dataclass(frozen=True)
class SpokenTurn:
    """What one spoken turn carries and what it changes, in bits.

    Attributes:
        agent: The speaker.
        entropy: Of the move as sent.
        signalling: Between that move and the speaker's field or gun, given what the speaker has
            said and heard so far.
        listening: Between the move as it arrives and the listener's next move, given all else that
            the listener knows.
    """

    agent: str
    entropy: float
    signalling: float
    listening: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Communication:
    """What a policy's messages carry and what they change. Information is in bits.

    If Bob speaks, there is no single message, and of the measures only `by_turn` and
    `information_sum` are not None.

    Attributes:
        by_turn: An entry for each spoken turn, in order.
        entropy: Of the message as sent, 0 to m.
        cell_information: (rows, cols), between each cell and the message as received, 0 to 1.
        signalling: Between the message as sent and Alice's whole observation, 0 to `entropy`.
        listening: Between the shot and a message put in place of the real one, with Bob's gun and
            outcomes held fixed and all his turns replayed, 0 to 1.
        scrambled_win_rate: The win rate when Bob gets the message of another game.
        information_sum: The sum over cells of the information between a cell and the shot at it.
            With independent cells and a silent Bob, it is at most m for classical and entangled
            players.
        exact: Whether all of these come from enumeration, and none from samples.
        config: The game that was measured.
        topographic_similarity: Spearman's correlation, −1 to 1, between the number of cells in
            which two fields differ and the number of symbols in which their messages do.
        positional_disentanglement: How far each symbol is about one cell alone, 0 to 1. Both are
            None if the symbols are not known, if the players share anything, or if the message
            never changes.
    """

    by_turn: tuple[SpokenTurn, ...]
    entropy: float | None = None
    cell_information: Floats | None = None
    signalling: float | None = None
    listening: float | None = None
    scrambled_win_rate: float | None = None
    information_sum: float
    exact: bool
    config: GameConfig
    topographic_similarity: float | None = None
    positional_disentanglement: float | None = None

    def heat_map(self, axes: "Axes | None" = None) -> "Axes":
        """Draw `cell_information` on matplotlib axes, new ones by default; needs the plot extra."""
        if self.cell_information is None:
            raise BadValueError("a heat map needs a single message; use protocol to draw a talk")
        return draw_heat_map(self.cell_information, axes)


@dataclass(frozen=True, eq=False)
class CrossPlay:
    """How P policies play with each other.

    Attributes:
        win_rates: (P, P), for the row's Alice with the column's Bob.
        aligned: The same after the best one-to-one relabelling of each turn's moves, chosen for
            each pair and for what was said before. None if Bob speaks and there is noise, above 10
            bits in all, or with too many boxes or cells to list.
        exact: Whether these come from enumeration, and not from samples.
        names: The policies' names, or their places in the list.
        config: The game that was scored.
    """

    win_rates: Floats
    aligned: Floats | None
    exact: bool
    names: tuple[str, ...]
    config: GameConfig

    def plot(self) -> "Figure":
        """Draw both tables as heat maps on a new figure; needs the plot extra."""
        how = "" if self.exact else " (sampled)"
        panels = {f"As trained{how}": self.win_rates}
        if self.aligned is not None:
            panels[f"With messages relabelled{how}"] = self.aligned
        return draw_pairings(panels, self.names)


def describe_precision(score: Evaluation) -> str:
    """How far a win rate can be trusted."""
    return "exact" if score.exact else f"95% interval {score.low:.6f} to {score.high:.6f}"
