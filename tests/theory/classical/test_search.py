"""The search that writes the stored codes."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from qsb_pettingzoo.theory.classical.library import FILE, stored
from support import optimum_by_brute_force


@pytest.fixture
def script(monkeypatch):
    """Import a script, which is not installed with the package."""
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    return lambda name: importlib.import_module(f"scripts.{name}")


@pytest.mark.slow
def test_a_small_search_repeats_and_finds_the_optimum(script, tmp_path, monkeypatch):
    command = script("search_codes.__main__")
    monkeypatch.setattr(command, "PROBABILITIES", (0.5, 0.3))
    monkeypatch.setattr(command, "NOISES", (0.0, 0.1))
    monkeypatch.setattr(command.selection, "_JUDGED_CELLS", 4)
    for name in ("one.npz", "two.npz"):
        command.main(tmp_path / name, seed=1, cells=4)
    assert (tmp_path / "one.npz").read_bytes() == (tmp_path / "two.npz").read_bytes()
    found = command.tables.search_game(0.3, 0.1, 4, [], np.random.default_rng(0))
    assert 0.5 + found[4, 2][0] / 8 == pytest.approx(optimum_by_brute_force(4, 2, 0.3, 0.1))


@pytest.mark.slow
@pytest.mark.parametrize("cells", range(3, 13))
def test_the_file_holds_the_codes_that_prove_the_two_bit_optimum(script, cells):
    """`python -m scripts.check_codes` goes on to 16 cells."""
    assert script("check_codes").holds_the_two_bit_optima(cells)


def test_the_file_is_read_as_it_was_written(tmp_path):
    with (tmp_path / "copy.npz").open("wb") as stream:
        stored().write(stream)
    with np.load(FILE) as original, np.load(tmp_path / "copy.npz") as copy:
        assert all(np.array_equal(original[name], copy[name]) for name in original)
