"""The inner loops of both searches. Each adds in a fixed order, so all machines round alike."""

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Integers, Numbers
from qsb_pettingzoo.support.jit import kernel


@kernel
def anneal(
    words: Integers,
    cells_by_field: Bits,
    weights: Floats,
    channel: Numbers,
    flips: Integers,
    allowances: Floats,
) -> None:
    """Change `words` (K,) to the best code that is met on a walk from them.

    Args:
        cells_by_field: The fields as (N, F).
        channel: The probability (K, K) that a message arrives as another, in whole units.
        flips: The steps (S, 2), each a word's place and a cell. A cell of N + j stands for
            swapping that word with word j.
        allowances: A step is taken unless it adds more than its allowance (S,) to the loss.
    """
    cells, count = cells_by_field.shape
    size = len(words)
    now = words.copy()
    wrong = np.zeros((size, count), np.int32)  # by word and field
    means = np.zeros((size, count), np.int32)  # the same by sent message, times the channel's unit
    for place in range(size):
        for cell in range(cells):
            for field in range(count):
                wrong[place, field] += cells_by_field[cell, field] ^ (now[place] >> cell & 1)
        for sent in range(size):
            for field in range(count):
                means[sent, field] += channel[sent, place] * wrong[place, field]
    change = np.zeros(count, np.int32)
    least = np.zeros(count, np.int32)
    shares = np.zeros(size, np.int32)  # how much of the change each sent message takes
    loss = best = np.inf
    for step in range(len(flips)):
        place = flips[step, 0]
        cell = flips[step, 1]
        other = cell - cells
        if other < 0:
            bit = now[place] >> cell & 1
            for field in range(count):
                change[field] = 1 - 2 * (cells_by_field[cell, field] ^ bit)
        else:
            for field in range(count):
                change[field] = wrong[other, field] - wrong[place, field]
        for field in range(count):
            least[field] = 2**31 - 1
        for sent in range(size):
            share = channel[sent, place] - (channel[sent, other] if other >= 0 else 0)
            shares[sent] = share
            for field in range(count):
                mean = np.int32(means[sent, field] + share * change[field])
                least[field] = min(least[field], mean)
        tried = 0.0
        for field in range(count):
            tried += weights[field] * least[field]
        if tried > loss + allowances[step]:
            continue
        loss = tried
        for sent in range(size):
            share = shares[sent]
            for field in range(count):
                means[sent, field] += share * change[field]
        for field in range(count):
            wrong[place, field] += change[field]
        if other < 0:
            now[place] ^= 1 << cell
        else:
            now[place], now[other] = now[other], now[place]
            for field in range(count):
                wrong[other, field] -= change[field]
        if loss < best:
            best = loss
            for place in range(size):
                words[place] = now[place]


@kernel
def savings(distances: Bits, weights: Floats, prices: Floats) -> Floats:
    """For each word (C,), the weighted sum of max(0, price − distance).

    The distances are (F, C), and the weights and the prices (levels, F).
    """
    total = np.zeros(distances.shape[1])
    for field in range(len(distances)):
        for level in range(len(weights)):
            weight = weights[level, field]
            price = prices[level, field]
            for word in range(len(total)):
                total[word] += weight * max(price - distances[field, word], 0.0)
    return total
