"""Ask a policy about every situation."""

import numpy as np

from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.tables import walk
from qsb_pettingzoo.evaluation.thresholds import exact_rows, table_chunks
from qsb_pettingzoo.game.arrays import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.protocols.codewords import CodeProtocol
from qsb_pettingzoo.protocols.formulas import BoxProtocol
from qsb_pettingzoo.protocols.measurements import QubitProtocol
from qsb_pettingzoo.protocols.protocol import Protocol, Tables
from qsb_pettingzoo.scenarios.field_set import all_fields, listed_fields

_RANDOM = "the policy is not deterministic"


def tabulate(policy: Policy, config: GameConfig) -> Protocol | str:
    """Return the policy's tables, or else the reason why it has none."""
    lists_all = exact_rows(GameConfig(config=config, fields=None))
    dealt = listed_fields(config) if exact_rows(config) else None
    if not (lists_all or dealt):
        return "the game is too large to list"
    examiner = Examiner(policy, config, 0)
    if not examiner.is_deterministic:
        return _RANDOM
    cells = config.cells
    tables = None
    if lists_all:
        # With every field, the tables also serve other fleets. But a policy, such as a dict over
        # the placements, may fail on a field that its own game never deals.
        try:
            tables = tables_of(examiner, all_fields(cells, 0.5)[0])
        except Exception:
            if dealt and len(dealt[0]) == 2**cells:
                raise
    if tables is None:
        if dealt is None:
            return (
                "the policy fails on fields that are never dealt, and the others cannot be listed"
            )
        tables = tables_of(examiner, dealt[0]) | {"fields": dealt[0]}
    return _RANDOM if examiner.varying else as_protocol(config, tables)


def tables_of(examiner: Examiner, fields: Bits) -> Tables:
    """The tables of a deterministic policy, with Alice's moves on these fields (F, N)."""
    config = examiner.config
    dtype = np.float32 if config.qubits else np.uint8
    tables = {}
    for agent, inputs in ((ALICE, fields), (BOB, np.arange(config.cells))):
        chunks = [
            [moves.astype(dtype) for moves in walk(examiner, agent, inputs[rows]).moves]
            for rows in table_chunks(len(inputs), config)
        ]
        for number, parts in enumerate(zip(*chunks, strict=True)):
            tables[f"{agent} {number}"] = np.ascontiguousarray(np.concatenate(parts, axis=1))
    return tables


def as_protocol(config: GameConfig, tables: Tables) -> Protocol:
    """The protocol that plays these tables, and shows them in the way that suits the game."""
    if config.shared:
        return (QubitProtocol if config.qubits else BoxProtocol)(config, tables)
    return CodeProtocol(config, tables)
