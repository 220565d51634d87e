import re

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.protocols.formulas import formula
from support import THREE_TO_ONE

X = np.arange(64)[:, None] >> np.arange(6) & 1
NAMES = list("abcdeg")


def value_of(text):
    """Work a formula out on all rows, as Python would."""
    names = dict(zip(NAMES, X.T, strict=True))
    names["atleast"] = lambda count, *votes: 1 * (sum(votes) >= count)
    names["maj"] = lambda *votes: 1 * (2 * sum(votes) > len(votes))
    code = re.sub(r"¬(\w)", r"(1 - \1)", text).translate(str.maketrans("⊕·;", "^&,"))
    return eval(code, names) + np.zeros(64, int)


@pytest.mark.parametrize(
    "text",
    [
        "0",
        "1",
        "a ⊕ c ⊕ 1",
        "a·b ⊕ g",
        "maj(a, b, c) ⊕ maj(d, e, g)",
        "maj(a, ¬b, c, d, e) ⊕ g ⊕ 1",
        "atleast(2; a, b, c, d)",
    ],
)
def test_a_formula_is_found_again_from_its_table(text):
    assert formula(value_of(text).astype(np.uint8), NAMES) == text


def test_any_formula_that_is_written_out_gives_its_table():
    rng, written = np.random.default_rng(0), 0
    for _ in range(300):
        first, second = rng.integers(2, size=(2, 8), dtype=np.uint8)
        table = first[np.arange(64) % 8] ^ second[np.arange(64) // 8]
        if "f(" not in (text := formula(table, NAMES)):
            written += 1
            assert value_of(text).tolist() == table.tolist()
    assert written > 100


def test_the_pyramid_reads_as_its_xors():
    boxes = qsb.SharedBoxes.entangled((2, 1))
    found = qsb.protocol(qsb.strategy("pyramid", field_size=2, shared=boxes))
    lines = str(found).splitlines()
    assert lines[3:7] == [
        "s0 = x0 ⊕ x1",
        "s1 = x2 ⊕ x3",
        "s2 = x0 ⊕ x2 ⊕ a0 ⊕ a1",
        "m0 = x0 ⊕ a0 ⊕ a2",
    ]
    assert lines[-1] == "gun 3: t0 = 0; t1 = 1; t2 = 1; shot = m0 ⊕ b1 ⊕ b2"
    assert "shot = m0 ⊕ b1 ⊕ b2" in found.plot().axes[1].texts[3].get_text()


def test_hybrid_reads_as_two_majorities():
    text = str(qsb.protocol(qsb.strategy("hybrid", shared=qsb.SharedBoxes.entangled())))
    blocks = re.search(r"s0 = maj\((.*)\) ⊕ maj\((.*)\)\n", text).groups()
    assert sorted(block.count("x") for block in blocks) == [7, 9]


def test_settings_of_several_bits_and_coins():
    text = str(qsb.protocol(qsb.strategy("three_to_one", **THREE_TO_ONE)))
    assert "s0[0] = x0 ⊕ x1\ns0[1] = x0 ⊕ x2\n" in text
    coins = qsb.strategy("majority", field_size=1, field_width=3, shared=qsb.SharedBoxes.coins(1))
    assert "Alice\nm0 = maj(x0, x1, x2)\n" in str(qsb.protocol(coins))
