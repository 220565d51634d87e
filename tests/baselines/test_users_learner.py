import functools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb

pytestmark = pytest.mark.usefixtures("own_modules")
EXAMPLE = Path(__file__).parents[2] / "examples/hill_climb.py"
MINE = """
from __future__ import annotations
import pathlib
import qsb_pettingzoo as qsb

pathlib.Path("imported").touch()

def scripted(config: Unknown, seed, steps, *, name: str = "majority", fail=False, cost: int = 5):
    print("a learner may print")
    yield 0, qsb.strategy("random", config=config)
    if fail and seed == 1:
        qsb.batch_env(0)
    yield cost, qsb.strategy(name, config=config)

scripted.learns_from = "model"
"""


def yielding(*points):
    def learner(config, seed, steps):
        yield from points

    return learner


def hold_fire(rows):
    return np.zeros(len(rows), int)


def test_the_example_learns(command, training_seed):
    shutil.copy(EXAMPLE, ".")
    run = qb.train("hill_climb:hill_climb", training_seed, 400_000, {"batch": 4096}, field_size=2)
    assert run.score.win_rate == pytest.approx(11 / 16)


def test_it_gets_the_game_the_seed_the_budget_and_typed_options():
    got = []

    def learner(config, seed, steps, *, sizes: tuple[int, ...] = (1,), rate=0.5, act=abs, need):
        got.extend([config.comms_size, config.actions, seed, steps, sizes, rate, act, need])
        yield np.int64(0), hold_fire
        yield 7.0, {qsb.ALICE: hold_fire, qsb.BOB: hold_fire}

    options = {"sizes": [2, 3], "rate": 1, "act": len}
    game = {"field_size": 3, "comms_size": 9, "enemy_probability": 0.25}
    run = qb.train(functools.partial(learner, need=None), 5, 100, options, **game)
    assert got == [9, "bits", 5, 100, (2, 3), 1.0, len, None]
    assert (run.games, run.score.win_rate, run.options["act"]) == (7, pytest.approx(0.75), "len")
    with pytest.raises(ValueError, match="needs the option need"):
        qb.train(learner)
    with pytest.raises(ValueError, match="rate must be a number"):
        qb.train(learner, options={"rate": "fast"})
    with pytest.raises(ValueError, match="cannot hold the option act="):
        qb.train(learner, options={"act": len, "need": 1}, out="nowhere")


def test_the_result_is_the_last_policy_as_it_was_when_yielded():
    def learner(config, seed, steps):
        shot = [1]
        yield 0, lambda rows: np.full(len(rows), shot[0])
        shot[0] = 0

    assert qb.train(learner, field_size=1, enemy_probability=1).score.win_rate == 1


@pytest.mark.parametrize(
    ("learner", "words"),
    [
        (yielding(), "yielded nothing"),
        (yielding(hold_fire), r"must yield \(games so far, policy\)"),
        (yielding((hold_fire, 0)), "the games so far, a whole number"),
        (yielding((0, hold_fire), (5, hold_fire), (4, hold_fire)), "at least 5"),
        (yielding((float("nan"), hold_fire)), "whole number"),
        (yielding((0, "majority")), "a policy must be a function"),
        (yielding((0, lambda rows: np.full(len(rows), 0.3))), "alice_0.*got 0.3"),
        (yielding((0, qsb.strategy("majority"))), "other observations"),
        (lambda config, seed, steps: hold_fire, "must be a generator function"),
        (lambda config: (yield), r"must be def my_learner\(config, seed, steps"),
        ("missing:learner", "no module 'missing' is in"),
        ("mine.py:scripted", "leave out .py"),
        ("mine:scriptd", "did you mean 'scripted'"),
        ("./mine:scripted", "my_module:my_learner"),
    ],
)
@pytest.mark.usefixtures("command")
def test_nonsense_gets_a_clear_error(learner, words):
    Path("mine.py").write_text(MINE)
    with pytest.raises((TypeError, ValueError), match=words):
        qb.train(learner, field_size=1)


def test_a_wrong_claim_of_what_it_sees_is_refused():
    (learner := yielding()).learns_from = "reward"
    with pytest.raises(ValueError, match="learns_from must be one of"):
        qb.train(learner)


@pytest.mark.slow
def test_its_errors_keep_their_traceback_and_it_starts_again_only_if_named(command, capsys):
    Path("mine.py").write_text(MINE)
    with pytest.raises(ValueError, match="num_envs") as caught:
        command("qsb-baselines train --algo mine:scripted --seed 1 --options fail=true --out run")
    assert any(entry.name == "scripted" for entry in caught.traceback)
    capsys.readouterr()
    Path("mine.py").write_text(MINE.replace("seed == 1", "seed == 99"))
    del sys.modules["mine"]
    Path("imported").unlink()
    assert "--algo mine:scripted" in command("qsb-baselines train --resume --out run", status=2)
    assert not Path("imported").exists()
    result = command("qsb-baselines train --resume --out run --algo mine:scripted --json")
    assert (result["seed"], result["games_consumed"], result["options"]["fail"]) == (1, 5, True)
    Path("broken.py").write_text("import a_missing_dependency")
    with pytest.raises(ModuleNotFoundError, match="a_missing_dependency"):
        command("qsb-baselines train --algo broken:learner")


@pytest.mark.slow
def test_its_folder_opens_in_a_process_that_cannot_import_it(command):
    def pyramid(config, seed, steps):
        yield 0, qsb.strategy("pyramid" if config.shared else "majority", config=config)

    qb.train(pyramid, out="runs/boxes", field_size=2, shared=qsb.SharedBoxes.entangled((2, 1)))
    qb.train(pyramid, out="runs/plain", field_size=2)
    script = """if True:
        import qsb_baselines as qb, qsb_pettingzoo as qsb
        from qsb_baselines.commands.main import main
        for name in ("boxes", "plain"):
            print(round(qsb.evaluate(qb.load_policy(f"runs/{name}")).win_rate, 9))
        print(*qb.report("runs")["iqm"].round(9))
        raise SystemExit(main(["evaluate", "runs/plain"]))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[:4]) == (0, ["0.75", "0.6875"] * 2), done.stderr


@pytest.mark.slow
def test_a_policy_that_has_no_table_keeps_its_scores_only(command):
    Path("mine.py").write_text(MINE)
    run = qb.train("mine:scripted", options={"name": "random"}, out="run", field_size=1)
    assert (run.score.exact, run.policy.config.field_size) == (False, 1)
    with pytest.raises(ValueError, match="keeps its scores only"):
        qb.load_policy("run")
    assert qb.report("run")["iqm"].tolist() == [run.score.win_rate]


@pytest.mark.slow
def test_a_sweep_goes_on_past_a_learner_that_raises(command):
    Path("study").mkdir()
    Path("study/mine.py").write_text(MINE)
    Path("study/grid.toml").write_text(
        'algo = "mine:scripted"\nfield_size = 1\n[options]\nfail = true\n[grid]\nseed = [0, 1, 2]'
    )
    report = command("qsb-baselines sweep study/grid.toml --out sweep --workers 1 --json", status=1)
    (error,) = report["failed"].values()
    assert (report["trained"], "qsb.batch_env(0)" in error, "Traceback" in error) == (2, True, True)


@pytest.mark.slow
def test_an_unguarded_script_can_sweep_a_function_of_its_own(command):
    script = (
        MINE
        + """
import qsb_baselines as qb
grid = {"algo": scripted, "field_size": 1, "grid": {"options": {"cost": range(1, 3)}}}
print(*qb.sweep(grid, "sweep", workers=1)["games"])"""
    )
    Path("script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "1 2\n", done.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "command")
def test_a_sweep_keeps_older_versions_and_a_report_keeps_them_apart():
    def learner(config, seed, steps, *, rate=1.0):
        yield 0, hold_fire

    def sweep(seeds):
        return qb.sweep({"algo": learner, "field_size": 1, "grid": {"seed": seeds}}, "sweep")

    sweep([0, 1])
    learner.version = 2
    with pytest.warns(UserWarning, match=r"2 run\(s\) are kept from version 1"):
        assert sweep([0, 1, 2])["status"].tolist() == ["kept", "kept", "trained"]
    assert qb.report("sweep")[["version", "seeds"]].to_numpy().tolist() == [[1, 2], [2, 1]]
    learner.__kwdefaults__["rate"] = 2.0
    with pytest.warns(UserWarning) as caught:
        sweep([0, 1, 2, 3])
    assert any("other defaults" in str(warning.message) for warning in caught)
    assert qb.report("sweep")["rate"].tolist() == [1, 1, 2]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "own_modules")
def test_a_change_of_code_or_of_any_option_does_not_pass_unseen(command):
    def sweep(shot, options, seeds, version=1):
        names = {"np": np, "__name__": "__main__"}
        source = "def mine(config, seed, steps, *, prior='none', T=np.sqrt(2), top=np.inf):\n"
        exec(f"{source}    yield 0, lambda rows: np.full(len(rows), {shot})", names)
        names["mine"].version = version
        table = {"algo": functools.partial(names["mine"]), "field_size": 1, "options": options}
        return qb.sweep(table | {"grid": {"seed": seeds}}, "sweep")["status"].tolist()

    assert sweep(0, {"T": 0.5}, [0]) == sweep(0, {"T": 0.5, "prior": "pad"}, [0]) == ["trained"]
    with pytest.warns(UserWarning) as caught:
        assert sweep(1, {"T": 0.5}, [0, 1]) == ["kept", "trained"]
        command("qsb-baselines report sweep --json")
        qb.report("sweep")
        assert sweep(1, {"T": 0.5}, [0, 1], version=2) == ["kept", "kept"]
    said = " ".join(str(warning.message) for warning in caught)
    assert all(words in said for words in ("other code of", "different code", "from version 1"))


def test_a_first_point_that_is_not_untrained_is_pointed_out():
    with pytest.warns(UserWarning, match="first yields after 5000 games"):
        qb.train(yielding((5000, hold_fire)), field_size=1)
