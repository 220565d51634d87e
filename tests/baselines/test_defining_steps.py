"""The step that makes each method what it is, checked without a run of training."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built
from qsb_baselines.learners.games import Batch, RestartGames
from qsb_baselines.learners.heads import Categorical, Gaussian
from qsb_baselines.learners.ippo import Step, lambda_returns
from support import near

SMALL = {"field_size": 2, "comms_size": 2}


def begun(algo, options, **game):
    """An untrained learner, and a batch of games for it."""
    learner = built(algo, None, options, **game)
    torch.manual_seed(0)
    batch = Batch(learner.config, learner.options.batch_size, 0)
    batch.deal()
    return learner, batch


def first_gradient(learner):
    """The gradient of a learner's first update."""
    gradients = []
    learner.optimizer.register_step_pre_hook(lambda *_: gradients.append(gradient(learner.model)))
    torch.manual_seed(0)
    learner.train_stage(0, 0)
    return gradients[0]


def calls_of(owner, name):
    """A list that gathers the arguments of each call of a method."""
    calls, method = [], getattr(owner, name)
    setattr(owner, name, lambda *arguments: calls.append(arguments) or method(*arguments))
    return calls


def gradient(module):
    return torch.cat([w.grad.flatten() for w in module.parameters() if w.grad is not None])


def set_all(module, value):
    for weights in module.parameters():
        weights.data.fill_(value)


def test_categorical_symbols_are_drawn_and_scored_by_their_probabilities():
    torch.manual_seed(0)
    head, probs = Categorical(4, 2), torch.tensor([[4, 1, 1, 2], [1, 1, 2, 4]]) / 8
    outputs = probs.log().view(8, 1).expand(8, 20_000)
    shares = np.stack([np.bincount(row) for row in head.sample(outputs)]) / 20_000
    assert near(shares, probs.numpy(), 20_000)
    log_prob, entropy = head.evaluate(outputs[:, :1], symbols := torch.tensor([[1], [2]]))
    assert (log_prob.exp().item(), entropy.item()) == pytest.approx((1 / 32, 3.5 * math.log(2)))
    assert head.moves(symbols).tolist() == [[1, 0, 0, 1]]


def test_gaussian_actions_are_drawn_and_scored_as_torchs_normal_has_it():
    torch.manual_seed(0)
    stds, means = torch.tensor([[0.5], [3.0]]), torch.tensor([[1.0], [-2.0]]).expand(2, 20_000)
    head, normal = Gaussian(stds.log()), torch.distributions.Normal(means, stds)
    actions = head.sample(means)
    assert actions.std(dim=1).tolist() == pytest.approx([0.5, 3], rel=0.03)
    log_probs, entropy = head.evaluate(means, actions)
    constant = math.log(2 * math.pi)
    assert torch.allclose(log_probs - constant, normal.log_prob(actions).sum(dim=0), atol=1e-5)
    assert float(entropy + constant + 1) == pytest.approx(float(normal.entropy()[:, 0].sum()))


@pytest.mark.parametrize(("played", "entropy_weight"), [(0, 0.1), (1, 0.3)])
def test_ppos_loss_is_the_one_worked_by_hand(played, entropy_weight):
    learner, batch = begun("ippo", {"batch_size": 4, "ent_coef": 0.2}, field_size=1)
    set_all(learner.model, 0)  # so each move has a probability of ½, and each value is 0
    step = learner.rollout(batch)[0][played]
    step = replace(step, log_probs=(0.5 / torch.tensor([1.5, 1.5, 0.5, 0.5])).log())
    advantages, returns = torch.tensor([1.0, -1, 1, -1]), torch.tensor([1.0, 0, 2, 0])
    loss = learner.loss(step, advantages, returns, slice(None), 0.5)
    # A ratio is clipped to 1 ± 0.2 only where that lowers the objective.
    objective, value_loss = (1.2 - 1.5 + 0.5 - 0.8) / 4, (1 + 0 + 4 + 0) / 4
    assert loss.item() == pytest.approx(value_loss - objective - entropy_weight * math.log(2))


def test_returns_follow_the_formula_of_gae():
    rewards, values = torch.tensor([1.0, 0.0]), torch.tensor([[0.1, 0.2], [0.6, 0.4], [0.8, 0.3]])
    trajectory = [Step(None, None, None, None, None, value) for value in values]
    errors = torch.cat([values[1:], rewards[None]]) - values
    *_, (_, first) = lambda_returns(trajectory, rewards, 0.5)
    assert torch.allclose(first, values[0] + errors[0] + errors[1] / 2 + errors[2] / 4)


@pytest.mark.parametrize("algo", ["ippo", "mappo"])
def test_only_in_mappo_does_alices_advantage_rely_on_the_value_of_bobs_turn(algo):
    learner, batch = begun(algo, {"batch_size": 64, "gae_lambda": 0, "n_epochs": 1}, **SMALL)
    (hers, his), rewards = learner.rollout(batch)
    losses = calls_of(learner, "loss")
    learner.update([hers, his], rewards, 1)
    (advantages,) = [call[1] for call in losses if call[0] is hers]
    raw = (his.values if algo == "mappo" else rewards) - hers.values
    assert torch.allclose(advantages, (raw - raw.mean()) / raw.std(), atol=1e-5)


@pytest.mark.parametrize(("algo", "sees_the_gun"), [("ippo", False), ("mappo", True)])
def test_only_mappos_critic_for_alice_sees_bobs_gun(algo, sees_the_gun):
    learner, batch = begun(algo, {"batch_size": 64}, **SMALL, enemy_probability=1)
    (hers, _), _ = learner.rollout(batch)
    assert bool(hers.values.std() > 1e-6) == sees_the_gun
    assert (hers.actor_inputs.choice, hers.actor_inputs.features.tolist()) == (
        None,
        [[1.0] * 64] * 4,
    )


@pytest.mark.parametrize(("options", "can"), [({}, True), ({"critic_inputs": "plain"}, False)])
def test_mappos_critic_can_represent_a_win(options, can):
    learner, batch = begun("mappo", options, comms_size=4)
    for weights in learner.actors.networks["bob_0"].parameters():
        weights.data *= 1e6  # so his shot follows from his gun and message
    (_, his), rewards = learner.rollout(batch)
    errors = []
    for gun in range(16):  # the critic is linear for each gun, so least squares gives its best fit
        games = his.critic_inputs.choice == gun
        features = his.critic_inputs.features[:, games].T.double().numpy()
        wins = rewards[games].double().numpy()
        errors += (features @ np.linalg.lstsq(features, wins)[0] - wins).tolist()
    assert np.allclose(errors, 0, atol=1e-6) == can


@pytest.mark.parametrize("algo", ["gumbel", "dru"])
def test_bobs_gradient_crosses_the_channel(algo):
    learner, batch = begun(algo, {"batch_size": 64}, **SMALL)
    learner.loss(batch, 1).backward()
    assert gradient(learner.actors.networks["alice_0"]).abs().max() > 1e-6


def test_gumbels_bob_hears_hard_symbols_drawn_from_alices_softmax():
    learner, batch = begun("gumbel", {"batch_size": 8192}, **SMALL)
    probs = np.array([4, 1, 1, 2]) / 8
    set_all(alice := learner.actors.networks["alice_0"], 0)
    alice.heads[0].bias.data[:] = torch.tensor(probs).log()
    inputs = calls_of(learner.actors, "inputs")
    learner.loss(batch, 1)
    message = inputs[-1][2].detach()[0]
    assert torch.allclose(message, message.round(), atol=1e-6)
    assert near(message.mean(dim=1).numpy(), probs, 8192)


@pytest.mark.parametrize(("remaining", "sigma"), [(1, 2), (0.25, 1.25)])
def test_drus_bob_hears_the_sigmoid_of_a_logit_plus_noise(remaining, sigma):
    learner, batch = begun(
        "dru", {"batch_size": 8192, "final_sigma": 1.0, "hidden": ()}, field_size=2
    )
    set_all(alice := learner.actors.networks["alice_0"], 0)
    alice.heads[0].bias.data[1] = 0.5
    inputs = calls_of(learner.actors, "inputs")
    learner.loss(batch, remaining)
    logits = inputs[-1][2].detach()[0, 1].logit()
    assert (logits.mean().item(), logits.std().item()) == pytest.approx((0.5, sigma), abs=0.1)


@pytest.mark.parametrize("algo", ["reinforce", "born"])
def test_a_baseline_cancels_a_constant_that_is_added_to_a_restarts_rewards(monkeypatch, algo):
    game = {"field_size": 2, "shared": qsb.SharedQubits() if algo == "born" else None}
    gradients, play = [], RestartGames.play
    for bonus in (0, torch.tensor([[3.0], [-2.0]])):
        monkeypatch.setattr(RestartGames, "play", lambda *move, bonus=bonus: play(*move) + bonus)
        gradients.append(first_gradient(built(algo, 1, {"restarts": 2, "batch_size": 64}, **game)))
    assert gradients[0].abs().max() > 1e-3
    assert torch.allclose(*gradients, atol=1e-6)


def relay_the_cell(learner, restart):
    """Make one of reinforce's restarts send the only cell, and shoot what arrives."""
    networks = learner.model.turns
    send, shoot = networks[len(networks) // 2 - 1], networks[-1]  # each player's last turn
    parts = learner.config.observation_slices
    send.inputs.data[restart, -1, parts["field"]] = 100
    shoot.inputs.data[restart, -1, parts["comm"]] = 100


def test_bob_takes_off_the_pad_that_alice_puts_on():
    equal_outcomes = qsb.SharedBoxes.from_table([[1, 1], [1, 1]])
    learner = built("reinforce", options={"restarts": 1}, field_size=1, shared=equal_outcomes)
    relay_the_cell(learner, 0)
    assert qsb.evaluate(learner.policy()).win_rate == 1


def test_a_search_holds_bobs_xor_at_first():
    options = {"prior": "search", "restarts": 2, "batch_size": 16}
    learner, _ = begun("reinforce", options, field_size=1, shared=qsb.SharedBoxes.entangled())
    for remaining, learns in ((0.6, False), (0.4, True)):
        games = RestartGames(learner.config, 2, 16, 0)
        played = learner.rollout(games, learner.model, lambda logits: logits > 0)
        learner.loss(*played, remaining).backward()
        assert (learner.model.turns[-1].inputs.grad is not None) == learns


def test_reinforces_playoff_picks_the_best_restart():
    learner = built("reinforce", 1, {"restarts": 5, "batch_size": 64}, field_size=1)
    set_all(learner.model, 0)
    relay_the_cell(learner, 3)
    learner.playoff(0.3, np.random.default_rng(0))
    assert qsb.evaluate(learner.policy()).win_rate == 1


def test_born_goes_on_with_the_best_restart_alone():
    options = {"restarts": 4, "batch_size": 256, "updates": 2, "trial": 0.5}
    learner = built("born", None, options, field_size=1, shared=qsb.SharedQubits())
    learner.model.alice.data[2, 0, 0, 0] = 20  # she sends the cell, and he shoots what arrives
    learner.model.bob.data[2, :, 0] = torch.tensor([-20, 20])
    learner.train_stage(0, 0)
    turns = calls_of(learner.model, "operators")
    learner.train_stage(1, 1)
    assert [restarts.tolist() for *_, restarts in turns] == [[2], [2]]
    assert qsb.evaluate(learner.policy()).win_rate == pytest.approx(1)


def test_born_explores_with_the_noise_that_its_smooth_rule_assumes():
    options = {"restarts": 1, "batch_size": 8192}
    learner, _ = begun("born", options, field_size=1, shared=qsb.SharedQubits())
    set_all(learner.model, 0)
    learner.model.bob.data[..., 0] = math.log(3)
    games = RestartGames(learner.config, 1, 8192, 0)
    learner.rollout(games, torch.tensor([0]))
    assert near(games.env.outcomes.mean(), 0.75, 8192)  # sigmoid(log 3)


def test_codebooks_alice_is_the_best_reply_to_bobs_table():
    policy = built("codebook", **SMALL, channel_noise=0.3).policy()
    table = np.reshape(qsb.protocol(policy).codebook, (4, 4))  # by received message and gun
    flips = np.bitwise_count(np.arange(4)[:, None] ^ np.arange(4))
    channel, fields = 0.3**flips * 0.7 ** (2 - flips), np.arange(16)[:, None] >> np.arange(4) & 1
    wins = (fields[:, None] == table).mean(axis=2) @ channel  # by field and sent message
    assert qsb.evaluate(policy).win_rate == pytest.approx(wins.max(axis=1).mean())


def test_codebook_moves_only_the_codeword_that_alice_would_send():
    options = {"restarts": 1, "batch_size": 16, "bias_warmup": 0}
    learner, batch = begun("codebook", options, field_size=1, enemy_probability=1)
    (table,) = learner.model
    table.data[:] = torch.tensor([[-0.9], [0.9]])
    learner.backward(learner.deal(batch), 1)
    assert (-table.grad.flatten() / table.grad.abs().sum()).tolist() == pytest.approx(
        [0, 1], abs=1e-6
    )


def test_codebook_keeps_the_best_restart():
    options = {"restarts": 4, "batch_size": 16, "learning_rate": 1e-6}
    learner = built("codebook", 1, options, field_size=1)
    set_all(learner.model, 1)
    learner.model[0].data[2, 0] = -1  # the only table with both shots
    learner.train_stage(0, 0)
    assert qsb.evaluate(learner.policy()).win_rate == 1


def test_the_seesaws_alice_measures_between_the_best_two_messages():
    solver = built("seesaw", **SMALL, shared=qsb.SharedQubits()).solver
    values = np.random.default_rng(0).normal(size=(50, 4, 4))  # by case, message and operator
    # Between two messages she earns the first one's value, and the positive part of their gap,
    # whose eigenvalues are its first number ± the length of the others.
    gaps = values[:, None] - values[:, :, None]
    lengths = np.linalg.norm(gaps[..., 1:], axis=-1)
    gains = ((gaps[..., 0] + lengths).clip(0) + (gaps[..., 0] - lengths).clip(0)) / 2
    best = (values[:, :, None, 0] + gains).max(axis=(1, 2))
    assert np.allclose((solver._respond(values, None) * values).sum(axis=(1, 2)), best)


def test_the_seesaw_keeps_its_best_start():
    learner = built("seesaw", 3, {"scripted": False}, field_size=1)
    results = iter([(learner.team(), torch.tensor(reward)) for reward in (1, 3, 2)])
    learner.solver.from_random = lambda restarts: next(results)
    list(learner.points(0, 0))
    assert learner.state()["reward"] == 3


def test_the_seesaws_curve_counts_the_starts_that_it_has_made():
    learner = built("seesaw", 7, {"scripted": False, "stages": 4}, field_size=1)
    starts = calls_of(learner.solver, "from_random")
    counts = [(steps, sum(count for (count,) in starts)) for steps in learner.points(0, 0)]
    assert counts == [(0, 0), (2, 2), (4, 4), (6, 6), (7, 7)]


@pytest.mark.parametrize(
    ("game", "alices", "bobs"),
    [  # Alice's field is 1, 0. Bob's gun is on the second cell, and his first bit is 1.
        ({}, [0.5, -0.5, 0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 4, 0, 1, 1]),
        (
            {"comms_size": 2},
            [0.5, -0.5, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0],
            [0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 4, -4],
        ),
        (
            {"shared": qsb.SharedQubits()},
            [0.5, -0.5, 0, 1, 0, 0, 0, 0, 1, 0],
            [0, 0, 0, 0, 0, 0, 0, 4, 0, 1],
        ),
    ],
)
def test_sb3s_inputs_are_centred_and_crossed(game, alices, bobs):
    config = qsb.GameConfig(field_size=1, field_width=2, **game)
    rest = [0] * (config.comms_size - 1)
    rows = torch.tensor([[1.0, 0, 0, 0, 0, *rest, 1, 0, 1], [0, 0, 0, 1, 1, *rest, 0, 1, 1]])
    inputs, space = qb.sb3_policy_kwargs(config=config), qb.native_vec_env(1, config=config)
    extractor = inputs["features_extractor_class"](
        space.observation_space, **inputs["features_extractor_kwargs"]
    )
    assert extractor(rows).tolist() == [alices, bobs]
