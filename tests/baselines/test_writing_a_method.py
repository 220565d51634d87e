"""The manual's learner, its decorator and its weights, and tuning by the benchmark's score."""

import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import STORED, hold_fire
from qsb_baselines import learners
from qsb_baselines.learners import find_learner

pytestmark = pytest.mark.usefixtures("own_modules", "command")
EXAMPLE = Path(__file__).parents[2] / "examples/mine.py"
THROWAWAY = """
from qsb_baselines.learners.actors import Actors
from qsb_baselines.learners.frame import StagedLearner
from qsb_baselines.learners.options import Options

class Throwaway(StagedLearner):
    name = label = "throwaway"
    learns_from, coupling, division = "rewards", "none", "general"
    Options = Options

    def __init__(self, config, given, steps):
        self.set_up(config, Options(**given), steps, steps)
        self.optimize(Actors(config, (4,), "plain", 1))

    def train_stage(self, stage, seed):
        self.games += self.steps

    def team(self):
        return self.model
"""


def test_the_manuals_learner_learns_to_ask_and_plays_in_the_readmes_loop(training_seed):
    mine = runpy.run_path(str(EXAMPLE))["mine"]
    game = {"field_size": 2, "question_size": 2}
    run = qb.train(mine, training_seed, 2**16, {"batch": 256}, **game)
    assert run.score.win_rate > 0.7  # Without the question, the optimum is 11/16.
    *_, (_, policy, _) = mine(run.score.config, 0, 1024)
    env = qsb.env(**game)
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, reward, terminated, *_ = env.last()
        env.step(None if terminated else policy(observation))
    assert reward in (0, 1)


@pytest.mark.slow
def test_a_network_is_rebuilt_from_its_weights():
    example = runpy.run_path(str(EXAMPLE))
    shutil.copy(EXAMPLE, ".")
    run = qb.train("mine:mine", 0, 2048, out="run", task="8x8-ask6")
    config = run.score.config
    networks = torch.nn.ModuleList(example["network"](config, turn) for turn in config.turns)
    networks.load_state_dict({k: torch.tensor(v) for k, v in qb.load_weights("run").items()})
    policy = qsb.policy(lambda turn, seen: example["moves"](networks, turn, seen).mode, config)
    assert qsb.evaluate(policy, 2000, 0).win_rate == qsb.evaluate(run.policy, 2000, 0).win_rate
    with pytest.raises(ValueError, match="scores only"):
        qb.load_policy("run")
    file = Path("run/weights.safetensors")
    file.write_bytes(file.read_bytes()[:-4] + bytes(4))
    with pytest.raises(ValueError, match="damaged"):
        qb.load_weights("run")


def test_the_weights_are_those_of_the_last_yield_and_stand_beside_the_tables():
    def learner(config, seed, steps):
        weights = {"bob_0 0": torch.zeros(2, dtype=torch.bfloat16), "count": np.arange(3)}
        yield 0, hold_fire, {"early": np.ones(1)}
        yield 1, hold_fire, weights
        weights["count"][:] = 9

    qb.train(learner, field_size=1, enemy_probability=0.25, out="run")
    stored = {name: array.tolist() for name, array in qb.load_weights("run").items()}
    assert stored == {"bob_0 0": [0, 0], "count": [0, 1, 2]}
    assert qsb.evaluate(qb.load_policy("run")).win_rate == 0.75


@pytest.mark.parametrize("weights", [[np.ones(1)], {"layer": {"bias": np.ones(1)}}, {0: 1}])
def test_weights_must_be_arrays_by_name(weights):
    def learner(config, seed, steps):
        yield 0, hold_fire, weights

    with pytest.raises(TypeError, match="flat dict"):
        qb.train(learner, field_size=1)


def test_stored_runs_have_weights_unless_they_kept_only_tables():
    assert qb.load_weights(STORED / "format_3/talk-ippo")["networks.bob_0.hidden.0.bias"].size == 8
    with pytest.raises(ValueError, match="no weights"):
        qb.load_weights(STORED / "format_3/users")


def test_the_decorator_sets_the_attributes_and_checks_them():
    def learner(config, seed, steps):
        yield 0, hold_fire

    assert qb.learner(label="Mine", division="general", version=2)(learner) is learner
    assert vars(learner) == {"label": "Mine", "division": "general", "version": 2}
    with pytest.raises(TypeError, match="did you mean 'division'"):
        qb.learner(divison="general")
    with pytest.raises(ValueError, match="division"):
        qb.learner(division="generic")(learner)
    with pytest.raises(TypeError, match="generator"):
        qb.learner()(hold_fire)
    assert learner.division == "general"


def test_the_label_in_a_decorator_is_no_part_of_the_source():
    hashes = []
    for old, new in [("", ""), ('"Mine"', '"Ours"'), ("64", "32")]:
        Path("mine.py").write_text(EXAMPLE.read_text().replace(old, new))
        sys.modules.pop("mine", None)
        shutil.rmtree("__pycache__", ignore_errors=True)
        hashes.append(find_learner("mine:mine").source.hash)
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.usefixtures("in_this_process")
def test_a_new_built_in_learner_is_ranked_in_the_division_that_it_declares(monkeypatch):
    Path("throwaway.py").write_text(THROWAWAY)
    monkeypatch.setattr(learners, "__path__", [*learners.__path__, str(Path.cwd())])
    monkeypatch.setitem(learners.BUILT_IN, "throwaway", "throwaway:Throwaway")
    monkeypatch.setattr("qsb_baselines.sweeps.benchmark.write_leaderboard", print)
    rows = qb.benchmark("throwaway", "runs", ["4x4-1bit"], 1, budget="small").query("not stored")
    assert (rows["division"].tolist(), rows["rank"].notna().tolist()) == (["general"], [True])


@pytest.mark.usefixtures("in_this_process")
def test_one_sweep_tunes_by_the_benchmarks_score(command):
    def learner(config, seed, steps, *, name="majority"):
        yield 0, hold_fire
        yield 1, qsb.strategy("simple" if seed else name, config=config)

    grid = {"task": ["4x4-ask2", "4x4-ask4", "4x4-1bit"], "seed": [0, 1]}
    qb.sweep({"algo": learner, "grid": grid | {"options": {"name": ["simple", "majority"]}}}, "s")
    assert "worst_task" in command("qsb-baselines report s")
    floor = qsb.tasks()["4x4-ask2"].floor
    simple, majority = ((rate - floor) / (0.7109375 - floor) for rate in (5 / 8, 11 / 16))
    tracks = pd.read_csv("s/report/tracks.csv").query("track == 'dialogue'")
    assert tracks[["name", "tasks", "seeds"]].values.tolist() == [
        ["majority", 2, 2],
        ["simple", 2, 2],
    ]
    means = [(majority + simple) / 2, simple]
    assert tracks["worst_task"].tolist() == pytest.approx(means)
    assert tracks["score"].tolist() == pytest.approx([(mean + 1) / 2 for mean in means])
    runs = pd.read_csv("s/report/runs.csv").query("task == '4x4-ask2' and name == 'majority'")
    assert runs["score"].tolist() == pytest.approx([majority, simple])
    summary = pd.read_csv("s/report/summary.csv").query("task == '4x4-ask2'")
    assert sorted(summary["score"]) == pytest.approx(sorted(means))
