"""Kernels that play one turn of every game. Games run along the last axis, so loops vectorise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.support.jit import kernel

Array = NDArray[Any]


@kernel
def unpack(actions: Array, limit: int, bits: Array, width: int) -> bool:
    """Spread integer actions over `bits`; False unless all are in [0, limit), a power of two."""
    seen = 0
    for place in range(width):
        row = bits[place]
        for game in range(len(actions)):
            seen |= actions[game]
            row[game] = actions[game] >> place & 1
    return not seen & -limit


@kernel
def send(bits: Array, own: Array, other: Array, flips: Array) -> None:
    """Record bits in the sender's rows, and with the flips in the receiver's."""
    for place in range(len(own)):
        message, flip, sent, received = bits[place], flips[place], own[place], other[place]
        for game in range(len(message)):
            sent[game] = message[game]
            received[game] = message[game] ^ flip[game]


@kernel
def choose_settings(bits: Array, choices: int, chosen: Array, shown: Array) -> None:
    """Wrap each box's bits to a setting below `choices`, and record it as a number and as bits."""
    boxes, games = chosen.shape
    width = len(shown) // boxes
    for box in range(boxes):
        setting = chosen[box]
        setting[:] = 0
        for place in range(width):
            row = bits[box * width + place]
            for game in range(games):
                setting[game] |= row[game] << place
        if choices < 1 << width:
            for game in range(games):
                setting[game] %= choices
        for place in range(width):
            row = shown[box * width + place]
            for game in range(games):
                row[game] = setting[game] >> place & 1


@kernel
def answer_bob(
    her_settings: Array,
    his_settings: Array,
    draws: Array,
    disagreement: Array,
    alice: Array,
    bob: Array,
) -> None:
    """Give Bob his outcomes, from Alice's, for the boxes of one round."""
    for box in range(len(bob)):
        hers, his, draw = her_settings[box], his_settings[box], draws[box]
        for game in range(bob.shape[1]):
            differ = draw[game] < disagreement[np.uint32(hers[game]), np.uint32(his[game])]
            bob[box, game] = alice[box, game] ^ differ


@kernel
def shoot(shots: Array, fields: Array, guns: Array, targets: Array, wins: Array) -> None:
    """Record the cell under each gun, and 1.0 where the shot equals it."""
    packed = fields.reshape(-1)
    if fields.shape[1] == 2:  # the usual field is one number, so its loop vectorises
        numbers = packed.view(np.uint16)
        for game in range(len(guns)):
            targets[game] = np.uint32(numbers[game]) >> (guns[game] & 15) & 1
    else:
        for game in range(len(guns)):
            targets[game] = fields[game, np.uint32(guns[game] >> 3)] >> (guns[game] & 7) & 1
    for game in range(len(guns)):
        wins[game] = targets[game] == shots[game]
