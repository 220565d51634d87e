"""The qubit engines: against NumPy, against the number of pairs, and beside `eigh`."""

import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

import qsb_pettingzoo as qsb
from timing import best_seconds, check, finish

BATCH = 4096
Round = Callable[[], object]  # plays a whole batch of games


def random_actions(qubits: qsb.SharedQubits) -> Any:
    return np.random.default_rng(0).uniform(-1, 1, (BATCH, len(qubits.operators))).astype("f4")


def engine(qubits: qsb.SharedQubits, bits: int = 1) -> Round:
    batch, actions = qsb.batch_env(BATCH, comms_size=bits, shared=qubits), random_actions(qubits)
    batch.reset(0)
    return lambda: [batch.step(actions)[2] for _ in range(bits + 1)]


def vectorised(qubits: qsb.SharedQubits) -> Round:
    """The same 4 × 4 game in NumPy: the closed form, no loop, and the same checks."""
    rng, rows, actions = np.random.default_rng(0), np.arange(BATCH), random_actions(qubits)

    def measure(given: Any) -> tuple[Any, Any]:
        """The probability of a 1 by itself, and 1 / |z| where the outcome is not fixed."""
        if given.shape != actions.shape or not np.isfinite(given).all():
            raise ValueError("bad actions")
        offset, squares = given[:, 0], np.einsum("bk,bk->b", given[:, 1:], given[:, 1:])
        radius, floor = np.sqrt(squares), 1e-6 * np.sqrt(squares + offset**2)
        upper, lower = offset + radius > floor, offset - radius > floor
        return 0.5 * upper + 0.5 * lower, (upper != lower) / radius

    def play() -> Any:
        fields = np.unpackbits(np.frombuffer(rng.bytes(2 * BATCH), np.uint8)).reshape(BATCH, 16)
        guns = rng.integers(16, size=BATCH)
        alice = np.zeros((BATCH, 36), np.float32)
        alice[:, :16] = fields
        alice[:, 33] = alice[:, 35] = 1
        del alice  # as a caller would, so that its memory is still in the cache for Bob's
        prob, scale = measure(actions)
        sent = rng.random(BATCH) < prob
        hers, signed = actions.copy(), np.where(sent, scale, -scale)
        bob = np.zeros((BATCH, 36), np.float32)
        bob[rows, 16 + guns] = 1
        bob[:, 32] = sent
        bob[:, 34] = bob[:, 35] = 1
        prob, scale = measure(actions)
        overlap = np.einsum("bk,bk->b", hers[:, 1:], actions[:, 1:]) * signed * scale
        shots = rng.random(BATCH) < prob + qubits.visibility * overlap / 2
        return (fields[rows, guns] == shots).astype(float)

    return play


def eigh(qubits: qsb.SharedQubits, calls: int) -> Round:
    size = 2**qubits.pairs
    parts = np.random.default_rng(0).normal(size=(BATCH, size, 2 * size)).view(complex)
    matrices = parts + parts.conj().mT
    return lambda: [np.linalg.eigh(matrices) for _ in range(calls)]


for pairs in (1, 8):
    ours, numpy = best_seconds(
        engine(qubits := qsb.SharedQubits(pairs)), vectorised(qubits), rounds=40
    )
    print(f"{pairs} pair(s): {BATCH / ours:,.0f} games a second")
    check(f"{pairs} pair(s) against vectorised NumPy", numpy / ours, 3)

counts, rounds, peaks = [1, 8, 64, 512], [], []
for pairs in counts:
    tracemalloc.start()
    rounds.append(engine(qsb.SharedQubits(pairs)))
    rounds[-1]()
    peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
times = best_seconds(*rounds)
for pairs, seconds, peak in list(zip(counts, times, peaks, strict=True))[1:]:
    check(f"{pairs} pairs: time per pair, over that of one", seconds / pairs / times[0], 1, True)
    check(f"{pairs} pairs: memory per pair, over that of one", peak / pairs / peaks[0], 1, True)

for pairs in (2, 4):
    qubits = qsb.SharedQubits(pairs, "all")
    ours, theirs = best_seconds(engine(qubits, bits=2), eigh(qubits, calls=3), rounds=3)
    print(f"two bits, {pairs} pairs, all observables: {BATCH / ours:,.0f} games a second")
    check("its share of the speed of one batched eigh a turn", theirs / ours)
finish()
