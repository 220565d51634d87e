import functools
import shutil
import subprocess
import sys
from collections import UserList
from pathlib import Path

import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_baselines.learners.find import checked_options, find_learner
from qsb_pettingzoo.scenarios import Fleet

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


def test_a_policy_without_a_table_may_not_change_after_its_last_yield():
    def learner(config, seed, steps):
        shot = [1]
        yield 0, lambda rows: np.full(len(rows), shot[0])
        shot[0] = 0

    with pytest.raises(ValueError, match=r"after its last yield, from .* 1\.0000 to 0\.0000"):
        qb.train(learner, field_size=5, enemy_probability=1)


def test_a_returned_point_is_the_last():
    def learner(config, seed, steps, *, last):
        yield 0, hold_fire
        return last

    last = 1000, lambda rows: 1 - hold_fire(rows)
    run = qb.train(learner, options={"last": last}, field_size=1, enemy_probability=1)
    assert (run.untrained, run.score.win_rate, run.games) == (0, 1, 1000)
    with pytest.warns(UserWarning, match="which is ignored"):
        qb.train(learner, options={"last": hold_fire}, field_size=1)


def many_options(
    config,
    seed,
    steps,
    *,
    layers=(1, 2),
    names=["a"],  # noqa: B006
    lr=None,
    file=Path("a"),
    K=1,
    k=2,
    sizes: list[int] | None = None,
    shape: tuple[int, int] = (1, 1),
):
    yield 0, hold_fire


@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("layers", "64,64", (64, 64)),
        ("layers", 64, (64,)),
        ("layers", UserList([3, 4]), (3, 4)),
        ("names", "b,c", ["b", "c"]),
        ("lr", ".5", 0.5),
        ("lr", "False", False),
        ("lr", "cosine", "cosine"),
        ("file", "b", Path("b")),
        ("sizes", "64,64", [64, 64]),
        ("shape", "64,64", (64, 64)),
        ("K", 5, 5),
        ("k", 5, 5),
    ],
)
def test_an_option_gets_its_own_name_and_type(name, given, read):
    assert repr(checked_options(find_learner(many_options), {name: given})) == repr({name: read})


def test_a_learner_may_change_the_lists_that_it_gets(tmp_path):
    def learner(config, seed, steps, *, given: list[int], default=[3, 4]):  # noqa: B006
        given.pop(), default.pop()
        yield 0, hold_fire

    run = qb.train(learner, options={"given": [1, 2]}, out=tmp_path, field_size=1)
    assert run.options == {"given": [1, 2], "default": [3, 4]}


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


@pytest.mark.parametrize(
    ("name", "value"), [("learns_from", "reward"), ("coupling", "shared"), ("label", 1)]
)
def test_a_wrong_statement_about_itself_is_refused(name, value):
    setattr(learner := yielding(), name, value)
    with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
        qb.train(learner)


def test_its_games_are_the_larger_of_its_own_count_and_ours():
    def learner(config, seed, steps):
        yield 0, hold_fire  # Our scoring of this point is not counted.
        qsb.evaluate(hold_fire, config=config)  # 16 fields, each with 4 guns
        yield 10, hold_fire
        yield 20, hold_fire
        yield 70, hold_fire
        qsb.evaluate(hold_fire, config=config)
        yield 70, hold_fire

    with pytest.warns(UserWarning, match="reports 70 games but played 128"):
        run = qb.train(learner, field_size=2)
    assert (run.games, run.curve["games"].tolist()) == (128, [0, 64, 64, 70, 128])


def test_an_alice_who_knows_only_the_placements_of_a_fleet():
    game = {"field_size": 3, "fields": Fleet((2,))}
    across = [(cell, cell + 1) for cell in range(9) if cell % 3 < 2]
    down = [(cell, cell + 3) for cell in range(6)]
    messages = {ship: int(4 in ship) for ship in across + down}
    parts = qsb.GameConfig(**game).observation_slices
    policy = {
        qsb.ALICE: lambda rows: [messages[(*np.flatnonzero(f),)] for f in rows[:, parts["field"]]],
        qsb.BOB: lambda rows: (rows[:, parts["comm"]][:, 0] * rows[:, parts["gun"]][:, 4]) > 0,
    }
    # Bob is always right at the centre. Elsewhere he holds fire, and so misses 20 cells of ships.
    expected = pytest.approx(1 - 20 / (12 * 9))
    assert qsb.evaluate(policy, **game).win_rate == expected
    assert qb.train(yielding((0, policy)), **game).score.win_rate == expected


@pytest.mark.slow
def test_a_dialogue_is_drawn_and_named_in_a_report(command):
    def learner(config, seed, steps):
        yield 0, qsb.strategy("majority", config=config)

    learner.label = "Vote"
    for size in (0, 2):
        qb.train(learner, out=f"runs/{size}", field_size=2, question_size=size)
    shown = command("qsb-baselines evaluate runs/2 --json")
    assert (shown["win_rate"], shown["communication"]) == (pytest.approx(1), None)
    assert Path(shown["picture"]).exists()
    qb.report("runs")
    table = Path("runs/report/methods.tex").read_text()
    assert all(words in table for words in ("Vote", "no question", "2{-}bit question"))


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
        from qsb_baselines.cli.main import main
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
    script = """
import functools
from typing import Optional
import qsb_baselines as qb

def optional(config, seed, steps, *, rate: Optional[float] = 1):
    yield int(2 * rate), qsb.strategy("majority", config=config)

@functools.cache
def helper():
    return 0

def cached(config, seed, steps):
    yield helper(), qsb.strategy("majority", config=config)

options = {"cost": range(1, 3), "rate": [0.5]}
grid = {"field_size": 1, "grid": {"algo": [scripted, optional, cached], "options": options}}
runs = qb.sweep(grid, "sweep", workers=1)
print(*runs["games"][:3], runs["error"][3])"""
    Path("script.py").write_text(MINE + script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout.startswith("1.0 2.0 1.0 ValueError"), done.stderr
    assert "its helpers in a module" in done.stdout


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
def test_a_rerun_says_what_it_keeps_and_takes_new_declarations(command, capsys):
    def learner(config, seed, steps, *, top=np.inf):
        yield 0, hold_fire

    def sweep():
        return qb.sweep({"algo": learner, "field_size": 1, "grid": {"seed": [0]}}, "sweep")

    assert sweep()["learns_from"].tolist() == ["unstated"]
    learner.learns_from, learner.prior = "model", "holds fire"
    with pytest.warns(UserWarning, match=r"1 run\(s\) are kept .* may have changed"):
        runs = sweep()
    assert "1 of 1 run(s) are finished, and are kept. To train" in capsys.readouterr().err
    for table in (runs, qb.report("sweep")):
        assert table[["learns_from", "given"]].values.tolist() == [["model", "prior: holds fire"]]
    learner.prior = None
    with pytest.warns(UserWarning, match="may have changed"):
        qb.train(learner, out=(run := next(Path("sweep/runs").iterdir())), resume=True)
    assert qb.report(run, "report")["given"].tolist() == [""]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "command")
def test_its_options_may_have_the_names_of_ours():
    def learner(config, seed, steps, *, K=1, k=2, prior="none", bob="x", ceiling_kind=0):
        yield 0, hold_fire

    lists = {"prior": ["pad", "none"], "K": [5], "k": [6], "ceiling_kind": [1, 2]}
    qb.sweep({"algo": learner, "field_size": 1, "grid": {"options": lists}}, "sweep")
    rows = qb.report("sweep")
    assert rows[["prior", "options.ceiling_kind"]].values.tolist() == [
        [prior, kind] for prior in ("pad", "none") for kind in (1, 2)
    ]
    assert "pad" not in rows
    run = qb.train(learner, options={"K": 5}, out=next(Path("sweep/runs").iterdir()), resume=True)
    assert (run.options["K"], run.options["k"]) == (5, 6)


def test_a_first_point_that_is_not_untrained_is_pointed_out():
    with pytest.warns(UserWarning, match="first yields after 5000 games"):
        qb.train(yielding((5000, hold_fire)), field_size=1)
