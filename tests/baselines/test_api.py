"""`qb.train`, and the learners' options."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built, interrupted, outputs
from qsb_baselines.learners import BUILT_IN, find_learner
from qsb_pettingzoo.scenarios import DistanceDecayedHazard, Fleet, RewardModel

QUICK = {"algo": "codebook", "steps": 2048, "field_size": 2}
PAIR = qsb.SharedBoxes.entangled()


class Counted(RewardModel):
    """Counts the games that are played to the end, in all of its copies."""

    games = 0

    def compute_reward(self, cell, gun, shot, draws):
        Counted.games += 1
        return float(cell == shot)


def streams():
    return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002


@pytest.mark.slow
@pytest.mark.usefixtures("command")
def test_a_run_in_memory_writes_nothing_and_spares_the_callers_streams(capsys):
    before, options = streams(), {"ent_coef": 0.01, "hidden": np.int64(8), "vec": "native"}
    run = qb.train("ppo", np.int64(1), 8192, options, field_size=2)
    np.testing.assert_equal(streams(), before)
    assert (run.folder, list(Path().iterdir()), run.games) == (None, [], 4096)
    assert (run.options["hidden"], run.options["n_epochs"]) == (8, 2)
    assert run.curve["step"].tolist() == [0, 4096, 8192]
    assert run.untrained == run.curve["win_rate"][0]
    assert run.score == qsb.evaluate(run.policy)
    assert "win rate" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "flags"),
    [
        ({"shared": qsb.SharedBoxes.pr(0.9, (1, 1))}, "--boxes 1,1 --p-high 0.9"),
        ({"shared": PAIR, "fields": Fleet((2,)), "spaces": "role"}, "--boxes 1 --fleet 2"),
        ({"reward_model": DistanceDecayedHazard([(0, 1)], 2.0)}, "--config hazard.toml"),
    ],
)
def test_python_and_the_command_store_the_same_run(command, game, flags):
    Path("hazard.toml").write_text(
        "[hazard]\nkind = 'distance_decayed'\nzones = [[0, 1]]\ndecay = 2"
    )
    run = qb.train("seesaw", 3, 1, out="python", field_size=2, **game)
    command(
        f"qsb-baselines train --algo seesaw --seed 3 --steps 1 --field-size 2 {flags} --out shell"
    )
    assert qb.train(out="shell", resume=True).score == run.score
    assert outputs(run.folder)["metrics.csv"] == outputs(Path("shell"))["metrics.csv"]
    for folder in ("python", "shell"):
        shutil.copytree(folder, f"both/{folder}")
    with pytest.warns(UserWarning, match="same settings and seed"):
        qb.report("both")
    assert qb.load_policy("python").config == run.policy.config


@pytest.mark.slow
def test_resuming_needs_only_the_learner_and_the_folder(tmp_path):
    interrupted(tmp_path, 2, seed=4, options={"restarts": 2}, **QUICK)
    whole = qb.train(seed=4, options={"restarts": 2}, **QUICK)
    for _ in ("unfinished", "finished"):
        run = qb.train(out=tmp_path, resume=True)
        assert (run.score, run.games, run.options) == (whole.score, whole.games, whole.options)
        assert run.curve.equals(whole.curve)
        assert qsb.evaluate(run.policy) == whole.score


@pytest.mark.parametrize(
    ("algo", "options"),
    [
        ("ppo", {"rows": 8}),
        ("a2c", {"vec": "native", "rows": 8}),
        ("dqn", {"vec": "native", "rows": 64}),
        ("reinforce", {"restarts": 3, "batch_size": 16, "stages": 2}),
        ("born", {"restarts": 3, "batch_size": 16, "stages": 2}),
    ],
)
def test_every_game_that_is_played_is_counted(algo, options):
    shared = qsb.SharedQubits() if algo == "born" else PAIR
    learner = built(algo, 200, options, field_size=2, shared=shared, reward_model=Counted())
    Counted.games = 0
    list(learner.points(0, 0))
    assert learner.games == Counted.games > 0


@pytest.mark.filterwarnings("ignore:the copy of the teacher")
@pytest.mark.parametrize("algo", ["reinforce", "a2c"])
def test_a_teachers_games_are_counted_too(algo):
    options = {"imitate": "simple", "imitate_updates": 3, "imitate_batch": 100}
    learner = built(algo, 1, options | ({"vec": "native"} if algo == "a2c" else {}), field_size=2)
    list(learner.points(0, 0))
    assert learner.games == 300 + learner.steps // (2 if algo == "a2c" else 1)


def test_every_field_that_codebook_sees_is_counted():
    dealt = []

    def fields(rng, count, shape):
        dealt.append(count)
        return rng.integers(2, size=(count, *shape))

    learner = built("codebook", 3000, field_size=2, fields=fields)
    list(learner.points(0, 0))
    assert learner.games == sum(dealt) > learner.steps


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_option_is_documented_and_resolved(command, name):
    about = command(f"qsb-baselines learners {name} --json")
    assert (about["name"], about["learns_from"] in ("rewards", "labels", "model")) == (name, True)
    names = list(find_learner(name).option_fields)
    assert [option["name"] for option in about["options"] if option["meaning"]] == names
    assert names[-1] in command(f"qsb-baselines learners {name}")
    assert about["summary"][:20] in command("qsb-baselines learners")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"algo": "pppo"}, "did you mean 'ppo'"),
        ({"algo": "DIAL"}, "DIAL is 'dru'.*'codebook'"),
        ({"algo": "ippo", "options": {"vec": "native"}}, "unknown option 'vec'"),
        ({"task": "4x4-3bit"}, "unknown task"),
        ({"task": "4x4-2bit", "config": qsb.GameConfig()}, "not both"),
        ({"algo": 3}, "generator function"),
        ({"options": {"entcoef": 1}}, "ppo: unknown option 'entcoef'; did you mean 'ent_coef'"),
        ({"options": {"hidden": "many"}}, "hidden must be an integer, got 'many'"),
        ({"options": {"hidden": 2.5}}, "hidden must be an integer"),
        ({"options": {"hidden": True}}, "hidden must be an integer"),
        ({"options": {"hidden": None}}, "hidden must be an integer"),
        ({"options": {"hidden": 10**9}}, "over the limit of 2 GB"),
        ({"options": {"ent_coef": -1}}, "ent_coef must be greater than or equal to 0, got -1"),
        ({"options": {"ent_coef": float("nan")}}, "ent_coef must be"),
        ({"options": {"vec": "fast"}}, "vec must be 'supersuit' or 'native'"),
        ({"options": [("hidden", 8)]}, "options must be a dict"),
        ({"algo": "reinforce", "options": {"hidden": []}}, "hidden must"),
        ({"seed": -1}, "seed"),
        ({"steps": 0.5}, "steps"),
        ({"ent_coef": 0.01}, "ent_coef"),
        ({"resume": True}, "resume needs out="),
        ({"resume": True, "out": "typo"}, "no run to resume there"),
        ({"out": "run", "fields": lambda rng, count, shape: 0}, "cannot hold fields="),
        ({"out": "run", "reward_model": Counted()}, "cannot hold reward_model="),
        ({"out": "run", "shared": qsb.SharedBoxes.coins(1)}, "cannot hold shared="),
        ({"out": "run", "shared": qsb.SharedBoxes.from_table([[1, 0]])}, "cannot hold shared="),
    ],
)
@pytest.mark.usefixtures("command")
def test_a_bad_argument_is_named_and_nothing_is_written(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        qb.train(**arguments)
    assert list(Path().iterdir()) == []
