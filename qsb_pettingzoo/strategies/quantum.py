"""The best strategy that we know for qubits."""

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Integers, Numbers, from_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.qubits import SharedQubits, anticommute
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import ALICE, Turn
from qsb_pettingzoo.strategies.classical import BlockCode, best_classical
from qsb_pettingzoo.strategies.scripted import Scripted, also_with_qubits
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.theory.quantum.frames import frame
from qsb_pettingzoo.theory.quantum.planner import Framed, Tabled, Use, best_use


def best_quantum(config: GameConfig) -> GamePolicy:
    """The best mix of measurements and classical codes that we know for the game's qubits."""
    if config.qubits is None or config.fields is not None:
        raise BadValueError(
            "best_quantum needs independent cells, and qubits such as shared=SharedQubits(1), "
            "or --pairs 1"
        )
    use = best_use(config.layout, config.qubits)
    return _SideBySide(config, use) if use else also_with_qubits(best_classical)(config)


class _SideBySide(Scripted):
    """Plays each block on its own cells, bits and pairs, and a classical code on the rest."""

    def __init__(self, config: GameConfig, use: Use) -> None:
        super().__init__(config)
        self._parts: list[tuple[_Sums | _Lookup | _Unmeasured, slice, slice]] = []
        cell = bit = pair = 0
        for block in use.blocks:
            players = (
                _Sums(block, pair, config)
                if isinstance(block, Framed)
                else _Lookup(block, pair, config)
            )
            cells = slice(cell, cell + block.cells)
            bits = slice(bit, bit + block.bits)
            self._parts.append((players, cells, bits))
            cell = cells.stop
            bit = bits.stop
            pair += block.pairs
        cells = slice(cell, config.cells)
        bits = slice(bit, config.comms_size)
        code = BlockCode(use.rest, config, cells.stop - cell)
        self._parts.append((_Unmeasured(code, config), cells, bits))

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        if turn.agent == ALICE:
            players, cells, bits = next(part for part in self._parts if turn.number < part[2].stop)
            sent = self._part(seen, "comm")[:, bits.start : turn.number]
            return players.alice(self._own(seen)[:, cells], sent)
        guns = self._gun(seen)
        messages = self._message(seen)
        actions = np.zeros((len(guns), turn.width))
        for players, cells, bits in self._parts:
            rows = (cells.start <= guns) & (guns < cells.stop)
            actions[rows] = players.bob(guns[rows] - cells.start, messages[rows, bits])
        return actions


# Each kind of block gives actions (B, A): Alice's from its cells and the bits that she has sent of
# it, and Bob's from his place in it and its message.


class _Sums:
    """Each group of cells has an operator, and the followers' is the identity."""

    def __init__(self, block: Framed, first_pair: int, config: GameConfig) -> None:
        sizes, vectors = frame(block.cells - block.followers, block.pairs)
        own = np.pad(vectors, ((0, 0), (1, 0)))
        if block.followers:
            sizes = np.r_[sizes, block.followers]
            own = np.vstack([own, np.eye(1, own.shape[1])])
        self._operators = _embedded(own, SharedQubits(block.pairs), first_pair, config)
        # With these weights, the sum is a classical move just when that is worth more.
        self._weighted = self._operators * config.born.weights
        self._sizes = sizes
        self._starts = sizes.cumsum() - sizes

    def alice(self, fields: Bits, sent: Bits) -> Floats:
        enemies = np.add.reduceat(fields, self._starts, axis=1, dtype=np.int64)
        return np.asarray((2 * enemies - self._sizes) @ self._weighted)

    def bob(self, places: Integers, messages: Bits) -> Floats:
        groups = np.searchsorted(self._starts, places, side="right") - 1
        return np.asarray((2.0 * messages - 1) * self._operators[groups])


class _Lookup:
    def __init__(self, block: Tabled, first_pair: int, config: GameConfig) -> None:
        own = SharedQubits(block.pairs, "all")
        self._alice, self._bob = (
            _embedded(table, own, first_pair, config) for table in block.tables()
        )

    def alice(self, fields: Bits, sent: Bits) -> Floats:
        return np.asarray(self._alice[from_bits(fields), 2 ** sent.shape[1] - 1 + from_bits(sent)])

    def bob(self, places: Integers, messages: Bits) -> Floats:
        return self._bob[places, from_bits(messages)]


class _Unmeasured:
    def __init__(self, code: BlockCode, config: GameConfig) -> None:
        self._code = code
        self._width = config.comms_size
        self._identity = config.born.identity

    def alice(self, fields: Bits, sent: Bits) -> Floats:
        bits = self._code.encode(fields, self._width)[:, sent.shape[1]]
        return np.outer(2.0 * bits - 1, self._identity)

    def bob(self, places: Integers, messages: Bits) -> Floats:
        return np.outer(2.0 * self._code.decode(messages, places) - 1, self._identity)


def _embedded(actions: Floats, own: SharedQubits, first_pair: int, config: GameConfig) -> Floats:
    """Actions (..., A) on fewer qubits, as the game's actions on its pairs from `first_pair` on."""
    qubits = config.born.qubits
    places = list(range(actions.shape[-1]))
    if not anticommute(qubits):  # else any of its operators will do, as they all anticommute
        names = (("I" * first_pair + name).ljust(qubits.pairs, "I") for name in own.operators)
        places = list(map(qubits.operators.index, names))
    wide = np.zeros((*actions.shape[:-1], config.born.size))
    wide[..., places] = actions
    return wide
