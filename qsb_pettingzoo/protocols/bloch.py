"""One pair's measurements on the Bloch sphere."""

from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.protocols.tables import digits
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 2048
_MOST_ARROWS = 32
_COLOUR = "#1f4fb0"


def bloch_figure(alice: Floats, bob: Floats) -> "Figure":
    """Draw the directions of the outcome 1, from effects (fields, ·, 4) and (guns, messages, 4)."""
    figure = new_figure(9.4, 4.9)
    hers, his = (_sphere(figure.add_subplot(1, 2, place, projection="3d")) for place in (1, 2))
    points = 2 * alice[alice[..., 0] == 0.5][:, 1:]
    shown = np.random.default_rng(0).permutation(points)[:_MOST_POINTS]
    hers.scatter(*shown.T, s=40 if len(shown) <= 64 else 5, color=_COLOUR, linewidths=0)
    hers.set_title(f"Alice, by field\n{_share(alice)}", fontsize=11)

    bits = bob.shape[1].bit_length() - 1
    arrows = np.argwhere(bob[..., 0] == 0.5)
    opposite = bits == 1 and np.allclose(bob[:, 0, 1:], -bob[:, 1, 1:], atol=0.1)
    if opposite:
        arrows = arrows[arrows[:, 1] == 1]
    for gun, message in arrows[:_MOST_ARROWS]:
        tip = 2 * bob[gun, message, 1:]
        his.quiver(0, 0, 0, *tip, color=_COLOUR, arrow_length_ratio=0.1, linewidth=1.2)
        name = str(gun) if opposite else f"{gun}:{digits(to_bits(message, bits))}"
        his.text(*1.12 * tip, name, ha="center", va="center", fontsize=9, color=_COLOUR)
    by = "gun, on a 1; on a 0 about the opposite" if opposite else "gun:message"
    cut = f" (the first {_MOST_ARROWS})" if len(arrows) > _MOST_ARROWS else ""
    his.set_title(f"Bob, by {by}{cut}\n{_share(bob)}, with Y reversed", fontsize=11)
    return figure


def _share(effects: Floats) -> str:
    measured = effects[..., 0] == 0.5
    return f"{measured.sum():,} of {measured.size:,} moves measure the qubit"


def _sphere(axes: Any) -> Any:
    turn = np.linspace(0, 2 * np.pi, 100)
    around, down = np.meshgrid(turn[::3], turn[:51:3])
    surface = np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)
    axes.plot_surface(*surface, color="0.6", alpha=0.07, linewidth=0, shade=False)
    for axis, name in enumerate("XYZ"):
        axes.plot(*np.roll([0 * turn, np.cos(turn), np.sin(turn)], axis, 0), color="0.75", lw=0.6)
        axes.plot(*np.outer(np.eye(3)[axis], (-1, 1)), color="0.6", lw=0.6)
        axes.text(*1.3 * np.eye(3)[axis], name, ha="center", va="center", color="0.35")
    axes.set(xlim=(-1, 1), ylim=(-1, 1), zlim=(-1, 1))
    axes.set_box_aspect((1, 1, 1), zoom=1.35)
    axes.set_axis_off()
    return axes
