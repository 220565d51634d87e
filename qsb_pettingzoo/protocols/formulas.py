"""Write a truth table as an XOR of simple parts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits, to_bits

_MOST_TERMS = 4  # of a part that is written out


def formula(table: Bits, names: Sequence[str]) -> str:
    """A formula for the table (2**V,), in whose row number bit i is the variable `names[i]`.

    Parts with no variable in common are XORed. Each is a variable, a majority or another threshold,
    a few products, or else f(its variables).
    """
    terms = np.flatnonzero(_normal_form(table))
    parts = []
    constant = int(table[0])
    for mask in _independent_sets(terms):
        used = [place for place in range(len(names)) if mask >> place & 1]
        # With the other variables at 0, the other parts are 0.
        own = table[to_bits(np.arange(2 ** len(used)), len(used)) @ 2 ** np.array(used)] ^ table[0]
        text, flipped = _part(own, [names[place] for place in used])
        parts.append(text)
        constant ^= flipped
    if constant:
        parts.append("1")
    return " ⊕ ".join(parts) or "0"


def _normal_form(table: Bits) -> Bits:
    """The coefficient (2**V,) of each product of variables, by Möbius's transform."""
    terms = table.copy()
    for place in range(len(table).bit_length() - 1):
        halves = terms.reshape(-1, 2, 2**place)
        halves[:, 1] ^= halves[:, 0]
    return terms


def _independent_sets(terms: NDArray[np.intp]) -> list[int]:
    """The smallest sets of variables, as bit masks, that no product crosses."""
    masks = []
    left = int(np.bitwise_or.reduce(terms))
    while left:
        mask = left & -left
        while (wider := int(np.bitwise_or.reduce(terms[terms & mask > 0]))) != mask:
            mask = wider
        masks.append(mask)
        left &= ~mask
    return masks


def _part(table: Bits, names: list[str]) -> tuple[str, int]:
    """Words for a table that is 0 in its first row, and 1 if they give its opposite."""
    terms = np.flatnonzero(_normal_form(table))
    inputs = to_bits(np.arange(len(table)), len(names))
    if len(names) > 2 and len(terms) > 1 and (found := _threshold(table, inputs, names)):
        return found
    if len(terms) > _MOST_TERMS:
        return f"f({', '.join(names)})", 0
    return " ⊕ ".join("·".join(np.compress(inputs[term], names)) for term in terms), 0


def _threshold(table: Bits, inputs: Bits, names: list[str]) -> tuple[str, int] | None:
    """The table or its opposite as "at least k of these hold", with the fewest negations."""
    against = inputs[table > 0].mean(axis=0) < 0.5
    flipped = int(against.mean() > 0.5)
    against = against ^ bool(flipped)
    table = table ^ np.uint8(flipped)
    votes = (inputs ^ against).sum(axis=1)
    needed = votes[table > 0].min()
    if not np.array_equal(votes >= needed, table):
        return None
    listed = ", ".join(
        f"¬{name}" if sign else name for sign, name in zip(against, names, strict=True)
    )
    is_majority = 2 * needed == len(names) + 1
    return f"maj({listed})" if is_majority else f"atleast({needed}; {listed})", flipped
