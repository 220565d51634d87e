"""Write observations about as fast as memory takes them.

Fresh pages from the system can cost ten times as much as writing into them, so memory is used again
once the caller has let go of it.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import pairwise
from sys import getrefcount
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from qsb_pettingzoo.game.arrays import Numbers
from qsb_pettingzoo.support.jit import kernel

_MOST_KEPT = 4
_CACHE_LINE = 64
_UNUSED = 2  # references: the list's, and the argument of getrefcount
U64 = np.uint64

FLOATS_PER_THREAD = 2**21  # less work than this is over before a thread has paid for itself
_FLOATS_PER_BLOCK = 2**12  # a block is zeroed and then written while still in the L1 cache
_LONG_FIELD = 4 * _FLOATS_PER_BLOCK
_WORDS_PER_BLOCK = 512


class Buffers:
    """Hands out arrays of one shape and type. Each is the caller's for as long as it is wanted."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> None:
        self._shape = shape
        self._dtype = np.dtype(dtype)
        self._kept: list[Numbers] = []

    def take(self) -> Numbers:
        """Return an uninitialised array that shares memory with no living array."""
        # Every view refers to the kept array as its base, however it was derived.
        kept = self._kept
        for place in range(len(kept)):  # always in this order, so that few stay in the cache
            if getrefcount(kept[place]) == _UNUSED:
                return kept[place].view()
        self._kept = [*kept[1 - _MOST_KEPT :], self._allocate()]
        return self._kept[-1].view()

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffers, (self._shape, self._dtype)

    def _allocate(self) -> Numbers:
        size = self._dtype.itemsize * math.prod(self._shape)
        raw = np.empty(size + _CACHE_LINE, np.uint8)
        aligned = raw[-raw.ctypes.data % _CACHE_LINE :][:size].data
        # On a memoryview, because views of a view of `raw` would have `raw` as their base.
        return np.frombuffer(aligned, np.dtype((self._dtype, self._shape[1:])))


@lru_cache
def writer(count: int, size: int) -> Callable[..., None]:
    """Choose the function that fills (count, size) observations; it is called as `_write` is."""
    write = _write_narrow if 8 <= size <= 64 else _write
    return write if count * size < 2 * FLOATS_PER_THREAD else partial(_in_threads, write)


def _in_threads(
    write: Callable[..., None], out: Numbers, start: int, stop: int, *view: Any
) -> None:
    """Share the rows among up to NUMBA_NUM_THREADS threads."""
    threads = min(numba.config.NUMBA_NUM_THREADS, out.size // FLOATS_PER_THREAD, stop - start)
    own, *others = pairwise(
        start + (stop - start) * thread // threads for thread in range(threads + 1)
    )
    # Short-lived threads, unlike Numba's own pools, survive a fork and concurrent callers.
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(write, out, *rows, *view) for rows in others]
        write(out, *own, *view)
    for job in jobs:
        job.result()


def _spread_byte_signature(context: Any, floats: Any, start: Any, byte: Any) -> Any:
    """`_spread_byte(floats, start, byte)` stores a byte's bits as eight floats, in one go.

    It copies them from a table, in a vector form that LLVM does not find by itself.
    """

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        eight = ir.VectorType(ir.FloatType(), 8)
        rows = [eight([float(value >> bit & 1) for bit in range(8)]) for value in range(256)]
        table = target.insert_unique_const(builder.module, "spread", ir.ArrayType(eight, 256)(rows))
        row = builder.gep(table, [ir.IntType(64)(0), builder.zext(arguments[2], ir.IntType(64))])
        data = target.make_array(signature.args[0])(target, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), eight.as_pointer())
        builder.store(builder.load(row), address, align=4)

    return numba.void(floats, numba.uint64, numba.uint8), generate


_spread_byte = intrinsic(_spread_byte_signature)


@kernel
def _write(
    out: Numbers,
    start: int,
    stop: int,
    fields: Numbers,
    guns: Numbers,
    history: Numbers,
    plan: Numbers,
) -> None:
    """Write rows `start` to `stop`. `plan` holds the numbers that a `View` lists.

    Indices are unsigned, which spares Numba's test for negative ones.
    """
    is_alice, cells, gun_at, history_at, role_at, turn_at = plan[:6]
    floats = out.reshape(-1)
    size = U64(out.shape[1])
    whole_bytes = cells // U64(8)
    block = max(1, _FLOATS_PER_BLOCK // out.shape[1])
    # A long row, alone in its block, would leave the cache between its zeros and its cells.
    unzeroed = U64(8) * whole_bytes * is_alice * U64(cells >= _LONG_FIELD)
    for top in range(start, stop, block):
        first = U64(top)
        last = U64(min(top + block, stop))
        for place in range(first * size + unzeroed, last * size):
            floats[place] = 0
        if not is_alice:
            for game in range(first, last):
                floats[game * size + gun_at + U64(guns[game])] = 1
        elif whole_bytes < last - first:  # the longer loop goes inside
            for byte in range(whole_bytes):
                for game in range(first, last):
                    _spread_byte(floats, game * size + U64(8) * byte, fields[game, byte])
        else:
            for game in range(first, last):
                for byte in range(whole_bytes):
                    _spread_byte(floats, game * size + U64(8) * byte, fields[game, byte])
        for bit in range(cells % U64(8) * is_alice):
            for game in range(first, last):
                value = fields[game, whole_bytes] >> bit & U64(1)
                floats[game * size + U64(8) * whole_bytes + bit] = np.uint8(value)
        for span in range(6, len(plan), 2):
            for row in range(plan[span], plan[span + 1]):
                for game in range(first, last):
                    floats[game * size + history_at + row] = history[row, game]
        for game in range(first, last):
            floats[game * size + role_at] = floats[game * size + turn_at] = 1


@kernel
def _write_narrow(
    out: Numbers,
    start: int,
    stop: int,
    fields: Numbers,
    guns: Numbers,
    history: Numbers,
    plan: Numbers,
) -> None:
    """`_write` for rows of 8 to 64 floats: build each as the bits of a word, and store it once."""
    is_alice, cells, gun_at, history_at, role_at, turn_at = plan[:6]
    floats = out.reshape(-1)
    size = U64(out.shape[1])
    one = U64(1)
    field_bytes = U64(fields.shape[1])
    cell_mask = (one << cells) - one
    markers = one << role_at | one << turn_at
    scratch = np.empty(_WORDS_PER_BLOCK, np.uint64)
    for top in range(start, stop, _WORDS_PER_BLOCK):
        words = scratch[: stop - top]
        if not is_alice:
            aims = guns[top:]
            for i in range(len(words)):
                words[i] = one << gun_at + aims[i] | markers
        elif field_bytes == 2:  # the usual field is one number, so its loop vectorises
            numbers = fields[top:].reshape(-1).view(np.uint16)
            for i in range(len(words)):
                words[i] = numbers[i] & cell_mask | markers
        else:
            words[:] = markers
            for byte in range(field_bytes):
                for i in range(len(words)):
                    words[i] |= fields[U64(top + i), byte] << U64(8) * byte & cell_mask
        for span in range(6, len(plan), 2):
            for row in range(plan[span], plan[span + 1]):
                bits = history[row, top:]
                for i in range(len(words)):
                    words[i] |= U64(bits[i]) << history_at + row
        if size == 36 and len(words) % 2 == 0:
            _store_default(floats, U64(top), words)
        else:
            _store(floats, U64(top), words, size)


@kernel
def _store(floats: Numbers, first_row: np.uint64, words: Numbers, size: np.uint64) -> None:
    """Store the lowest `size` bits of each word as a row."""
    last_eight = size - U64(8)
    for i in range(len(words)):
        word = words[i]
        at = (first_row + U64(i)) * size
        for bit in range(0, 56, 8):  # a constant bound, so that the loop is unrolled
            if U64(bit) >= last_eight:
                break
            _spread_byte(floats, at + U64(bit), np.uint8(word >> U64(bit)))
        _spread_byte(floats, at + last_eight, np.uint8(word >> last_eight))


@kernel
def _store_default(floats: Numbers, first_row: np.uint64, words: Numbers) -> None:
    """`_store` for the default game's 36 floats: two rows are nine whole, aligned stores."""
    for i in range(len(words) // 2):
        first = words[2 * i]
        second = words[2 * i + 1]
        at = (first_row + U64(2 * i)) * U64(36)
        for bit in range(0, 64, 8):
            _spread_byte(floats, at + U64(bit), np.uint8((first | second << U64(36)) >> U64(bit)))
        _spread_byte(floats, at + U64(64), np.uint8(second >> U64(28)))
