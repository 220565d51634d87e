"""The size of the game and its two probabilities."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from qsb_pettingzoo.support.checks import BadValueError, check_float, check_int, unknown

MAX_CELLS = 2**20
_TOURNAMENT_KEYS = ("number_of_games_in_tournament", "log_columns")  # QSeaBattle stores them here


@dataclass(frozen=True)
class GameLayout:
    """A field of N cells, at most 2**20, and a channel of m bits.

    Attributes:
        field_size: Rows of the field, and its columns too unless `field_width` is given.
        comms_size: Bits in Alice's message, 1 to N.
        enemy_probability: Probability that a cell is 1, 0 to 1.
        channel_noise: Probability that the channel flips a bit, 0 to 1.
        field_width: Columns of the field.

    Raises:
        TypeError, ValueError: A value has the wrong type or is out of range.
    """

    field_size: int = 4
    comms_size: int = 1
    enemy_probability: float = 0.5
    channel_noise: float = 0.0
    field_width: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        checked = vars(self)  # frozen, so plain numbers replace NumPy scalars through the dict
        checked["field_size"] = check_int("field_size", self.field_size, 1, MAX_CELLS)
        if self.field_width is not None:
            checked["field_width"] = check_int("field_width", self.field_width, 1, MAX_CELLS)
        if self.cells > MAX_CELLS:
            rows, cols = self.shape
            raise BadValueError(
                f"field_size × field_width must be at most {MAX_CELLS} cells, got {rows} × {cols}"
            )
        checked["comms_size"] = check_int("comms_size", self.comms_size, 1, self.cells)
        for name in ("enemy_probability", "channel_noise"):
            checked[name] = check_float(name, checked[name], 0, 1)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of the field."""
        return field_shape(self)

    @property
    def cells(self) -> int:
        """N, the number of cells."""
        rows, cols = self.shape
        return rows * cols

    def to_dict(self) -> dict[str, Any]:
        """Return the five settings as plain Python values."""
        return asdict(self)

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        """Build a layout from `to_dict`'s output or QSeaBattle's, whose tournament keys it skips.

        Raises:
            ValueError: A key is unknown; the message gives the nearest valid name.
        """
        for key in settings:
            if key not in LAYOUT_KEYWORDS + _TOURNAMENT_KEYS:
                raise BadValueError(unknown("layout key", key, LAYOUT_KEYWORDS))
        return cls(**{key: settings[key] for key in LAYOUT_KEYWORDS if key in settings})


LAYOUT_KEYWORDS = tuple(setting.name for setting in fields(GameLayout))


def field_shape(layout: Any) -> tuple[int, int]:
    """Rows and columns of any layout object; QSeaBattle's own has no `field_width`."""
    return int(layout.field_size), int(getattr(layout, "field_width", None) or layout.field_size)
