"""Win rates of the strategies that use PR boxes, or entangled pairs of the same strength.

Under p_high = ½ one player inverts every outcome, so the boxes are worth those of 1 − p_high.
"""

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.classical.blocks import Blocks, Majorities, channel_strength, win_rate


def assisted_win_rates(config: GameConfig, p_high: float) -> dict[str, float | None]:
    """Both strategies' win rates by name. The formulas need independent cells and no question."""
    if config.fields or config.question_size:
        return {"hybrid": None, "pyramid": None}
    return {
        "hybrid": hybrid_win_rate(config.layout, p_high),
        "pyramid": pyramid_win_rate(config.layout, p_high),
    }


def pyramid_rounds(cells: int) -> tuple[int, ...] | None:
    """(N/2, ..., 1), or None unless N is a power of two above 1."""
    if cells < 2 or cells & (cells - 1):
        return None
    return tuple(cells >> level for level in range(1, cells.bit_length()))


def pyramid_win_rate(layout: GameLayout, p_high: float) -> float | None:
    """Each level of boxes acts as one more noisy channel. None where there is no pyramid."""
    rounds = pyramid_rounds(layout.cells)
    if rounds is None or layout.comms_size != 1:
        return None
    return (1 + channel_strength(layout.channel_noise) * abs(2 * p_high - 1) ** len(rounds)) / 2


def hybrid_blocks(layout: GameLayout, p_high: float) -> list[Blocks]:
    """The best two majority blocks, given that one box lets Bob read either through one bit."""
    return Majorities(layout, _through_a_box(layout, p_high)).plan(layout.cells, 2)


def hybrid_win_rate(layout: GameLayout, p_high: float) -> float | None:
    """The win rate of `hybrid_blocks`. None where the strategy does not fit."""
    if layout.cells < 2 or layout.comms_size != 1:
        return None
    return win_rate(hybrid_blocks(layout, p_high), layout, _through_a_box(layout, p_high))


def _through_a_box(layout: GameLayout, p_high: float) -> float:
    return channel_strength(layout.channel_noise) * abs(2 * p_high - 1)
