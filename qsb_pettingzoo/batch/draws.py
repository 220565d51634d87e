"""All the randomness in a batch of games, drawn at the deal.

Word i of a deal is SplitMix64 at position i after the deal's key. Biased bits need many words, so
they come from SFC64 generators, which are cheaper and which those words seed.
"""

import numpy as np

from qsb_pettingzoo.game.arrays import Numbers
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.scenarios.field_set import FieldSet
from qsb_pettingzoo.support.jit import kernel

U64 = np.uint64

_GAMMA = U64(0x9E3779B97F4A7C15)
_HALF = U64(2**63)
_ALL = U64(2**64 - 1)
_LOWEST_OF_EACH_BYTE = U64(0x0101010101010101)
_GENERATORS = 64  # run side by side, so that their loop vectorises
_DIGITS_FOR_ALL = 8  # after these, one bit in 256 is still undecided
_PLACES_PER_WORD = 64  # of the deal's words, set aside for each word of cells
_PLACES_PER_CHANNEL = 2**48  # Channels after the first take words far beyond all other draws.


def odds(config: GameConfig) -> Numbers:
    """What `deal` takes: the start, stop and probability of the cells, and then of each channel."""
    enemies = config.enemy_probability if config.fields is None else 0
    channels = [
        (turn.channel.start, turn.channel.stop, digits_of(turn.noise))
        for turn in config.turns
        if turn.channel
    ]
    return np.array([(0, config.cells, digits_of(enemies)), *sorted(channels)], U64)


def digits_of(prob: float) -> int:
    """The first 64 binary digits of a probability. All ones stand for 1."""
    return min(int(prob * 2.0**64), 2**64 - 1)


def key(rng: np.random.Generator) -> int:
    """Draw the key of a deal, as a signed number, which Numba takes faster."""
    word: int = rng.bit_generator.random_raw()
    if word < 2**32:  # MT19937 gives only 32 bits at a time
        word = word << 32 | rng.bit_generator.random_raw() % 2**32
    return (word ^ 2**63) - 2**63


def lookup_of(listed: FieldSet) -> tuple[Numbers, Numbers, Numbers]:
    """What `pick` takes: the packed fields, where each one's share of [0, 1) ends, and a guide.

    The guide cuts [0, 1) into equal parts, and gives the first field of each.
    """
    count = len(listed.fields)
    packed = np.packbits(listed.fields.reshape(count, -1), axis=1, bitorder="little")
    ends = np.append(listed.weights.cumsum()[:-1], np.inf)
    parts = 4 << count.bit_length()
    return packed, ends, np.searchsorted(ends, np.arange(parts) / parts, "right").astype(np.uint32)


@kernel
def pick(
    uniforms: Numbers, packed: Numbers, ends: Numbers, guide: Numbers, fields: Numbers
) -> None:
    """Write the fields that a `FieldSet` deals for these draws."""
    for game in range(len(uniforms)):
        row = U64(guide[np.uint32(uniforms[game] * len(guide))])
        while ends[row] <= uniforms[game]:
            row += U64(1)
        for byte in range(packed.shape[1]):
            fields[game, byte] = packed[row, byte]


@kernel
def deal(
    key: int, odds: Numbers, fields: Numbers, guns: Numbers, flips: Numbers, uniforms: Numbers
) -> None:
    """Draw packed cells, guns, the channels' flips and uniforms for boxes and rewards."""
    start = U64(key)
    cells = int(np.int64(odds[0, 1]))
    field_words = fields.reshape(-1).view(np.uint64)
    _fill_bits(start, field_words, odds[0, 2])
    used = _PLACES_PER_WORD * len(field_words)
    if cells & (cells - 1) == 0 and cells <= 256:
        _fill_guns_by_byte(start, used, guns, cells)
    else:
        for game in range(len(guns)):
            guns[game] = int(_uniform(start, used + game) * cells)
    used += len(guns)
    for channel in range(len(odds) - 1):
        first, stop, digits = odds[1 + channel]
        if digits:
            own_key = start + U64(used + channel * _PLACES_PER_CHANNEL) * _GAMMA
            _fill_flips(own_key, flips[first:stop].reshape(-1).view(np.uint64), digits)
    used += flips[: odds[1, 1]].size
    each_uniform = uniforms.reshape(-1)
    for i in range(len(each_uniform)):
        each_uniform[i] = _uniform(start, used + i)


@kernel
def _fill_flips(key: np.uint64, eights: Numbers, digits: np.uint64) -> None:
    """Give every byte of `eights` a bit of its own."""
    count = len(eights) // 8
    words = eights[:count]
    _fill_bits(key, words, digits)
    for bit in range(7, -1, -1):  # bit 0 comes last, as it overwrites the words
        part = eights[bit * count :]
        for i in range(count):
            part[i] = words[i] >> U64(bit) & _LOWEST_OF_EACH_BYTE


@kernel
def _fill_bits(key: np.uint64, words: Numbers, digits: np.uint64) -> None:
    """Make each bit 1 with the probability whose binary digits are given."""
    if digits == _HALF:
        for i in range(len(words)):
            words[i] = ~_mix(key)
            key += _GAMMA
    elif digits == 0 or digits == _ALL:
        words[:] = digits
    else:
        _fill_biased(key, words, digits)


@kernel
def _fill_biased(key: np.uint64, words: Numbers, digits: np.uint64) -> None:
    """Compare 64 uniforms with the probability at once, digit by digit.

    The few bits that the first digits leave undecided then get a whole word each.
    """
    scratch = np.empty(4 * _GENERATORS, np.uint64)  # each generator's a, b and c; undecided bits
    unfinished = np.empty(_GENERATORS, np.uint32)
    later = digits << U64(_DIGITS_FOR_ALL)
    state = _mix(key)  # a run of its own, as the number of words that it takes is left to chance
    for i in range(3 * _GENERATORS):
        scratch[i] = _mix(state)
        state += _GAMMA
    for top in range(0, len(words), _GENERATORS):
        below = words[top : top + _GENERATORS]
        for i in range(len(below)):  # no branch on chance here, so the loop vectorises
            a = scratch[i]
            b = scratch[_GENERATORS + i]
            c = scratch[2 * _GENERATORS + i]
            ones = U64(0)
            lanes = _ALL
            for digit in range(_DIGITS_FOR_ALL):
                counter = U64(top // _GENERATORS * _DIGITS_FOR_ALL + digit)
                drawn, a, b, c = _sfc64(a, b, c, counter)
                decided, lanes = _compare(drawn, digits << U64(digit), lanes)
                ones |= decided
            scratch[i] = a
            scratch[_GENERATORS + i] = b
            scratch[2 * _GENERATORS + i] = c
            below[i] = ones
            scratch[3 * _GENERATORS + i] = lanes
        undecided = scratch[3 * _GENERATORS :]
        waiting = U64(0)
        for i in range(len(below)):  # list the rest, again without a branch
            unfinished[waiting] = i
            waiting += U64(undecided[i] != 0)
        for place in unfinished[:waiting]:
            lanes = undecided[place]
            while lanes:
                lane = lanes & (U64(0) - lanes)
                below[place] |= lane * U64(_mix(state) < later)
                lanes = lanes ^ lane
                state = state + _GAMMA


@kernel
def _sfc64(
    a: np.uint64, b: np.uint64, c: np.uint64, counter: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """One step of Doty-Humphrey's SFC64, as in NumPy: a word, and the next a, b and c."""
    word = a + b + counter
    return word, b ^ b >> U64(11), c + (c << U64(3)), (c << U64(24) | c >> U64(40)) + word


@kernel
def _compare(drawn: np.uint64, digits: np.uint64, lanes: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Of the open lanes: those whose drawn bit is below the first digit, and those equal to it."""
    digit = U64(0) - (digits >> U64(63))
    return lanes & digit & ~drawn, lanes & ~(drawn ^ digit)


@kernel
def _fill_guns_by_byte(key: np.uint64, used: int, guns: Numbers, cells: int) -> None:
    """A power of two divides 256 evenly, so one word serves eight games."""
    mask = U64(cells - 1)
    whole_words = len(guns) // 8
    words = np.empty(whole_words, np.uint64)
    state = key + U64(used) * _GAMMA
    for i in range(whole_words):
        words[i] = _mix(state)
        state += _GAMMA
    each_byte = words.view(np.uint8)
    for game in range(len(each_byte)):
        guns[game] = np.uint32(each_byte[game]) & np.uint32(mask)
    for game in range(8 * whole_words, len(guns)):
        guns[game] = _word(key, used + game) & mask


@kernel
def _word(key: np.uint64, place: int) -> np.uint64:
    return _mix(key + U64(place) * _GAMMA)


@kernel
def _mix(word: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    word = (word ^ word >> U64(30)) * U64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> U64(27)) * U64(0x94D049BB133111EB)
    return word ^ word >> U64(31)


@kernel
def _uniform(key: np.uint64, place: int) -> float:
    return float(np.int64(_word(key, place) >> U64(11))) * 2.0**-53
