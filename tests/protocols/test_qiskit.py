"""Run by `make test-frameworks`, where Qiskit is installed."""

import itertools

import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
import state_vector
from qsb_pettingzoo import SharedQubits
from support import near

primitives = pytest.importorskip("qiskit.primitives")
SHOTS = 4000


def shots(protocol, cells):
    """How often Qiskit's simulator fires, by field and gun."""
    fields = list(itertools.product((0, 1), repeat=cells))
    circuits = [protocol.circuit(field, gun) for field in fields for gun in range(cells)]
    sampler = primitives.StatevectorSampler(seed=np.random.default_rng(0))
    results = sampler.run(circuits, shots=SHOTS).result()
    fired = [result.data.shot.get_counts().get("1", 0) / SHOTS for result in results]
    return np.array(fields), np.reshape(fired, (-1, cells))


@pytest.mark.parametrize(
    "game",
    [
        {"shared": SharedQubits(2)},
        {"shared": SharedQubits(1, visibility=0.95), "channel_noise": 0.05},
    ],
)
def test_the_circuit_of_a_learned_policy_wins_as_often_as_evaluate_says(training_seed, game):
    run = qb.train("born", training_seed, 600_000, {"restarts": 2}, field_size=2, **game)
    fields, fired = shots(qsb.protocol(run.policy), 4)
    won = np.where(fields, fired, 1 - fired).mean()
    print(f"Qiskit {won:.4f}, evaluate {run.score.win_rate:.4f}")
    assert near(won, run.score.win_rate, fired.size * SHOTS)
    assert won > qsb.limits(field_size=2, **game).classical_best


@pytest.mark.parametrize(("pairs", "observables"), [(2, "all"), (3, "anticommuting")])
def test_the_circuit_of_a_random_policy_on_each_field_and_gun(pairs, observables):
    qubits = SharedQubits(pairs, observables, 0.8)
    weights = np.random.default_rng(0).normal(size=(8, len(qubits.operators)))

    def policy(rows):
        return np.sin(rows @ weights)

    found = qsb.protocol(policy, field_size=1, field_width=2, channel_noise=0.2, shared=qubits)
    fields, fired = shots(found, 2)
    expected = state_vector.wins(policy, 2, 0.5, 1, 0.2, pairs, observables, 0.8)[1]
    assert near(np.where(fields, fired, 1 - fired), expected, SHOTS)
