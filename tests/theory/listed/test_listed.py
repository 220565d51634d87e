"""The limits for listed fields."""

import functools
import itertools

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import FieldSet, Fleet
from qsb_pettingzoo.theory.listed import scores, search
from qsb_pettingzoo.theory.listed.problem import Problem

# Fleet((3, 2)), computed without this package: the side, the bits and the proven optimum.
OPTIMA = [(3, 1, 0.691358), (3, 2, 0.783951), (3, 3, 0.864198), (3, 4, 0.932099)]
OPTIMA += [(4, 1, 0.717803), (4, 4, 0.875)]


def random_game(seed, noise):
    """Few enough cells to try every code, with weights that are whole on even seeds."""
    rng = np.random.default_rng(seed)
    cells, bits = (
        [(7, 1), (4, 2), (3, 2)][seed % 3] if noise else [(8, 1), (5, 2), (4, 3)][seed % 3]
    )
    count = int(rng.integers(12, 40))
    weights = rng.random(count) ** 2 if seed % 2 else rng.integers(1, 5, count)
    fields = FieldSet(rng.random((count, 1, cells)) < rng.uniform(0.3, 0.7), weights)
    biased = qsb.GameConfig(layout=qsb.GameLayout(1, bits, 0.9, noise, field_width=cells))
    return qsb.GameConfig(config=biased, fields=fields)


@functools.cache
def brute_force(config):
    """Try every table for Bob, with Alice's best reply to each."""
    noise, size = config.channel_noise, 2**config.comms_size
    words = np.array(list(itertools.product((0, 1), repeat=config.layout.cells)))
    messages = np.array(list(itertools.product((0, 1), repeat=config.comms_size)))
    channel = np.where(messages[:, None] == messages, 1 - noise, noise).prod(axis=2)
    right = (config.fields.fields == words).mean(axis=2)
    places = range(len(words))
    tables = (
        itertools.product(places, repeat=size) if noise else itertools.combinations(places, size)
    )
    return (config.fields.weights @ (right[:, list(tables)] @ channel).max(axis=2)).max()


def problem_of(config):
    fields, noise = config.fields, min(config.channel_noise, 1 - config.channel_noise)
    return Problem(fields.fields[:, 0], fields.weights, config.comms_size, noise)


@pytest.mark.parametrize(("side", "bits", "value"), OPTIMA)
def test_a_fleets_optima(side, bits, value):
    game = {"field_size": side, "comms_size": bits, "fields": Fleet((3, 2))}
    known = qsb.limits(**game)
    assert known.no_message == pytest.approx({3: 0.555556, 4: 0.6875}[side], abs=5e-7)
    assert known.classical_best == pytest.approx(value, abs=5e-7)
    assert (known.proven, known.classical_bound) == (True, known.classical_best)
    score = qsb.evaluate(qsb.strategy("best_classical", **game))
    assert score.exact and score.win_rate == pytest.approx(known.classical_best, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bits", "found", "ceiling"), [(2, 0.779119, 0.787121), (3, 0.828598, 0.833239)]
)
def test_an_independent_code_and_ceiling_are_met_or_beaten(bits, found, ceiling):
    known = qsb.limits(comms_size=bits, fields=Fleet((3, 2)))
    assert found - 5e-7 <= known.classical_best <= known.classical_bound <= ceiling
    assert known.proven == (bits == 2)


@pytest.mark.parametrize(("seed", "noise"), [*itertools.product(range(6), [0, 0.1, 0.75])])
def test_weighted_fields_against_every_strategy(seed, noise):
    config = random_game(seed, noise)
    known, optimum = qsb.limits(config=config), brute_force(config)
    assert known.classical_best == pytest.approx(optimum, abs=1e-12)
    assert known.classical_bound >= optimum - 1e-15
    assert known.proven or (noise and config.comms_size > 1)
    assert max(known.no_message, known.majority) <= known.classical_best <= known.classical_bound
    for name, rate in [("majority", known.majority), ("best_classical", known.classical_best)]:
        score = qsb.evaluate(qsb.strategy(name, config=config))
        assert score.win_rate == pytest.approx(rate, abs=1e-12)


@pytest.mark.parametrize(
    ("seed", "noise"), [*((seed, 0) for seed in range(12)), (0, 0.1), (3, 0.2)]
)
def test_branching_finds_the_optimum_from_a_poor_code_and_poor_prices(seed, noise, monkeypatch):
    monkeypatch.setattr(search, "_ROUNDS", 0)
    monkeypatch.setattr(search, "_BRANCH_STEPS", seed % 4)
    config = random_game(seed, noise)
    problem = problem_of(config)
    found = search.Search(problem, np.arange(problem.size))
    least = (1 - brute_force(config)) * problem.cells
    assert least - 1e-10 <= found.least_loss() <= least
    assert problem.loss(found.words) == pytest.approx(least, abs=1e-12)


@pytest.mark.parametrize(("seed", "noise"), [*itertools.product(range(4), [0, 0.1])])
def test_a_search_that_is_cut_short_still_gives_a_ceiling(seed, noise, monkeypatch):
    monkeypatch.setattr(search, "_ROUNDS", 1 + seed)
    monkeypatch.setattr(search, "_MAX_WORK", 0)
    config = random_game(seed, noise)
    problem = problem_of(config)
    least = search.Search(problem, np.arange(problem.size)).least_loss()
    assert 0 < least <= (1 - brute_force(config)) * problem.cells


def test_a_bound_is_rounded_to_whole_weights_on_the_safe_side():
    fields = np.eye(3, dtype=np.uint8)
    sevenths = Problem(fields, np.array([1, 2, 4]) / 7, 1, 0)
    assert not sevenths.rules_out(2 / 7 + 1e-13, 3 / 7)
    assert sevenths.rules_out(2 / 7 + 1e-9, 3 / 7)
    assert sevenths.certain(2 / 7 + 1e-13) == pytest.approx(2 / 7)
    assert sevenths.certain(2 / 7 + 1e-9) == pytest.approx(3 / 7)
    nearly = Problem(fields, np.array([1 + 1e-10, 2, 4 - 1e-10]) / 7, 1, 0)
    assert not nearly.rules_out(3 / 7 - 1e-9, 3 / 7)


@pytest.mark.parametrize(("seed", "noise"), [(2, 0), (1, 0.1)])
def test_annealing_alone_finds_the_optimum_and_repeats(seed, noise):
    config = random_game(seed, noise)
    problem = problem_of(config)
    words = search.annealed(problem)
    assert 1 - problem.loss(words) / problem.cells == pytest.approx(brute_force(config), abs=1e-12)
    np.testing.assert_array_equal(words, search.annealed(problem))


@pytest.mark.parametrize(
    ("cells", "bits", "p", "noise"),
    [
        (4, 1, 0.3, 0.1),
        (4, 2, 0.5, 0),
        (7, 4, 0.5, 0),
        (8, 1, 0.7, 0),
        (4, 2, 0.5, 0.5),
        (3, 2, 1, 0),
    ],
)
def test_a_set_of_all_fields_has_the_optimum_of_independent_cells(cells, bits, p, noise):
    layout = qsb.GameLayout(1, bits, p, noise, field_width=cells)
    config = qsb.GameConfig(layout=layout)
    free = qsb.limits(config=config)
    listed = qsb.limits(config=config, fields=FieldSet.of(config=config))
    assert free.proven and listed.proven
    for name in ("no_message", "majority", "classical_best", "classical_bound"):
        assert getattr(listed, name) == pytest.approx(getattr(free, name), abs=1e-12)


@pytest.mark.parametrize(
    "game",
    [
        {"field_size": 5, "comms_size": 3, "channel_noise": 0.8},
        {"comms_size": 5},
        {"fields": FieldSet.of(enemy_probability=0.4)},
        {"question_size": 1, "comms_size": 3},
        {"question_size": 3, "comms_size": 2, "field_size": 3},
    ],
)
def test_other_games_get_two_scores_and_no_search(game, monkeypatch):
    monkeypatch.setattr(scores, "_searched", None)
    game = {"fields": Fleet((3, 2))} | game
    given = {name: rate for name, rate in vars(qsb.limits(**game)).items() if rate}
    assert list(given) == ["no_message", "majority"]
    score = qsb.evaluate(qsb.strategy("majority", **game))
    assert given["majority"] == pytest.approx(score.win_rate, abs=1e-12)
    with pytest.raises(ValueError, match="2048 fields"):
        qsb.strategy("best_classical", **game)


def test_one_search_serves_every_form_of_a_game():
    game = {"field_size": 3, "fields": Fleet((3, 2))}
    known, searches = qsb.limits(**game), scores._searched.cache_info().misses
    assert qsb.limits(**game, channel_noise=1, shared=qsb.SharedQubits(1)) == known
    policy = qsb.strategy("best_classical", **game, shared=qsb.SharedQubits(1), spaces="role")
    assert qsb.evaluate(policy).win_rate == pytest.approx(known.classical_best)
    assert scores._searched.cache_info().misses == searches
