import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import SharedQubits

TWO_TO_ONE = qsb.strategy("best_quantum", field_size=1, field_width=2, shared=SharedQubits())


def test_it_prints_the_measurements():
    lines = [" ".join(line.split()) for line in str(qsb.protocol(TWO_TO_ONE)).splitlines()]
    assert {"10 +0.707 X -0.707 Y", "1 0 -1.000 Y", "0 1 +1.000 X"} < set(lines)
    game = {"field_size": 1, "field_width": 3, "comms_size": 3, "shared": SharedQubits()}
    lines = str(qsb.protocol(qsb.strategy("simple", **game))).splitlines()
    assert ["100", "10", "always", "0"] in [line.split() for line in lines]


def test_it_draws_one_pair():
    alice, bob = qsb.protocol(TWO_TO_ONE).plot().axes
    assert "4 of 4 moves measure" in alice.get_title()
    tips = {text.get_text(): text.get_position_3d() for text in bob.texts}
    np.testing.assert_allclose([tips["0"], tips["1"]], 1.12 * np.eye(3)[:2])


def test_it_is_a_policy_with_the_same_score():
    game = {"field_size": 1, "field_width": 3, "comms_size": 2, "shared": SharedQubits(2, "all")}
    found = qsb.protocol(qsb.strategy("best_quantum", **game))
    assert qsb.evaluate(found).win_rate == pytest.approx(0.5 + 6**-0.5, abs=1e-6)
    assert found.codebook is found.messages is None
    for call in (found.plot, lambda: found.circuit([0, 0, 0], 0)):
        with pytest.raises(ValueError, match="pair"):
            call()
