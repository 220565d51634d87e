"""The best stored strategy for qubits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.born import Floats
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Observations
from qsb_pettingzoo.game.qubits import SharedQubits, anticommute
from qsb_pettingzoo.game.turns import ALICE, Turn
from qsb_pettingzoo.strategies.classical import best_classical
from qsb_pettingzoo.strategies.measurements import looked_up
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.strategies.unmeasured import also_with_qubits
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.frames import frame
from qsb_pettingzoo.theory.planner import best_plan
from qsb_pettingzoo.theory.quantum import Framed, Tabled, best_use


def best_quantum(config: GameConfig) -> GamePolicy:
    """The best stored measurements of the game's qubits, or classical play where that is better."""
    if config.qubits is None or config.fields is not None:
        raise BadValueError(
            "best_quantum needs independent cells, and qubits such as shared=SharedQubits(1), "
            "or --pairs 1"
        )
    plan, win_rate = best_use(config.layout, config.qubits)
    if win_rate <= best_plan(config.layout)[1]:
        return also_with_qubits(best_classical)(config)
    return _Sums(config, plan) if isinstance(plan, Framed) else _Lookup(config, plan)


class _Sums(Scripted):
    """Each group of cells has a bit and an operator; a majority's operator is the identity."""

    def __init__(self, config: GameConfig, plan: Framed) -> None:
        super().__init__(config)
        sizes, vectors = frame(plan.cells, plan.pairs)
        own = SharedQubits(plan.pairs)
        majorities = [part.cells for part in plan.rest for _ in range(part.count)]
        blocks = [
            _embedded(np.pad(vectors, ((0, 0), (1, 0))), own, block * plan.pairs, config)
            for block in range(plan.count)
        ]
        self._operators = np.vstack([*blocks, *[config.born.identity] * len(majorities)])
        self._bits = np.r_[np.arange(plan.count).repeat(len(sizes)), plan.count : config.comms_size]
        self._ends = np.cumsum([0, *np.tile(sizes, plan.count), *majorities])

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        if turn.agent == ALICE:
            (groups,) = np.nonzero(self._bits == turn.number)
            ends = self._ends[groups[0] : groups[-1] + 2]
            field = observations[:, self.config.schedule.slices["field"]][:, : ends[-1]]
            sums = 2 * np.add.reduceat(field, ends[:-1], axis=1) - np.diff(ends)
            return np.asarray(sums @ self._operators[groups])
        gun = self._gun(observations)
        group = np.searchsorted(self._ends[:-1], gun, side="right") - 1
        heard = self._message(observations)[np.arange(len(gun)), self._bits[group]]
        actions: Floats = (2.0 * heard - 1)[:, None] * self._operators[group]
        likelier = 1 if self.config.enemy_probability > 0.5 else -1
        actions[gun >= self._ends[-1]] = likelier * self.config.born.identity
        return actions


class _Lookup(GamePolicy):
    def __init__(self, config: GameConfig, plan: Tabled) -> None:
        super().__init__(config)
        own = SharedQubits(plan.pairs, "all")
        self._alice, self._bob = (
            _embedded(part, own, 0, config) for part in (plan.alice, plan.bob)
        )

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        return looked_up(self._alice, self._bob, observations, self.config)


def _embedded(actions: Floats, own: SharedQubits, first_pair: int, config: GameConfig) -> Floats:
    """Actions (..., A) on fewer qubits, as the game's actions on its pairs from `first_pair` on."""
    qubits, places = config.born.qubits, list(range(actions.shape[-1]))
    if not anticommute(qubits):  # else any of its operators will do, as they all anticommute
        names = (("I" * first_pair + name).ljust(qubits.pairs, "I") for name in own.operators)
        places = list(map(qubits.operators.index, names))
    wide = np.zeros((*actions.shape[:-1], config.born.size))
    wide[..., places] = actions
    return wide
