"""Chosen positions, given as `reset(options=...)`."""

from collections.abc import Mapping
from typing import Any

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import chosen_field, chosen_gun
from qsb_pettingzoo.scenarios.board import Hazard, places, read_board
from qsb_pettingzoo.support.checks import nearest
from qsb_pettingzoo.support.refusals import BadTypeError, BadValueError

_OPTIONS = ("field", "gun", "board")


def chosen_position(options: Any, config: GameConfig) -> tuple[Bits | None, tuple[int, int] | None]:
    """Return the checked field and gun that the options choose, each None if left to chance.

    Other keys are ignored, as PettingZoo requires, but a near miss is refused.
    """
    if options is None:
        return None, None
    if not isinstance(options, Mapping):
        raise BadTypeError(f"options must be a dict with keys among {_OPTIONS}, got {options!r}")
    for key in options:
        if key not in _OPTIONS and (guess := nearest(key, _OPTIONS, cutoff=0.65)):
            raise BadValueError(f"reset has no option {key!r}; did you mean {guess!r}?")
    shape = config.layout.shape
    field, gun, board = (options.get(name) for name in _OPTIONS)
    if board is not None:
        if field is not None or gun is not None:
            raise BadValueError("options must give either 'board' or 'field' and 'gun', not both")
        position = read_board(board, shape)
        zones = getattr(config.reward_model, "zones", ())
        if unpriced := [place for place in places(board, Hazard) if place not in zones]:
            raise BadValueError(
                f"the board has hazards at {unpriced} that the game's reward_model lacks; make "
                "the game with one such as ConstantHazard(zones=board)"
            )
        return position
    return (
        None if field is None else chosen_field(field, shape),
        None if gun is None else chosen_gun(gun, shape),
    )
