"""Words for a paper's reader, in place of the names of settings."""

from typing import Any

from qsb_baselines.results.summary import Group
from qsb_baselines.runs.job import GAME_KEYS
from qsb_pettingzoo.render.labels import describe_game

_AXES = {
    "field_size": "rows of the field",
    "field_width": "columns of the field",
    "comms_size": "bits in the message",
    "question_size": "bits in the question",
    "enemy_probability": "chance of an enemy in a cell",
    "channel_noise": "chance that a bit is flipped",
    "boxes": "boxes in each round",
    "p_high": "chance that a box succeeds",
    "pairs": "shared qubit pairs",
    "visibility": "visibility of the qubit pairs",
    "fleet": "lengths of the ships",
}
_USUAL = {
    "question_size": 0,
    "enemy_probability": 0.5,
    "channel_noise": 0,
    "boxes": "",
    "pairs": 0,
    "observables": "anticommuting",
    "visibility": 1,
    "fleet": "",
}
_COUNTED = {"comms_size": ("no message", "bit"), "pairs": ("no qubits", "qubit pair")}
_MOST_SPELLED_OUT = 4  # If more settings vary, a name leaves out those with their usual value.


def axis_name(key: str) -> str:
    """What a setting or an option is called on an axis."""
    return _AXES.get(key, key.removeprefix("options.").replace("_", " "))


def game_name(group: Group, without: str | None = None) -> str:
    """What sets a group's game apart in its report, but for one setting; or else the whole game."""
    shown = {key: value for key, value in group.varied.items() if key in GAME_KEYS}
    if not shown:
        return describe_game(group.config)
    shown.pop(without or "", None)
    if without == "field_size" and len({*group.config.layout.shape}) == 1:
        shown.pop("field_width", None)  # A square's width follows from its rows.
    if without in ("pairs", "boxes"):
        # Usual qubit settings go, so that games with and without qubits get one name.
        defaults = {key: _USUAL[key] for key in ("observables", "visibility")}
        shown = {key: value for key, value in shown.items() if value != defaults.get(key)}
    if len(shown) > _MOST_SPELLED_OUT:
        unusual = {key: at for key, at in shown.items() if at not in (None, _USUAL.get(key))}
        shown = unusual or shown
    words = (_words(key, value, group, without) for key, value in shown.items())
    return ", ".join(dict.fromkeys(filter(None, words)))


def _words(key: str, value: Any, group: Group, without: str | None) -> str:
    if key in ("field_size", "field_width") and without not in ("field_size", "field_width"):
        return "{} × {}".format(*group.config.layout.shape)
    if key == "question_size":
        return f"{value}-bit question" if value else "no question"
    if key in _COUNTED:
        none, one = _COUNTED[key]
        return f"{value} {one}{'s' * (value != 1)}" if value else none
    if value in (None, ""):
        return f"no {key}" if key in ("boxes", "fleet", "hazard") else ""
    short = {"channel_noise": "noise", "enemy_probability": "p =", "field_size": "rows"}
    return f"{short.get(key, key.replace('_', ' '))} {value}"
