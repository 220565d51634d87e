from types import SimpleNamespace

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import Fleet
from support import GAMES


def hashed(config):
    weights = np.random.default_rng(0).integers(
        1, 1009, (config.schedule.size, config.schedule.width)
    )
    return lambda rows: (rows.astype(int) @ weights) ** 2 % 1009 % 3 % 2


def test_the_tables_of_majority():
    found = qsb.protocol(qsb.strategy("majority", field_size=2, comms_size=2))
    assert found.codebook[:, :, 0].tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]
    assert found.messages.tolist() == [(field % 4 > 0) + 2 * (field > 3) for field in range(16)]
    assert str(found).splitlines()[2:] == [
        "00    10    01    11",
        ". .   # #   . .   # #",
        ". .   . .   # #   # #",
    ]
    figure = found.plot()
    assert (len(figure.axes[0].collections), figure._repr_png_()[:4]) == (4, b"\x89PNG")


@pytest.mark.parametrize(
    "game",
    [
        *(GAMES[name] for name in ("non-square", "pr boxes", "many settings", "coins")),
        {"field_size": 6, "fields": Fleet((3,))},
    ],
)
def test_a_protocol_makes_the_moves_of_its_policy(game):
    batch = qsb.batch_env(300, **game | {"actions": "bits"})
    policy, rows = hashed(batch.config), batch.reset(0)
    found = qsb.protocol(policy, config=batch.config)
    twin = qsb.batch_env(300, config=batch.config)
    twin.reset(0)
    for _ in batch.config.schedule.turns:
        ours, theirs = twin.step(found(rows)), batch.step(policy(rows))
        np.testing.assert_equal(ours, theirs)
        rows = theirs[0]
    assert str(found)


def test_with_boxes_it_shows_formulas_and_no_codebook():
    found = qsb.protocol(
        qsb.strategy("pyramid", field_size=1, field_width=2, shared=qsb.SharedBoxes.pr(1))
    )
    assert (found.codebook, found.messages) == (None, None)
    assert {"s0 = x0 ⊕ x1", "m0 = x0 ⊕ a0"} < set(str(found).splitlines())


@pytest.mark.parametrize(
    ("name", "game", "words"),
    [("random", {}, "not deterministic"), ("majority", {"field_size": 5}, "too large")],
)
def test_refusals(name, game, words):
    with pytest.raises(ValueError, match=words):
        qsb.protocol(qsb.strategy(name, **game))


def test_a_notebook_shows_a_protocol_and_a_heat_map():
    policy, shown = qsb.strategy("simple", field_size=2), []
    qsb.protocol(policy)._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert "Where Bob fires" in shown[0]
    assert qsb.communication(policy).heat_map()._repr_png_()[:4] == b"\x89PNG"


def test_a_talk_says_who_asks_what_and_what_each_answer_is_about():
    lines = qsb.protocol(qsb.strategy("best_classical", config=qsb.tasks()["4x4-lines"].config))
    _, first, asked, answers = str(lines).split("Turn ")
    assert "after 0   after 1\n0 0 0 0   0 1 2 3\n1 1 1 1   0 1 2 3" in asked
    assert not any(map(str.isdigit, first.split("\n", 1)[1]))
    # The first fields go by rows, and the answers to q0 to q3 are those rows.
    by_rows = [row.split() for row in answers.split("\n\n")[1].splitlines()[1:]]
    assert (np.array(by_rows) == "100").tolist() == np.kron(np.eye(4), np.ones(4)).tolist()
    assert lines.questions is None
    assert len(lines.plot().axes) == 4
