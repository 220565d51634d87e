import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import qsb_baselines
import qsb_pettingzoo
from qsb_pettingzoo import qsb_v0, sanity, scenarios

ROOT = Path(__file__).parents[1]
PROBES = "bandit multiagent spaces password memory stochastic squared"
# Each of these is a promise: names may be added here, and never taken away.
PUBLIC = {
    qsb_pettingzoo: "ALICE BOB GameConfig GameEnv GameLayout SharedBoxes SharedQubits"
    " batch_env best_reply communication cross_play policy recurrent stochastic "
    "env evaluate jax_env jaxmarl_env limits parallel_env protocol qsb_v0 raw_env strategy tasks",
    qsb_v0: "env parallel_env raw_env",
    scenarios: "ConstantHazard DistanceDecayedHazard Entity FieldSet Fleet Gridworld Gun Hazard "
    "RewardModel Ship Water ZeroMeanHazardShock",
    sanity: " ".join(["env_creator", *(f"make_{name}" for name in PROBES.split())]),
    qsb_baselines: "benchmark leaderboard load_policy native_vec_env report sb3_policy_kwargs "
    "supersuit_vec_env sweep train learner load_weights TalkPolicy",
}


@pytest.mark.parametrize("module", PUBLIC, ids=lambda module: module.__name__)
def test_the_public_names_exist_and_are_in_the_reference(module):
    assert sorted(module.__all__) == sorted(PUBLIC[module].split())
    for name in module.__all__:
        assert getattr(module, name).__doc__
    shown = qsb_pettingzoo if module is qsb_v0 else module
    reference = (ROOT / "docs/reference.rst").read_text()
    assert f".. automodule:: {shown.__name__}\n   :members:" in reference


def test_importing_and_playing_load_nothing_heavy():
    script = """if True:
        import sys, qsb_pettingzoo, qsb_pettingzoo.scenarios, qsb_baselines.cli.main
        env = qsb_pettingzoo.env("ansi")
        env.reset(), env.step(0), env.render()
        heavy = {"jax", "numba", "torch", "matplotlib", "pygame", "PIL", "scipy"}
        print(*heavy & set(sys.modules))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.split() == []


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions, and those for types alone, count too."""
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
        for file in (ROOT / "qsb_pettingzoo").rglob("*.py")
    }
    imports = {
        module: {
            submodule if (submodule := f"{node.module}.{alias.name}") in files else node.module
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for module, file in files.items()
    }
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= set(files)


def test_the_citation_names_this_version():
    assert f"\nversion: {qsb_pettingzoo.__version__}\n" in (ROOT / "CITATION.cff").read_text()
