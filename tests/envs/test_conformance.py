import warnings

import pettingzoo
import pytest
from pettingzoo import test as suite

import qsb_pettingzoo as qsb
from qsb_pettingzoo import qsb_v0
from support import GAMES

# To these checks, each of these is like another game but for its sizes and probabilities.
ALIKE = {"certain", "empty", "64 floats", "81 cells", "20 bits", "pr boxes", "qubits", "question"}


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize("name", [name for name in GAMES if name not in ALIKE])
@pytest.mark.slow
def test_pettingzoo_suite(name):
    game = GAMES[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if {"spaces", "actions"} & set(game) else "error")
        suite.api_test(qsb.env(**game))
        suite.parallel_api_test(qsb.parallel_env(**game))
        suite.seed_test(lambda: qsb.env(**game))
        suite.parallel_seed_test(lambda: qsb.parallel_env(**game))
        suite.state_test(qsb.env(**game), qsb.parallel_env(**game))
        suite.render_test(lambda render_mode: qsb.env(render_mode, **game))


def test_usual_entry_points():
    assert type(qsb_v0.env()) is qsb_v0.raw_env is qsb.raw_env
    assert isinstance(qsb_v0.parallel_env(), pettingzoo.ParallelEnv)
    assert qsb.env().metadata["is_parallelizable"] is False


@pytest.mark.skipif(
    not hasattr(pettingzoo, "make"), reason="PettingZoo has no registry before 1.27"
)
@pytest.mark.parametrize(("form", "base"), [("aec", "AECEnv"), ("parallel", "ParallelEnv")])
def test_registry(form, base):
    env = pettingzoo.make(form, "qsb/qsb-v0", field_size=2)
    assert isinstance(env, getattr(pettingzoo, base))
    assert env.observation_space(qsb.BOB).shape == (12,)
