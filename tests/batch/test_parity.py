"""Given the same draws, the engine and `GameEnv` play the same games."""

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.game.arrays import from_bits
from qsb_pettingzoo.game.config import as_observed
from qsb_pettingzoo.game.match import Match
from support import GAMES, random_move, same_draws

COUNT = 21
_rng = np.random.default_rng(0)
LAYOUTS = {
    f"random {number}": {
        "field_size": int(_rng.integers(2, 70)),
        "field_width": int(_rng.integers(2, 40)),
        "comms_size": int(_rng.integers(1, 5)),
        "enemy_probability": _rng.random(),
        "channel_noise": _rng.random(),
    }
    for number in range(8)
} | {"long rows": {"field_size": 131}}


@pytest.mark.parametrize(
    ("name", "count"), [*((name, COUNT) for name in GAMES | LAYOUTS), ("default", 514)]
)
def test_observations_and_rewards_agree_exactly(name, count):
    batch, rng = qsb.batch_env(count, **(GAMES | LAYOUTS)[name]), np.random.default_rng(0)
    config, games = batch.config, batch._games
    observations = batch.reset(seed=0)
    for _ in range(3):
        matches = [Match(config) for _ in range(count)]
        for row, match in enumerate(matches):
            match.deal(same_draws(games, row), games.fields[row] if config.fields else None)
        for turn in config.schedule.turns:
            assert batch.agent == turn.agent
            for agent in (qsb.ALICE, qsb.BOB):
                expected = np.array([match.observe(agent) for match in matches])
                np.testing.assert_array_equal(games.observe(agent), expected, strict=True)
                if agent == turn.agent:
                    np.testing.assert_equal(observations, as_observed(expected, config, agent))
            actions = random_move(config, turn, rng, count)
            if config.actions == "discrete" and not config.qubits:
                actions = from_bits(actions)
            over = [match.play(action) for match, action in zip(matches, actions, strict=True)]
            observations, rewards, done = batch.step(actions)
            assert over == [done] * count
            assert rewards.tolist() == [match.reward * done for match in matches]
        assert not any(match.rng.left for match in matches)
