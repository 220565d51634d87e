"""The search for tables on up to 16 cells: where it starts from, and how long it runs."""

import math
from collections.abc import Iterator

import numpy as np

from qsb_pettingzoo.game.arrays import Integers, from_bits, to_bits
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.classical.bounds import matching_bound
from qsb_pettingzoo.theory.classical.codes import (
    MAX_COMPARED_BITS,
    TableCode,
    heard,
    signs,
    walsh_transform,
)
from scripts.search_codes import colouring, cosets, dense
from scripts.search_codes.annealing import Annealer, Scored
from scripts.search_codes.families import nordstrom_robinson

Size = tuple[int, int]  # cells and bits
Found = dict[Size, Scored]


def sizes(most_cells: int) -> list[Size]:
    """Each size comes after all that fit inside it."""
    return [(cells, bits) for cells in range(1, most_cells + 1) for bits in range(1, cells + 1)]


def search_clean(cells: int, bits: int, found: Found, rng: np.random.Generator) -> Scored:
    """The best code for fair cells and no noise, given those of the smaller sizes.

    It tries linear codes, unions of up to 32 of their cosets, and shorter codes with a cell added.
    """
    tables = list(_cuts_of_nordstrom_robinson(cells, bits))
    if (cells - 1, bits) in found and bits <= MAX_COMPARED_BITS:
        shorter = [found[cells - 1, bits][1], *_cuts_of_nordstrom_robinson(cells - 1, bits)]
        tables += [colouring.lengthen(words, cells - 1, 1000, rng) for words in shorter]
    tries = [(TableCode(cells, bits, words).margin(0.5, 1.0), words) for words in tables]
    ceiling = matching_bound(GameLayout(1, bits, field_width=cells)) or 1.0
    for linear_bits in range(bits, max(bits - 6, 0), -1):
        moves = linear_bits + 2 ** (bits - linear_bits)
        for _ in range(int(np.clip(2**19 // moves >> cells - linear_bits, 1, 24))):
            distance, words = cosets.search_union(cells, bits, linear_bits, 12 * moves, rng)
            tries.append((cells - 2 * distance, words))
        if math.isclose(_best(tries)[0], cells * (2 * ceiling - 1)):
            break
    return _best(tries)


def search_game(
    probability: float,
    noise: float,
    most_cells: int,
    neighbours: list[Found],
    rng: np.random.Generator,
    fresh: bool = True,
) -> Found:
    """The best table of each size for one game, starting from those of similar games.

    With `fresh` it also starts from scratch, which is most of the work.
    """
    found: Found = {}
    for cells, bits in sizes(most_cells):
        starts = [other[cells, bits][1] for other in neighbours if (cells, bits) in other]
        starts += _side_by_side(found, cells, bits)
        if bits <= MAX_COMPARED_BITS:
            annealer = Annealer(cells, bits, probability, noise, rng)
            if (cells - 1, bits) in found:
                extra = rng.integers(2, size=2**bits) << cells - 1
                starts.append(found[cells - 1, bits][1] | extra)
            if 0 < noise < 0.1:
                starts += [annealer.relabel(words, 400) for words in starts[:2]]
            tries = [annealer.settle(words) for words in starts]
            if fresh:
                tries += _from_scratch(annealer, cells, bits, probability, noise)
            found[cells, bits] = _best([*tries, annealer.reheat(_best(tries)[1], 25)])
        elif noise == 0 and bits < cells:
            codes = [TableCode(cells, bits, words) for words in starts]
            code = max(codes, key=lambda code: code.margin(probability, 1.0))
            if probability != 0.5 and fresh:
                code = dense.improve(code, probability, 60, rng)
            found[cells, bits] = code.margin(probability, 1.0), code.words
    return found


def leaning(code: TableCode, probability: float, strength: float) -> TableCode:
    """Invert the cells that make a code best under a bias; for fair cells this changes nothing."""
    fields = np.arange(2**code.cells)
    messages = from_bits(code.encode(to_bits(fields, code.cells), strength))
    means = heard(signs(code.words, code.cells), strength)
    margins = (means[messages] * signs(fields, code.cells)).sum(axis=1)
    probs = field_probs(np.bitwise_count(fields), code.cells, probability)
    by_inversion = walsh_transform(walsh_transform(margins) * walsh_transform(probs))
    return TableCode(code.cells, code.bits, code.words ^ by_inversion.argmax())


def _from_scratch(
    annealer: Annealer, cells: int, bits: int, probability: float, noise: float
) -> Iterator[Scored]:
    """K-means suits biased cells, and simple rules suit fair cells under noise.

    Large tables get less work as they cost more, and the usual games on 4 × 4 get most.
    """
    large = bits > 8
    for _ in range(4 if cells == 16 and bits in (2, 4, 8) and probability in (0.5, 0.3) else 1):
        yield annealer.fresh(60 if large else 150)
        if 1 < bits <= 5 and probability < 0.5:
            yield annealer.fresh(150)
        if bits > 1 and noise > 0 and probability >= (0.5 if large else 0.3):
            ruled = annealer.from_rules(cells * (12 if large or probability < 0.5 else 36))
            yield from (ruled, annealer.reheat(ruled[1], 25))


def _side_by_side(found: Found, cells: int, bits: int) -> list[Integers]:
    """The best two smaller tables as one, if there are any."""
    pairs = [
        (margin + other[0], own_cells, words, other[1])
        for (own_cells, own_bits), (margin, words) in found.items()
        if (other := found.get((cells - own_cells, bits - own_bits)))
    ]
    if not pairs:
        return []
    _, shift, lower, upper = max(pairs, key=lambda pair: pair[0])
    return [(upper[:, None] << shift | lower).ravel()]


def _cuts_of_nordstrom_robinson(cells: int, bits: int) -> Iterator[Integers]:
    """Keep the codewords that are 0 on the first cells, and drop those cells and the last ones."""
    dropped = 8 - bits
    if 0 <= dropped <= 3 and 13 <= cells + dropped <= 16:
        words = to_bits(nordstrom_robinson(), 16)
        yield from_bits(words[~words[:, :dropped].any(axis=1), dropped : dropped + cells])


def _best(tries: list[Scored]) -> Scored:
    return max(tries, key=lambda scored: scored[0])
