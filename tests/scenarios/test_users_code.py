"""A user's reward model, field generator or policy means the same in every form."""

import gymnasium
import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.evaluation import thresholds
from qsb_pettingzoo.scenarios import ConstantHazard, RewardModel
from support import play


class DoublesOne:
    def compute_reward(self, cell, gun, shot, draws):
        return 2 * super().compute_reward(cell, gun, shot, draws)


class DoublesMany:
    def compute_reward_batch(self, cells, guns, shots, draws):
        return 2 * super().compute_reward_batch(cells, guns, shots, draws)


class ByMixin(DoublesOne, ConstantHazard):
    pass


class ChildOfMixin(ByMixin):
    pass


class ByOwnMethod(ConstantHazard):
    def compute_reward(self, cell, gun, shot, draws):
        return 2 * super().compute_reward(cell, gun, shot, draws)


class ByBatchAlone(DoublesMany, ConstantHazard):
    pass


class ByBoth(DoublesMany, DoublesOne, ConstantHazard):
    pass


class NeverExposed(ConstantHazard):
    def exposure(self, guns):
        return np.zeros(len(guns))


@pytest.mark.parametrize(
    ("kind", "reward", "exact"),
    [
        (ByOwnMethod, 1.5, False),
        (ByMixin, 1.5, False),
        (ChildOfMixin, 1.5, False),
        (ByBatchAlone, 1.5, False),
        (ByBoth, 1.5, False),
        (NeverExposed, 0.75, True),
    ],
)
def test_an_override_counts_alike_in_every_form(kind, reward, exact, monkeypatch):
    monkeypatch.setattr(thresholds, "REWARD_DRAWS", 100)  # every draw gives the same reward
    game = {"field_size": 1, "enemy_probability": 1, "reward_model": kind([(0, 0)], 0, 0.25)}
    policy, batch = qsb.strategy("majority", **game), qsb.batch_env(1, **game)
    batch.step(policy(batch.reset(0)))
    score = qsb.evaluate(policy, seed=0)
    assert (play(qsb.env(**game), policy), *batch.step([1])[1], score.mean_reward) == (reward,) * 3
    assert score.reward_exact == exact


class ReturnsItsDraws(RewardModel):
    def __init__(self):
        self.returned = []

    def compute_reward(self, cell, gun, shot, draws):
        return draws[0]

    def compute_reward_batch(self, cells, guns, shots, draws):
        self.returned.append(draws[:, 0].tolist())
        return draws[:, 0]


class KeepsOneArray(ReturnsItsDraws):
    def compute_reward_batch(self, *games):
        rewards = vars(self).setdefault("rewards", np.empty(5))
        rewards[:] = super().compute_reward_batch(*games)
        return rewards


@pytest.mark.parametrize("kind", [ReturnsItsDraws, KeepsOneArray])
@pytest.mark.parametrize("form", ["batch", "vector"])
def test_rewards_stay_as_the_model_gave_them(form, kind):
    model = kind()
    env = qsb.batch_env(5, reward_model=model)
    if form == "vector":
        env = gymnasium.make_vec("qsb/Team-v0", 5, autoreset_mode="SameStep", reward_model=model)
    env.reset(seed=0)
    rewards = [env.step(np.zeros(5, int))[1] for _ in range(6)]
    assert [each.tolist() for each in rewards[1::2]] == model.returned


class Scribbles(RewardModel):
    """The 0/1 match, from methods that overwrite their arguments."""

    def compute_reward(self, cell, gun, shot, draws):
        return cell == shot

    def expected_reward(self, cells, guns, shots):
        cells[:] = guns[:] = shots[:] = 0


@pytest.mark.slow
def test_a_model_cannot_change_the_games_that_it_scores():
    score = qsb.evaluate(qsb.strategy("majority", field_size=2), seed=0, reward_model=Scribbles())
    assert score.mean_reward == pytest.approx(11 / 16, abs=0.005)


def test_a_generator_and_a_policy_may_use_their_arrays_again():
    kept, actions = np.ones((4, 1, 1), np.uint8), np.ones((4, 1), np.uint8)
    batch = qsb.batch_env(4, field_size=1, fields=lambda rng, count, shape: kept, actions="bits")
    batch.reset(0)
    kept[:] = 0
    batch.step(actions)
    actions[:] = 0
    assert batch._games.message(qsb.BOB).all()
    assert batch.step(actions + 1)[1].all()


def test_a_strategy_guesses_the_likelier_value_of_a_generators_cells():
    def mostly_ones(rng, count, shape):
        return rng.random((count, *shape)) < 0.9

    score = qsb.evaluate(qsb.strategy("simple", field_size=2, fields=mostly_ones), 10_000, 0)
    assert score.win_rate == pytest.approx((1 + 3 * 0.9) / 4, abs=0.01)


def test_a_printed_score_has_the_mean_reward():
    hazard = ConstantHazard([(0, 0)], penalty=0.5)
    score = qsb.evaluate(qsb.strategy("simple", field_size=1, reward_model=hazard))
    assert "mean reward 0.750000 (exact)" in str(score)  # He always wins, and fires half the time.
