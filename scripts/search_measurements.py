"""Search for the measurements that `best_quantum` plays, and add them to measurements.npz.

Usage: python scripts/search_measurements.py    (seeded; about five minutes on one core)
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_pettingzoo.game.arrays import Floats, to_bits
from qsb_pettingzoo.game.born import directions
from qsb_pettingzoo.protocols.measurements import QubitProtocol
from qsb_pettingzoo.theory.quantum import frames

DATA = Path(frames.__file__).with_name("measurements.npz")
# Cells, bits and pairs, with all observables, where the see-saw may beat frames and majorities;
# each with any options that it needs.
TABLED: dict[tuple[int, int, int], dict[str, float]] = {
    (6, 1, 2): {},
    (7, 1, 2): {},
    (8, 1, 2): {},
    (5, 2, 1): {"restarts": 800},  # few starts lead to the best
    (5, 2, 2): {},
}


def climb(vectors: Floats, signs: NDArray[Any], rounds: int) -> tuple[float, Floats]:
    """The see-saw on a frame: each vector turns to the mean of Alice's directions, signed."""
    for _ in range(rounds):
        sums = signs @ vectors.astype(signs.dtype)
        lengths = np.sqrt(np.einsum("fk,fk->f", sums, sums)).clip(min=1e-20)
        vectors = directions(signs.T @ (sums / lengths[:, None]))
    return float(lengths.mean(dtype=float)), vectors


def best_frame(cells: int, pairs: int, rng: np.random.Generator) -> Floats:
    """Many short climbs, of which the better ones go on."""
    signs = 2.0 * to_bits(np.arange(2 ** (cells - 1)), cells) - 1  # a field stands for its negative
    found = [directions(rng.normal(size=(cells, 2 * pairs + 1))) for _ in range(48 // pairs**2 + 3)]
    quick = signs.astype(np.float32)
    for rounds in (200, 600):
        ranked = sorted((climb(start, quick, rounds) for start in found), key=lambda each: -each[0])
        found = [vectors for _, vectors in ranked[: len(ranked) // 4 + 1]]
    return climb(found[0], signs, 600)[1]


def main() -> None:
    rng = np.random.default_rng(0)
    arrays = dict(frames.stored())  # This keeps what search_optima.py found.
    for cells in range(4, frames.MAX_STORED_CELLS + 1):
        for pairs in range(1, cells // 2):
            arrays[f"frame {cells} {pairs}"] = best_frame(cells, pairs, rng)
    for (cells, bits, pairs), own in TABLED.items():
        options = {"scripted": False, "restarts": 24, "stages": 1, "tolerance": 1e-11} | own
        game = qsb.GameConfig(
            field_size=1, field_width=cells, comms_size=bits, shared=qsb.SharedQubits(pairs, "all")
        )
        run = qb.train("seesaw", options=options, config=game)
        print(f"{cells} cells, {bits} bits, {pairs} pairs: {run.score.win_rate:.6f}")
        if run.policy is not None and isinstance(found := qsb.protocol(run.policy), QubitProtocol):
            for player, agent in (("alice", qsb.ALICE), ("bob", qsb.BOB)):
                arrays[f"{player} {cells} {bits} {pairs}"] = found.actions(agent)
    np.savez_compressed(DATA, allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
