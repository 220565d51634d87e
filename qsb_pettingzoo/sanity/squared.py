"""The probe for credit over several steps."""

from typing import Any

from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.sanity.probe import FlatProbe, Ones, Probe
from qsb_pettingzoo.scenarios import Entity, Gridworld, Gun, Ship, Water
from qsb_pettingzoo.support.checks import whole

# The step (rows, columns) of each action. Given straight moves as well, a sound trainer often
# settles on one that ends halfway between two corners.
MOVES = ((-1, -1), (-1, 1), (1, -1), (1, 1))


def make_squared(distance_to_target: int = 3, num_targets: int = 1) -> Probe:
    """Bob steers the gun from the centre of a square to the corner that only Alice sees.

    Alice sends one of the 4 diagonals, and Bob then has `distance_to_target` moves (1 to 32),
    just enough for one corner. Only the last move pays: from 1 on the target to −1 in the
    opposite corner, linear in the rows and columns between, plus 1 if Alice pointed at the
    target. A game has `num_targets` such rounds (at least 1), and the score is the share of
    targets hit. A bad argument raises ValueError or TypeError.
    """
    return Squared(
        whole("distance_to_target", distance_to_target, 1, 32), whole("num_targets", num_targets, 1)
    )


class Squared(FlatProbe):
    def __init__(self, distance: int, rounds: int) -> None:
        self._distance = distance
        self._rounds = rounds
        self._side = 2 * distance + 1
        cells = self._side**2
        parts = {"target": cells, "gun": cells, "comm": len(MOVES), "turn": distance + 1}
        super().__init__("squared", rounds * (distance + 1), parts, len(MOVES))
        self._board = Gridworld(self._side, self._side, Gun.layer + 1, Water())
        self._target = Ship()
        self._gun = Gun()

    @property
    def _turn(self) -> int:
        """0 while Alice sends, then the number of Bob's move."""
        return self._tick % (self._distance + 1)

    def _deal(self) -> None:
        self._hits = 0
        self._start_round()

    def _start_round(self) -> None:
        self._direction = int(self.np_random.integers(len(MOVES)))
        row, col = (self._distance * (1 + step) for step in MOVES[self._direction])
        self._board.add((row, col, Ship.layer), self._target)
        self._board.add((self._distance, self._distance, Gun.layer), self._gun)
        self._comm: list[int] = []

    def _movers(self) -> tuple[str, ...]:
        return (ALICE,) if self._turn == 0 else (BOB,)

    def _play(self, moves: dict[str, Any]) -> float:
        if ALICE in moves:
            self._comm = [moves[ALICE]]
            return 0.0
        row, col = _position(self._gun)
        down, right = MOVES[moves[BOB]]
        self._board.move(self._gun, (row + down, col + right, Gun.layer))
        return self._end_round() if self._turn == self._distance else 0.0

    def _end_round(self) -> float:
        row, col = _position(self._gun)
        target_row, target_col = _position(self._target)
        miss = abs(row - target_row) + abs(col - target_col)
        self._hits += miss == 0
        self._score = self._hits / self._rounds
        # Left to invent a code, a sound trainer often settles on one symbol for two corners.
        pointed = self._comm == [self._direction]
        if self._tick + 1 < self.length:
            self._start_round()
        return 1 - miss / (2 * self._distance) + pointed

    def _sees(self, agent: str) -> Ones:
        turn = [self._turn] if self._tick < self.length else []
        both: Ones = {"gun": self._cell(self._gun), "comm": self._comm, "turn": turn}
        return {**both, "target": self._cell(self._target)} if agent == ALICE else both

    def _cell(self, entity: Entity) -> int:
        row, col = _position(entity)
        return row * self._side + col


def _position(entity: Entity) -> tuple[int, int]:
    if entity.location is None:
        raise RuntimeError("no game has been dealt; call reset() first")
    return entity.location[:2]
