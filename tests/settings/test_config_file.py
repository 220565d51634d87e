import enum
import re
from pathlib import Path
from typing import Any

import pytest

from qsb_pettingzoo import GameConfig, SharedBoxes
from qsb_pettingzoo.cli.tournament import TournamentCommand
from qsb_pettingzoo.scenarios import DistanceDecayedHazard, Fleet
from qsb_pettingzoo.settings.config_file import read_toml
from qsb_pettingzoo.settings.flags import GameFlags, game_flags
from qsb_pettingzoo.settings.values import typed, typed_values

CLEAN = """\
# Café
field_size = 5
channel_noise = 0.25
boxes = [2, 1]
fleet = [3]
json = true
spaces = "role"

[hazard]
kind = "distance_decayed"
zones = [[0, 1], [4, 4]]
decay = 2
"""
AS_SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "hyphens": CLEAN.replace("_", "-").encode(),
    "capitals": CLEAN.upper().replace("TRUE", '"True"').encode(),
    "quoted numbers": re.sub(r"= ([\d.]+)", r'= "\1"', CLEAN).encode(),
    "as flags": CLEAN.replace("[2, 1]", '"2,1"')
    .replace("[3]", "3")
    .replace("= 5", "= 5.0")
    .encode(),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_people_save_them(form, tmp_path):
    (path := tmp_path / "run.toml").write_bytes(AS_SAVED[form])
    settings = TournamentCommand(**typed_values(read_toml(path), TournamentCommand))
    assert settings.json is True
    assert settings.game() == GameConfig(
        field_size=5,
        spaces="role",
        channel_noise=0.25,
        shared=SharedBoxes.entangled((2, 1)),
        fields=Fleet((3,)),
        reward_model=DistanceDecayedHazard([(0, 1), (4, 4)], decay=2),
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("feild_size = 3", "run.toml.*'feild_size'.*'field_size'"),
        ("field_size = 3\nField-Size = 4", "field_size.*twice"),
        ("", "nothing"),
        ("fleet = [2]\nenemy_probability = 0.9", "independent"),
        ("field_size = 3.5", "field_size"),
        ("field_size = true", "field_size"),
        ("field_size = nan", "field_size"),
        ('games = "5.000"', "games"),
        ("games = 5.000", "games.*5.000"),
        ("boxes = [1.000]", "boxes"),
        ('channel_noise = "0,1"', "channel_noise"),
        ("\nchannel_noise = 0,1", "line 2.*'channel_noise = 0,1'"),
        ("boxes = [[1]]", "boxes"),
        ("hazard = 1", "hazard"),
        ('[hazard]\nkind = "constant"', "hazard.zones"),
        ('[hazard]\nkind = "fire"', "hazard.kind"),
        ('[hazard]\nkind = "constant"\nzones = [[0, 0]]\ndecay = 1', "decay"),
        ('[hazard]\nkind = "constant"\nzones = [0, 0]', "zones"),
    ],
)
def test_bad_files_name_the_cause(command, text, words):
    Path("run.toml").write_text(text)
    assert re.search(words, command("qsb tournament --config run.toml", status=2))


def test_flags_override_the_file(command):
    Path("game.toml").write_text("field_size = 2\nchannel_noise = 0.5")
    assert command("qsb limits --config game.toml --channel-noise 0 --json")["majority"] == 11 / 16


def test_numbers_that_can_be_read_one_way_only(command):
    Path("game.toml").write_text("channel_noise = 1.000\ngames = 1000.000\nseed = 0.000")
    report = command("qsb tournament --config game.toml --strategies majority --json")
    assert (report["games"], report["seed"]) == (1000, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "größe ½ ± 0.1", "a\xa0b", "µ # 4×4 – “so”"])
def test_text_stays_as_it_was_typed(tmp_path, encoding, text):
    path = tmp_path / "run.toml"
    path.write_bytes(f"# Bob's\na\xa0=\xa0\"{text}\"\nb = '''\n{text}'''".encode(encoding))
    assert read_toml(path) == {"a": text, "b": text}


def test_a_file_that_is_no_text_is_refused(command):
    Path("run.toml").write_bytes(b"\x81\x8d\xff")
    assert "UTF-8" in command("qsb limits --config run.toml", status=2)


def test_a_file_cannot_name_a_plot_that_is_not_drawn(command):
    Path("run.toml").write_text('out = "a.png"')
    assert "--plot" in command("qsb limits --config run.toml", status=2)


class Activation(enum.Enum):
    TANH = 1
    LEAKY_RELU = 2


@pytest.mark.parametrize(
    ("given", "kind", "expected"),
    [
        ("32,32", tuple, (32, 32)),
        ("32, 0.5, relu, true", tuple | None, (32, 0.5, "relu", True)),
        ("32,32", tuple[Any, ...], (32, 32)),
        ("32,32", tuple[str, ...], ("32", "32")),
        (32, tuple, (32,)),
        ([32, "32"], tuple, (32, "32")),
        ("32,32", list, [32, 32]),
        ("TANH", Activation, Activation.TANH),
        ("leaky-relu", Activation | None, Activation.LEAKY_RELU),
        (Activation.TANH, Activation, Activation.TANH),
        ("tanh, tanh", list[Activation], [Activation.TANH] * 2),
    ],
)
def test_a_typed_value_gets_its_type(given, kind, expected):
    assert repr(typed("x", given, kind)) == repr(expected)


def test_an_unknown_member_is_refused_with_the_names():
    with pytest.raises(ValueError, match="TANH.*LEAKY_RELU"):
        typed("x", "elu", Activation)


def test_a_fleet_in_place_of_biased_cells_can_be_stored():
    config = GameConfig(config=GameConfig(enemy_probability=0.3), fields=Fleet())
    assert GameFlags(**game_flags(config)).game() == GameConfig(fields=Fleet())
