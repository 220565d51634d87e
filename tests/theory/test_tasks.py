import math

import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.theory.tasks import TRACKS

MAJORITY = 0.5 + math.comb(15, 7) / 2**16
FROZEN = {
    "4x4-1bit": (0.5, MAJORITY, MAJORITY),
    "4x4-2bit": (0.5, 0.650284, 0.650284),
    "4x4-4bit": (0.5, 0.733200, 0.738907),
    "4x4-8bit": (0.5, 0.850342, 0.850342),
    "8x8-4bit": (0.5, 0.6143, 0.622168),
    "4x4-4bit-noisy": (0.5, 0.66875, 0.689649),
    "4x4-1bit-biased": (0.7, 0.71875, 0.71875),
    "4x4-box": (0.5, 0.602717, 0.625),
    "2x2-boxes": (0.5, 0.75, 0.75),
    "4x4-1pair": (0.5, 0.616373, 0.625),
    "4x4-8pairs": (0.5, 0.625, 0.625),
    "1x4-2bit-2pairs": (0.5, 0.5 + math.sqrt(2) / 4, 0.853553),
}


def test_version_1_never_changes():
    found = {name: (task.floor, task.reference, task.ceiling) for name, task in qsb.tasks().items()}
    assert list(found) == [*FROZEN, *(name for track in TRACKS[3:] for name in qsb.tasks(track))]
    assert {found[name] for name in qsb.tasks("large")} == {(0.5, 1, 1)}
    for name, rates in FROZEN.items():
        assert found[name] == pytest.approx(rates, abs=1e-6)
    assert qsb.tasks()["4x4-1bit-biased"].score(0.709375) == pytest.approx(0.5)
    assert qsb.tasks()["4x4-4bit-noisy"].score(0.66875) == pytest.approx(1)  # under its ceiling


def test_every_task_is_in_one_track():
    tracks = ["classical"] * 7 + ["boxes"] * 2 + ["qubits"] * 3 + ["dialogue"] * 5
    tracks += ["interactive"] * 3 + ["large"] * 3
    assert [task.track for task in qsb.tasks().values()] == tracks
    assert [name for track in TRACKS for name in qsb.tasks(track)] == list(qsb.tasks())
    with pytest.raises(ValueError, match="track"):
        qsb.tasks("quantum")


@pytest.mark.parametrize("name", FROZEN)
def test_a_tasks_numbers_hold_for_its_game(name):
    task = qsb.tasks()[name]
    config, known = task.config, qsb.limits(config=task.config)
    ceiling = known.quantum_bound or known.information_causality
    assert task.floor == known.no_message
    assert task.ceiling >= (ceiling if config.shared else known.classical_bound) - 1e-12
    if name != "8x8-4bit":  # whose reference is a learner's
        plays = {"4x4-box": "hybrid", "2x2-boxes": "pyramid"}.get(name, "best_classical")
        best = qsb.strategy("best_quantum" if config.qubits else plays, config=config)
        assert qsb.evaluate(best).win_rate >= task.reference - 1e-7


@pytest.mark.parametrize(
    ("name", "floor"),
    [("4x4-lines", 0.765625), ("4x4-stripes", 0.796875), ("4x4-halves", 0.83203125)],
)
def test_an_interactive_task_can_be_won_but_not_by_a_silent_bob(name, floor):
    task = qsb.tasks()[name]
    silent = qsb.limits(fields=task.config.fields, comms_size=task.config.comms_size)
    assert silent.proven
    assert task.floor == silent.classical_best == floor
    assert qsb.evaluate(qsb.strategy("best_classical", config=task.config)).worst_case == 1
    assert task.reference == qsb.limits(config=task.config).classical_best == 1
    assert qsb.limits(config=task.config, question_noise=0.1).classical_best is None


def test_task_stands_for_the_games_flags(command, tmp_path):
    spelled = command("qsb limits --comms-size 4 --channel-noise 0.1 --json")
    assert command("qsb limits --task 4x4-4bit-noisy --json") == spelled
    assert command("qsb limits --channel-noise 0.1 --task 4X4-4bit --json") == spelled
    (tmp_path / "task.toml").write_text('task = "4x4-4bit"\nchannel_noise = 0.1')
    assert command("qsb limits --config task.toml --json") == spelled
    (tmp_path / "other.toml").write_text("field_size = 2\nboxes = [1]")
    assert command("qsb limits --config other.toml --task 4x4-4bit-noisy --json") == spelled
    assert "4x4-2bit" in command("qsb limits --task 4x4-2bits", status=2)
