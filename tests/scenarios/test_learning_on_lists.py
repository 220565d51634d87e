"""Learners on listed fields."""

import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import FieldSet, Fleet
from qsb_pettingzoo.theory.listed import scores

# One bit tells these apart, though no cell or majority does.
FIELDS = FieldSet([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, 1], [1, 1]]], [4, 3, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "settings"),
    [("seesaw", {"options": {"scripted": False}}), ("codebook", {"steps": 2**16})],
)
def test_the_learners_that_know_the_model_take_a_field_set(algo, settings, training_seed):
    run = qb.train(algo, field_size=2, fields=FIELDS, seed=training_seed, **settings)
    assert run.score.exact and run.score.win_rate == pytest.approx(1 - 1 / 32)


def test_a_run_on_a_field_set_is_stored_with_its_fields(tmp_path):
    run = qb.train("seesaw", field_size=2, fields=FIELDS, out=tmp_path / "run")
    assert qsb.evaluate(qb.load_policy(run.folder)).win_rate == pytest.approx(run.score.win_rate)
    assert qb.load_policy(run.folder).config.fields.weights == pytest.approx(FIELDS.weights)


@pytest.mark.slow
def test_training_on_a_fleet_searches_for_its_limits_once(command):
    scores._searched.cache_clear()
    printed = command(
        "qsb-baselines train --algo seesaw --field-size 2 --fleet 2 --steps 4 --out run"
    )
    optimum = qsb.limits(field_size=2, fields=Fleet((2,))).classical_best
    assert "classical optimum" in printed and f"{optimum:.4f}" in printed
    assert scores._searched.cache_info().misses == 1
