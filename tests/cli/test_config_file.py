import re
from pathlib import Path

import pytest

from qsb_baselines.storage.job import Job
from qsb_pettingzoo import GameConfig, SharedBoxes
from qsb_pettingzoo.scenarios import DistanceDecayedHazard, Fleet
from qsb_pettingzoo.settings.config_file import read_toml

CLEAN = """\
# Café
field_size = 5
channel_noise = 0.25
boxes = [2, 1]
fleet = [3]
pad = false
algo = "a2c"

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
    "hyphens": CLEAN.replace("_", "-").encode(),
    "capitals": CLEAN.upper().replace("FALSE", '"False"').encode(),
    "quoted numbers": re.sub(r"= ([\d.]+)", r'= "\1"', CLEAN).encode(),
    "as flags": CLEAN.replace("[2, 1]", '"2,1"')
    .replace("[3]", "3")
    .replace("= 5", "= 5.0")
    .encode(),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_people_save_them(form, tmp_path):
    (path := tmp_path / "run.toml").write_bytes(AS_SAVED[form])
    settings = Job.from_table(read_toml(path))
    assert (settings.algo, settings.options) == ("a2c", {"prior": "search"})
    assert settings.game() == GameConfig(
        field_size=5,
        channel_noise=0.25,
        shared=SharedBoxes.entangled((2, 1)),
        fields=Fleet((3,)),
        reward_model=DistanceDecayedHazard([(0, 1), (4, 4)], decay=2),
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("feild_size = 3", "run.toml: unknown key 'feild_size'; did you mean 'field_size'"),
        ("field_size = 3\nField-Size = 4", "field_size is given twice"),
        ("", "sets nothing"),
        ("field_size = 3.5", "field_size must be an integer, got 3.5"),
        ("field_size = true", "field_size must be an integer"),
        ("field_size = nan", "field_size must be an integer"),
        ('games = "5.000"', "games must be an integer"),
        ("games = 5.000", "games must be an integer, got 5.000"),
        ("boxes = [1.000]", "each of boxes must be an integer"),
        ('channel_noise = "0,1"', "such as 0.25, got '0,1'"),
        ("\nchannel_noise = 0,1", "not valid TOML.*line 2.*'channel_noise = 0,1'"),
        ("boxes = [[1]]", "each of boxes"),
        ("hazard = 1", "hazard must be a table"),
        ('[hazard]\nkind = "constant"', "hazard.zones is missing"),
        ('[hazard]\nkind = "fire"', "hazard.kind must be 'constant'"),
        ('[hazard]\nkind = "constant"\nzones = [[0, 0]]\ndecay = 1', "decay does not apply"),
        ('[hazard]\nkind = "constant"\nzones = [0, 0]', r"list of \(row, col\)"),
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
