import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qsb_baselines.cli.main import main
from qsb_baselines.cli.sanity import SanityCommand
from qsb_baselines.sanity import RECIPES, flattened
from qsb_pettingzoo import ALICE, BOB, sanity


def run(capsys, flags):
    status = main(["sanity", *flags.split()])
    return status, *capsys.readouterr()


def test_the_quickest_probes_are_learned(capsys, training_seed):
    status, out, err = run(capsys, f"--probes bandit multiagent --seed {training_seed} --json")
    report = json.loads(out)
    assert (status, report["passed"], list(report["probes"])) == (0, True, ["bandit", "multiagent"])
    assert all(result["score"] >= 0.9 for result in report["probes"].values())
    assert "multiagent" in err


def test_a_probe_that_is_not_learned_fails_the_command(capsys, training_seed):
    status, out, _ = run(capsys, f"--probes memory --steps 1 --seed {training_seed}")
    (row,) = (line.split() for line in out.splitlines() if "memory" in line)
    assert (status, row[1]) == (1, "FAIL")
    assert float(row[2]) < 0.7


def test_a_seed_fixes_the_score(capsys, training_seed):
    flags = "--probes bandit multiagent --steps 1 --json --seed"
    reports = [json.loads(run(capsys, f"{flags} {training_seed + s}")[1]) for s in (0, 0, 1)]
    first, again, other = ([p["score"] for p in each["probes"].values()] for each in reports)
    assert first == again != other


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--probes bandit memroy", "did you mean 'memory'"),
        ("--probes", "probes must list one or more"),
        ("--seed -1", "seed must be"),
        ("--steps 0", "steps must be"),
    ],
)
def test_bad_flags_stop_it_before_training(capsys, flags, message):
    status, out, err = run(capsys, flags)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_every_probe_has_a_recipe_and_runs_by_default():
    names = {name.removeprefix("make_") for name in sanity.__all__} - {"env_creator"}
    assert set(RECIPES) == set(SanityCommand().probes) == names


def test_flattening_keeps_every_part():
    env = flattened(sanity.make_spaces())
    env.reset(seed=0)
    for _ in range(20):
        seen, _ = env.reset()
        assert env.observation_space(ALICE).contains(seen[ALICE])
        # The keys' order: role (2), flat (3), image (4).
        actions = {agent: np.array([o[2:5].sum(), o[5:].sum()]) > 0 for agent, o in seen.items()}
        assert env.step(actions)[4][BOB]["score"] == 1


@pytest.mark.slow
def test_ranks_and_reports_need_no_torch(tmp_path):
    stored = Path(__file__).with_name("stored")
    code = f"""if True:
        import sys
        from qsb_baselines.cli.main import main
        assert main(["leaderboard"]) == 0
        assert "matplotlib" not in sys.modules
        assert main(["report", r"{stored}/format_3/sweep", "--out", r"{tmp_path}"]) == 0
        assert "torch" not in sys.modules"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
