"""Given the same draws, the engine and `GameEnv` play the same games."""

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.game.bits import from_bits
from qsb_pettingzoo.game.config import as_observed
from qsb_pettingzoo.game.match import Match
from support import GAMES, random_move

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


class Replay:
    """A generator that hands out given uniforms."""

    def __init__(self, uniforms):
        self.left = list(uniforms)

    def random(self, size):
        count = int(np.prod(size))
        drawn, self.left = self.left[:count], self.left[count:]
        return np.reshape(drawn, size)


def same_draws(games, row):
    """Uniforms that lead `GameEnv` to the engine's draws for one game, in its own order."""
    config, boxes, almost_one = games.config, games.schedule.boxes, 1 - 2**-53
    hers, his, reward = np.split(games.uniforms[:, row], [boxes, 2 * boxes])
    cells = np.where(games.fields[row], 0, almost_one)
    gun = (games.guns[row] + 0.5) / len(cells)
    flips = np.where(games.flips[:, row], 0, almost_one) if 0 < config.channel_noise < 1 else []
    if config.qubits:
        hers, his = np.split(games.uniforms[:, row], [config.comms_size])
        return Replay([*cells, gun, *hers, *flips, *his])
    return Replay([*cells, gun, *hers, *flips, *([] if games.schedule.coins else his), *reward])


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
