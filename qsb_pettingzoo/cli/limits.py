"""`qsb limits`."""

import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from qsb_pettingzoo.game.boxes import TSIRELSON_P_HIGH
from qsb_pettingzoo.render.labels import LIMIT_STYLES, describe_game, limit_rows
from qsb_pettingzoo.settings.command import GameCommand
from qsb_pettingzoo.support.checks import BadValueError, check_float
from qsb_pettingzoo.support.figures import new_figure, save_figure
from qsb_pettingzoo.support.terminal import print_json, print_table
from qsb_pettingzoo.theory.limits import Limits, limits
from qsb_pettingzoo.theory.quantum.assisted import assisted_win_rates

_STYLES = LIMIT_STYLES | {
    "hybrid": {"color": "#3aa6c9"},
    "tiebreak": {"color": "#7a4a21"},
    "pyramid": {"color": "#1f4fb0"},
}
_AXES = {
    "noise": ("channel_noise", np.linspace(0, 0.5, 21).tolist()),
    "field-size": ("field_size", [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]),
    "p-high": ("p_high", np.linspace(0.5, 1, 51).tolist()),
}


@dataclass(frozen=True, kw_only=True)
class LimitsCommand(GameCommand):
    """Print the known scores and proven ceilings of a game, or plot them."""

    plot: Literal["noise", "field-size", "p-high"] | None = None
    """Also draw the table against this setting."""
    out: Path | None = None
    """Where the plot goes: a .png, .pdf or .svg file; by default limits.png."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        if self.out and not self.plot:
            raise BadValueError(
                f"nothing is drawn to {self.out} without --plot, such as --plot noise"
            )
        out = self.out or Path("limits.png")
        known, assisted = self._values()
        if self.boxes or self.hazard:
            warnings.warn("the limits take no account of boxes or hazards", stacklevel=1)
        if self.plot:
            self._draw(self.plot, out)
        if self.json:
            print_json(asdict(known) | assisted)
            return 0
        boxes = "boxes of perfect pairs" if self.p_high is None else f"PR boxes at {self.p_high:g}"
        rows = [
            row for name, row in limit_rows(known).items() if self.pairs or name != "quantum_best"
        ]
        rows += [
            (name, rate, f"exact score with its own {boxes}") for name, rate in assisted.items()
        ]
        if known.information_causality is None:  # The later limits need what this one does.
            rows = rows[:4]
        shown = [
            (name, rate, "no formula here" if rate is None else how) for name, rate, how in rows
        ]
        title = describe_game(replace(self, boxes=(), p_high=None).game())
        print_table(title, ["", "win rate", "standing"], shown)
        if self.plot:
            print(f"Saved {out}")
        return 0

    def _values(self) -> tuple[Limits, dict[str, float | None]]:
        """The limits, which ignore the boxes, and the scores of strategies that bring their own."""
        config = replace(self, p_high=None, hazard=None).game()
        p_high = (
            TSIRELSON_P_HIGH if self.p_high is None else check_float("p_high", self.p_high, 0, 1)
        )
        return limits(config=config), assisted_win_rates(config, p_high)

    def _draw(self, against: str, out: Path) -> None:
        config = replace(self, p_high=None).game()
        if config.fields is not None:
            raise BadValueError(
                "there is nothing to plot with --fleet or --fields: each point would need a search "
                "of its own"
            )
        setting, points = _AXES[against]
        if against == "field-size":
            fewest = max(config.comms_size, 2**config.question_size // 2 + 1)
            points = [n for n in points if n * (self.field_width or n) >= fewest]
        values = [replace(self, **{setting: point})._values() for point in points]
        figure = new_figure(8)
        axes = figure.subplots()
        proven = all(known.proven for known, _ in values)
        labels = {name: row[0] for name, row in limit_rows(Limits(proven=proven)).items()}
        for name, style in _STYLES.items():
            rates = np.array(
                [(asdict(known) | assisted)[name] for known, assisted in values], float
            )
            missing = np.isnan(rates)
            if not missing.all() and not (proven and name == "classical_bound"):
                # A line across a gap would show scores that no strategy has.
                marker = "." if missing.any() else ""
                axes.plot(points, rates, marker=marker, label=labels.get(name, name), **style)
        if against == "p-high":
            axes.axvline(TSIRELSON_P_HIGH, color="0.8", zorder=0, label="entangled pairs")
        if against == "field-size":
            axes.set_xscale("log", base=2)
            axes.set_xticks(points, map(str, points))
        axes.set(xlabel=setting, ylabel="win rate")
        figure.legend(loc="outside right upper", frameon=False)
        save_figure(figure, out)
