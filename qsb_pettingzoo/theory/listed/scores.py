"""The scores of the scripted strategies on listed fields, the best code among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Integers, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.theory.classical.blocks import (
    Blocks,
    block_sizes,
    channel_strength,
    equal_blocks,
)
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS, TableCode
from qsb_pettingzoo.theory.classical.planner import best_plan
from qsb_pettingzoo.theory.classical.talks import on_equal_runs
from qsb_pettingzoo.theory.listed.problem import ROUNDING, Problem

MAX_BITS = 4
MAX_FIELDS = 2048
_CHUNK_CELLS = 2**22


@dataclass(frozen=True)
class Found:
    """A code, its exact win rate, a ceiling on all codes, and whether the two meet."""

    code: TableCode
    win_rate: float
    ceiling: float
    proven: bool


def enemy_probs(fields: Bits, weights: Floats) -> Floats:
    """The probability (N,) of an enemy on each cell, for fields (F, N) with probabilities (F,)."""
    return np.asarray(np.einsum("f,fn->n", weights, fields)).clip(0, 1)


def no_message(fields: Bits, weights: Floats) -> float:
    """The win rate of guessing each cell's likelier value."""
    probs = enemy_probs(fields, weights)
    return float(np.maximum(probs, 1 - probs).mean())


def majority(fields: Bits, weights: Floats, config: GameConfig) -> float:
    """The win rate of the `majority` strategy."""
    runs = on_equal_runs(config, equal_blocks).split
    cells = config.cells
    sizes = np.concatenate([np.tile(block_sizes(run.plan), run.count) for run in runs])
    step = max(1, _CHUNK_CELLS // cells)
    leads = 0.0
    for start in range(0, len(fields), step):
        part = slice(start, start + step)
        enemies = np.add.reduceat(fields[part], sizes.cumsum() - sizes, axis=1, dtype=np.int64)
        leads += (weights[part] * np.abs(2 * enemies - sizes).sum(axis=1)).sum()
    return min(1.0, 0.5 + channel_strength(config.channel_noise) * float(leads) / (2 * cells))


def best_code(config: GameConfig) -> Found | None:
    """The best code that we find; None with a question, or for too large or unlisted fields."""
    cells = config.cells
    bits = config.comms_size
    if config.question_size or cells > MAX_TABLE_CELLS or bits > MAX_BITS:
        return None
    listed = listed_fields(config)
    if listed is None or len(listed[0]) > MAX_FIELDS:
        return None
    # As bytes the arrays can be a key, so games that differ in nothing else share one search.
    noise = min(config.channel_noise, 1 - config.channel_noise)
    return _searched(listed[0].tobytes(), listed[1].tobytes(), bits, noise)


@lru_cache(maxsize=256)
def _searched(field_bytes: bytes, weight_bytes: bytes, bits: int, noise: float) -> Found:
    # Numba is slow to import.
    from qsb_pettingzoo.theory.listed.search import Search, annealed

    weights = np.frombuffer(weight_bytes)
    fields = np.frombuffer(field_bytes, np.uint8).reshape(len(weights), -1)
    problem = Problem(fields, weights, bits, noise)
    start = min(*_known_codes(problem), annealed(problem), key=problem.loss)
    search = Search(problem, start)
    least = max(0.0, search.least_loss())
    words = min(start, search.words, key=problem.loss)
    loss = problem.loss(words)
    cells = problem.cells
    code = TableCode(cells, bits, words)
    return Found(code, 1 - loss / cells, 1 - least / cells, loss - least <= 3 * ROUNDING)


def _known_codes(problem: Problem) -> list[Integers]:
    """Guessing, majority, and the best stored plan for independent cells of the same density."""
    probs = enemy_probs(problem.fields, problem.weights)
    cells = problem.cells
    bits = problem.bits
    density = round(float(probs.mean()), 9)
    stored = best_plan(GameLayout(1, bits, density, problem.noise, field_width=cells))[0]
    swap = (2**cells - 1) * (density > 0.5)  # plans take 1 as the rarer value
    return [
        np.full(problem.size, from_bits(probs > 0.5)),
        _words(equal_blocks(cells, bits), bits),
        _words(stored, bits) ^ swap,
    ]


def _words(plan: Sequence[Blocks], bits: int) -> Integers:
    """Bob's word for each message of a plan, with 0 on the cells that it leaves to a guess."""
    messages = to_bits(np.arange(2**bits), bits)
    words = np.zeros(2**bits, np.int64)
    cell = bit = 0
    for part in (each for each in plan for _ in range(each.count)):
        own = messages[:, bit : bit + part.bits]
        for place in range(part.cells):
            shots = part.code.decode(own, np.full(len(own), place)) if part.code else own[:, 0]
            words |= shots.astype(np.int64) << cell + place
        cell += part.cells
        bit += part.bits
    return words
