"""examples/jax_ppo.py."""

import math
import runpy
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import qsb_pettingzoo as qsb
from qsb_baselines.learners.transcripts import TranscriptNetworks
from quick_jit import quick_jit

example = runpy.run_path(str(Path(__file__).parents[2] / "examples/jax_ppo.py"))


def test_it_learns_to_ask_and_to_answer(training_seed):
    config = qsb.GameConfig(field_size=2, question_size=1)
    points = example["jax_ppo"](config, training_seed, 2**19)
    (_, untrained), *_, (games, trained) = points
    before, after = (qsb.evaluate(each, config=config).win_rate for each in (untrained, trained))
    assert (games, before < 0.7, after > 0.74) == (2**19, True, True)  # 0.6875 with no question


def test_its_loss_is_ppos():
    """Both moves have the probability ½ now, and had ¼ and 1. The advantages are +1 and −1."""
    zeros = jnp.zeros(2, int)
    old = example["Transition"](None, zeros, jnp.log(jnp.array([0.25, 1])), zeros)
    halves = jnp.log(jnp.full((2, 2), 0.5))
    loss = example["ppo_loss"](halves, jnp.zeros(2), old, jnp.array([1.0, 0]), 0.1)
    assert loss == pytest.approx(-(1.2 - 0.8) / 2 + 0.5 - 0.1 * math.log(2), abs=1e-6)


def test_probabilities_are_summed_in_full_precision():
    config, key = qsb.GameConfig(question_size=4), jax.random.key(0)
    params = jax.eval_shape(lambda: example["init_params"](config, key))
    traced = jax.make_jaxpr(lambda params: example["rollout"](config, params, key))(params)
    sums = [
        step.params["precision"]
        for step in traced.eqns
        if step.primitive.name == "dot_general" and step.invars[0].aval.shape == (15, 16)
    ]
    assert sums == [(jax.lax.Precision.HIGHEST,) * 2]


def test_its_networks_are_those_of_general_ippo():
    config = qsb.GameConfig(field_size=2, talk="A1 B2 A1")
    shapes = jax.eval_shape(lambda: example["init_params"](config, jax.random.key(0)))
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda like: rng.normal(0, 0.3, like.shape).astype("f4"), shapes)
    ours = TranscriptNetworks(config, example["HIDDEN"])
    batch = qsb.batch_env(50, config=config)
    observations = batch.reset(seed=0)
    for turn, network, theirs in zip(config.turns, ours.networks, params, strict=True):
        for name, weights in network.named_parameters():
            # The example's outputs go by transcript and then by move, and ours the other way.
            groups = turn.transcripts if name.startswith("output") else 1
            values = theirs[name].reshape(groups, -1, theirs[name].shape[1]).T
            weights.data[0] = torch.tensor(values).flatten(1)
        logits = ours.outputs(turn, ours.inputs(turn.agent, torch.tensor(observations)))
        log_probs, _ = quick_jit(partial(example["forward"], config, params, turn))(observations.T)
        assert np.allclose(log_probs, logits.detach().log_softmax(dim=0), atol=1e-4)
        observations = batch.step(np.arange(50) % 2**turn.bits)[0]
