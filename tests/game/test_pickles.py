"""SB3 pickles a config with each model, so those of every release must load."""

import pickle
import pickletools
from pathlib import Path

import qsb_pettingzoo as qsb
from support import GAMES


def test_the_configs_that_version_0_3_0_pickled():
    stored = pickle.loads(Path(__file__).with_name("configs-0.3.0.pickle").read_bytes())
    assert len(stored) == 8
    for name, config in stored.items():
        assert config == qsb.GameConfig(**GAMES[name])
        assert config.schedule.turns == qsb.GameConfig(**GAMES[name]).schedule.turns
        assert qsb.evaluate(qsb.strategy("random", config=config), 10).games == 10


def test_a_pickled_config_names_only_public_classes():
    config = qsb.GameConfig(shared=qsb.SharedQubits())
    qsb.env(config=config).reset()
    words = {str(word) for _, word, _ in pickletools.genops(pickle.dumps(config))}
    modules = {word for word in words if word.startswith("qsb_")}
    assert modules == {"qsb_pettingzoo.game.config", "qsb_pettingzoo.game.qubits"}
