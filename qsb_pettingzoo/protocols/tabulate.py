"""Ask a policy about every situation."""

import contextlib

import numpy as np

from qsb_pettingzoo.evaluation.budgets import exact_rows
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.sharing import Boxes, Dialogue, Nothing, Qubits
from qsb_pettingzoo.protocols.classical import BitProtocol
from qsb_pettingzoo.protocols.dialogue import DialogueProtocol
from qsb_pettingzoo.protocols.quantum import QubitProtocol
from qsb_pettingzoo.protocols.tables import Protocol, Tables
from qsb_pettingzoo.scenarios.listing import listed_fields

_PROTOCOLS: dict[type, type[Protocol]] = {
    Nothing: BitProtocol,
    Dialogue: DialogueProtocol,
    Boxes: BitProtocol,
    Qubits: QubitProtocol,
}


def tabulate(policy: Policy, config: GameConfig) -> Protocol | str:
    """Return the policy's tables, or else the reason why it has none."""
    if (kind := _PROTOCOLS.get(type(config.sharing))) is None:
        return "this kind of game has no tables"
    lists_all = exact_rows(GameConfig(config=config, fields=None))
    dealt = listed_fields(config) if exact_rows(config) else None
    if not (lists_all or dealt):
        return "the game is too large to list"
    examiner, cells = Examiner(policy, config, 0), config.layout.cells
    if not examiner.is_deterministic():
        return "the policy is not deterministic"
    if lists_all:
        # With every field, the tables also serve other fleets. But a policy, such as a dict over
        # the placements, may fail on a field that its own game never deals.
        deals_all = dealt is not None and len(dealt[0]) == 2**cells
        with contextlib.suppress(*() if deals_all else [Exception]):
            return kind(config, kind.ask(examiner, to_bits(np.arange(2**cells), cells)))
    if dealt is None:
        return "the policy fails on fields that are never dealt, and the others cannot be listed"
    return kind(config, kind.ask(examiner, dealt[0]) | {"fields": dealt[0]})


def as_protocol(config: GameConfig, tables: Tables) -> Protocol:
    """The protocol that plays these tables."""
    return _PROTOCOLS[type(config.sharing)](config, tables)
