"""Search for codes, and write the file that the package reads: `python -m scripts.search_codes`.

The work is fixed by the arguments and not by the clock, and every draw follows from the seed.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tyro

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.support.checks import check_int
from qsb_pettingzoo.support.files import replacing
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS, GroupedCode, TableCode
from qsb_pettingzoo.theory.classical.library import FILE, Library, Stored
from scripts.search_codes import cosets, families, selection, tables, two_bits

Entry = tuple[Stored, Floats]  # a code and its forecast

PROBABILITIES = (0.5, 0.4, 0.3, 0.2, 0.1)
SLIGHT_BIAS = 0.45  # the codes for fair cells also serve this
NOISES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3)
DERIVED_NOISES = (0.02, 0.3)  # for biased cells, these start only from the neighbouring games
LONG_NOISES = (0.0, 0.05, 0.1, 0.2)


def main(out: Path = FILE, seed: int = 0, cells: int | None = None) -> None:
    """Search for codes, and write them to a file.

    Args:
        out: Where the file goes.
        seed: The same seed gives the same codes.
        cells: For a quick trial, search only for tables on up to this many cells, 3 to 16.
    """
    most_cells = MAX_TABLE_CELLS if cells is None else check_int("cells", cells, 3, MAX_TABLE_CELLS)
    check_int("seed", seed, 0)
    optimal: list[Entry] = [
        (code, selection.table_forecast(code, strength))
        for size in range(3, most_cells + 1)
        for code, strength in two_bits.optimal_codes(size)
    ]
    entries = [*optimal, *table_entries(most_cells, seed)]
    if cells is None:
        entries += [_entry(code, 0.0, fair=True) for code in families.linear_tables()]
        entries += [*second_attempts(seed), *long_entries(seed)]
    kept = {*range(len(optimal)), *selection.useful(_library(entries))}
    with replacing(out) as stream:
        _library([refined(*entries[number]) for number in sorted(kept)]).write(stream)
    print(f"Wrote {len(kept)} codes to {out}")


def table_entries(most_cells: int, seed: int) -> Iterator[Entry]:
    """Tables for each game of a grid, searched from the fair and clean corner out, then back."""
    clean: tables.Found = {}
    for cells, bits in tables.sizes(most_cells):
        if 2 < bits < cells:
            clean[cells, bits] = tables.search_clean(cells, bits, clean, _rng(seed, 0, cells, bits))
    found: dict[tuple[int, int], tables.Found] = {}
    grid = list(itertools.product(range(len(PROBABILITIES)), range(len(NOISES))))
    for outward in (True, False):
        for row, column in grid if outward else grid[::-1]:
            probability, noise = PROBABILITIES[row], NOISES[column]
            print(f"Tables for p = {probability}, noise {noise}", file=sys.stderr)
            near = [(row, column - 1), (row - 1, column), (row, column + 1), (row + 1, column)]
            starts = [clean] * (row == 0 and outward)
            starts += [found[game] for game in [(row, column), *near] if game in found]
            rng = _rng(seed, 1, row, column, outward)
            fresh = outward and (row == 0 or noise not in DERIVED_NOISES)
            found[row, column] = tables.search_game(
                probability, noise, most_cells, starts, rng, fresh
            )
    for (row, column), best in found.items():
        for (cells, bits), (_, words) in best.items():
            if bits > 1:
                yield _entry(TableCode(cells, bits, words), NOISES[column], fair=row == 0)


def second_attempts(seed: int) -> Iterator[Entry]:
    """Try again, for fair cells and no noise, at the sizes where attempts differ most."""
    for cells, bits in ((15, 5), (16, 5)):
        _, words = tables.search_clean(cells, bits, {}, _rng(seed, 0, cells, bits))
        yield _entry(TableCode(cells, bits, words), 0.0, fair=True)


def long_entries(seed: int) -> Iterator[Entry]:
    """Codes beyond 16 cells, for fair cells."""
    print("Long codes", file=sys.stderr)
    linear = list(families.golay_codes())
    for cells in range(MAX_TABLE_CELLS + 1, 65):
        for checks in range(5, min(cells - 3, 16 if cells <= 36 else 14) + 1):
            bits, rng = cells - checks, _rng(seed, 2, cells, checks)
            steps = bits * (10 if checks <= 11 else 3)
            linear.append(cosets.search_linear(cells, bits, steps, rng))
    for code in linear:
        yield code, selection.long_forecast(code, code.margin(0.5, 1.0), 1.0)
    for noise in LONG_NOISES:
        for grouped, margin in families.grouped_codes(1 - 2 * noise):
            yield grouped, selection.long_forecast(grouped, margin, 1 - 2 * noise)


def refined(code: Stored, forecast: Floats) -> Entry:
    """An entry with a closer forecast, which takes too long to make for codes that are not kept."""
    return code, selection.fitted_forecast(code) if isinstance(code, GroupedCode) else forecast


def _entry(code: TableCode, noise: float, fair: bool) -> Entry:
    if fair:
        code = tables.leaning(code, SLIGHT_BIAS, 1 - 2 * noise)
    return code, selection.table_forecast(code, 1 - 2 * noise)


def _library(entries: list[Entry]) -> Library:
    return Library([code for code, _ in entries], [forecast for _, forecast in entries])


def _rng(*key: int) -> np.random.Generator:
    """Each part of the search has its own stream, so that changing one leaves the others alone."""
    return np.random.default_rng([int(part) for part in key])


if __name__ == "__main__":
    tyro.cli(main)
