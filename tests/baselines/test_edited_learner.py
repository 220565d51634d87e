import sys
from pathlib import Path

import numpy as np
import pytest

import qsb_baselines as qb
from learning import SCRIPTED_LEARNER, hold_fire
from qsb_baselines.learners import find_learner

pytestmark = pytest.mark.usefixtures("own_modules")


def rewrite(text):
    Path("mine.py").write_text(text)
    sys.modules.pop("mine", None)


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
def test_its_finished_runs_never_pass_for_those_of_other_code(command):
    def scores():
        return qb.report("sweep")[["label", "seeds", "iqm"]].values.tolist()

    rewrite(SCRIPTED_LEARNER.replace('"majority"', '"simple"'))
    Path("grid.toml").write_text('algo = "mine:scripted"\nfield_size = 2\n[grid]\nseed = [0, 1]')
    sweep = "qsb-baselines sweep grid.toml --out sweep"
    command(sweep)
    refusal = command(sweep, status=2)
    assert "--resume" in refusal
    assert "--fresh" in refusal
    rewrite(SCRIPTED_LEARNER.replace('"majority"', '"simple"') + 'scripted.label = "One cell"\n')
    assert command(f"{sweep} --resume --json")["kept"] == 2
    assert scores() == [["One cell", 2, pytest.approx(0.625)]]

    rewrite(SCRIPTED_LEARNER)
    assert "source of mine:scripted has changed" in command(f"{sweep} --resume", status=2)
    run = next(Path("sweep/runs").iterdir())
    again = f"qsb-baselines train --resume --algo mine:scripted --out {run}"
    assert "source of mine:scripted has changed" in command(again, status=2)
    assert command(f"{sweep} --fresh --json")["trained"] == 2
    assert scores() == [["mine:scripted", 2, pytest.approx(0.6875)]]
    assert qb.report("sweep/earlier/1")["iqm"].tolist() == [pytest.approx(0.625)]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "command")
def test_a_kept_run_keeps_what_it_declared_and_a_new_version_is_trained_again():
    def learner(config, seed, steps, *, rate=np.inf):
        yield 0, hold_fire

    def sweep():
        grid = {"algo": learner, "field_size": 1, "grid": {"seed": [0]}}
        return qb.sweep(grid, "sweep", resume=True)[["status", "learns_from"]].values.tolist()

    assert sweep() == [["trained", "unstated"]]
    learner.learns_from = "model"
    assert sweep() == [["kept", "unstated"]]
    (first,) = Path("sweep/runs").iterdir()
    learner.version = 2
    assert sweep() == [["trained", "model"]]
    with pytest.raises(ValueError, match="has version = 1"):
        qb.train(learner, out=first, resume=True)
    learner.__kwdefaults__["rate"] = 2.0
    assert sweep() == [["trained", "model"]]
    rows = qb.report("sweep/runs")[["version", "rate"]].values.tolist()
    assert sorted(rows, key=str) == [[1, "Infinity"], [2, "Infinity"], [2, 2.0]]


@pytest.mark.slow
@pytest.mark.usefixtures("command")
@pytest.mark.parametrize("later_seed", [0, 1])
def test_a_report_does_not_pool_runs_from_before_and_after_an_edit(later_seed):
    rewrite(SCRIPTED_LEARNER)
    qb.train("mine:scripted", 0, field_size=2, out="runs/before")
    rewrite(SCRIPTED_LEARNER.replace("strategy(name,", 'strategy("simple",'))
    qb.train("mine:scripted", later_seed, field_size=2, out="runs/after")
    with pytest.raises(ValueError, match="source of mine:scripted differs"):
        qb.report("runs")
    assert qb.report("runs/after")["iqm"].tolist() == [pytest.approx(0.625)]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "command")
def test_each_benchmark_folder_keeps_its_label_in_a_report_over_both():
    Path("mine.py").write_text(SCRIPTED_LEARNER)
    for label, cost in ("First", 1), ("Second", 2):
        options = {"cost": cost}
        qb.benchmark("mine:scripted", f"runs/{label}", ["4x4-1bit"], 1, options, label=label)
    assert qb.report("runs")[["label", "cost"]].values.tolist() == [["First", 1], ["Second", 2]]


def test_in_a_script_only_the_learner_and_its_helpers_count_as_its_source(tmp_path):
    def hash_of(helper, call):
        file = tmp_path / f"{helper}{call}.py"
        file.write_text(
            f"def helper():\n    return {helper}\n"
            "def learner(config, seed, steps):\n    yield helper()\n"
            f"resume = {call}\n"
        )
        names = {"__name__": "__main__"}
        exec(compile(file.read_text(), str(file), "exec"), names)
        return find_learner(names["learner"]).source_hash

    assert hash_of(1, False) == hash_of(1, True)
    assert hash_of(1, False) != hash_of(2, False)
