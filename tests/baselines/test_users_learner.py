import enum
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
from learning import SCRIPTED_LEARNER, hold_fire
from qsb_baselines.learners import find_learner
from qsb_baselines.runs.folder import RunFolder
from qsb_pettingzoo.scenarios import FieldSet, Fleet

pytestmark = pytest.mark.usefixtures("own_modules")
EXAMPLE = Path(__file__).parents[2] / "examples/counting.py"


def yielding(*points):
    def learner(config, seed, steps):
        yield from points

    return learner


def test_the_wired_example_finds_the_best_shots_for_its_code(command):
    shutil.copy(EXAMPLE, ".")
    run = qb.train("counting:counting", question_size=2)
    assert run.score.win_rate == pytest.approx(11 / 16)  # It is the majority of four cells.


def test_the_one_way_example_plays_the_majority_of_each_half(command):
    shutil.copy(EXAMPLE, ".")
    run = qb.train("counting:one_way", talk="A1 B2 A1")
    assert run.score.win_rate == pytest.approx(0.5 + 35 / 256)  # That is the majority of eight.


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


@pytest.mark.parametrize("size", [1, 5], ids=["with a table", "without"])
def test_a_policy_may_not_change_after_its_last_yield(size):
    def learner(config, seed, steps):
        shot = [1]
        yield 0, lambda rows: np.full(len(rows), shot[0])
        shot[0] = 0

    with pytest.raises(ValueError, match=r"after its last yield, from .* 1\.0000 to 0\.0000"):
        qb.train(learner, field_size=size, enemy_probability=1)


def test_games_after_the_last_yield_are_refused():
    def learner(config, seed, steps):
        yield 0, hold_fire
        qb.train("ippo", steps=4096, config=config)

    with pytest.raises(ValueError, match="played 4,096 games after its last yield"):
        qb.train(learner, field_size=2)


def test_a_learner_that_wraps_ours_is_not_charged_for_our_scoring():
    def learner(config, seed, steps):
        run = qb.train("ippo", seed, steps, config=config)
        yield run.games, run.policy

    assert qb.train(learner, steps=2**13).games == 2**13


def test_its_policy_is_scored_on_fields_that_it_never_met():
    seen, unseen = FieldSet.of(field_size=5, fields=Fleet((3,))).split(0.8)
    run = qb.train(yielding((0, hold_fire)), field_size=5, fields=seen)
    assert qsb.evaluate(run.policy, fields=unseen).win_rate == pytest.approx(22 / 25)


def test_a_returned_point_is_the_last():
    def learner(config, seed, steps, *, last):
        yield 0, hold_fire
        return last

    last = 1000, lambda rows: 1 - hold_fire(rows)
    run = qb.train(learner, options={"last": last}, field_size=1, enemy_probability=1)
    assert (run.untrained, run.score.win_rate, run.games) == (0, 1, 1000)
    with pytest.raises(TypeError, match="or nothing"):
        qb.train(learner, options={"last": hold_fire}, field_size=1)


class Activation(enum.Enum):
    RELU = 1
    TANH = 2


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
    widths: tuple = (64, 64),
    act=Activation.RELU,
    note: str = "",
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
        ("widths", "32,32", (32, 32)),
        ("act", "tanh", Activation.TANH),
        ("K", 5, 5),
        ("k", 5, 5),
    ],
)
def test_an_option_gets_its_own_name_and_type(name, given, read):
    assert repr(find_learner(many_options).typed_options({name: given})) == repr({name: read})


def test_an_enum_and_a_no_break_space_are_stored_and_read_back(tmp_path):
    options = {"act": "TANH", "note": "a\N{NO-BREAK SPACE}b"}
    qb.train(many_options, options=options, out=tmp_path, field_size=1)
    again = qb.train(many_options, out=tmp_path, resume=True)
    assert options.items() < again.options.items()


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
    Path("mine.py").write_text(SCRIPTED_LEARNER)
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
@pytest.mark.draws
def test_a_dialogue_is_drawn_and_named_in_a_report(command):
    def learner(config, seed, steps):
        yield 0, qsb.strategy("majority", config=config)

    learner.label = "Vote"
    for size in (0, 2):
        qb.train(learner, out=f"runs/{size}", field_size=2, question_size=size)
    shown = command("qsb-baselines evaluate runs/2 --json")
    assert (shown["win_rate"], len(shown["communication"]["by_turn"])) == (pytest.approx(1), 2)
    assert Path(shown["picture"]).exists()
    qb.report("runs")
    table = Path("runs/report/methods.tex").read_text()
    assert "Vote" in table
    assert "2{-}bit question" in table
    (floor,) = [line for line in table.splitlines() if "without the question" in line]
    assert "0.6875" in floor
    assert "best stored without the question" in Path("runs/report/curves.svg").read_text()


@pytest.mark.slow
def test_its_errors_keep_their_traceback_and_it_starts_again_only_if_named(command, capsys):
    Path("mine.py").write_text(SCRIPTED_LEARNER)
    with pytest.raises(ValueError, match="num_envs") as caught:
        command("qsb-baselines train --algo mine:scripted --seed 1 --options fail=true --out run")
    assert any(entry.name == "scripted" for entry in caught.traceback)
    capsys.readouterr()
    Path("mine.py").write_text(SCRIPTED_LEARNER.replace("seed == 1", "seed == 99"))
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
def test_its_folder_opens_though_it_cannot_be_imported(command):
    def pyramid(config, seed, steps):
        yield 0, qsb.strategy("pyramid" if config.shared else "majority", config=config)

    qb.train(pyramid, out="runs/boxes", field_size=2, shared=qsb.SharedBoxes.entangled((2, 1)))
    qb.train(pyramid, out="runs/plain", field_size=2)
    rates = [qsb.evaluate(qb.load_policy(f"runs/{name}")).win_rate for name in ("boxes", "plain")]
    assert rates == qb.report("runs")["iqm"].tolist() == pytest.approx([0.75, 0.6875])
    command("qsb-baselines evaluate runs/plain")


@pytest.mark.slow
def test_a_policy_that_has_no_table_keeps_its_scores_only(command):
    Path("mine.py").write_text(SCRIPTED_LEARNER)
    run = qb.train("mine:scripted", options={"name": "random"}, out="run", field_size=1)
    assert (run.score.exact, run.policy.config.field_size) == (False, 1)
    with pytest.raises(ValueError, match="keeps its scores only"):
        qb.load_policy("run")
    assert qb.report("run")["iqm"].tolist() == [run.score.win_rate]


@pytest.mark.usefixtures("in_this_process")
def test_a_sweep_goes_on_past_a_learner_that_raises(command):
    Path("study").mkdir()
    Path("study/mine.py").write_text(SCRIPTED_LEARNER)
    Path("study/grid.toml").write_text(
        'algo = "mine:scripted"\nfield_size = 1\n[options]\nfail = true\n[grid]\nseed = [0, 1, 2]'
    )
    report = command("qsb-baselines sweep study/grid.toml --out sweep --workers 1 --json", status=1)
    (error,) = report["failed"].values()
    assert (report["trained"], "qsb.batch_env(0)" in error, "Traceback" in error) == (2, True, True)


@pytest.mark.slow
def test_an_unguarded_script_can_sweep_a_function_of_its_own(command):
    script = """
import enum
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
    Path("script.py").write_text(SCRIPTED_LEARNER + script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout.startswith("1.0 2.0 1.0 ValueError"), done.stderr
    assert "its helpers in a module" in done.stdout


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


@pytest.mark.slow
@pytest.mark.usefixtures("command")
def test_a_first_point_after_some_games_is_not_untrained():
    assert qb.train(yielding((1000, hold_fire)), out="run", field_size=1).untrained is None
    assert qb.report("run")["untrained"].tolist() == [None]


@pytest.mark.slow
def test_the_version_of_jax_is_stored(tmp_path):
    import jax

    qb.train(yielding((0, hold_fire)), out=tmp_path, field_size=1)
    assert RunFolder(tmp_path).read_result()["versions"]["jax"] == jax.__version__
