"""Ask a policy about every situation."""

import numpy as np

from qsb_pettingzoo.evaluation.exact import enumeration_rows, listed_fields
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.qubits import alice_actions, bob_actions, chunks
from qsb_pettingzoo.game.bits import Bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.protocols.classical import BitProtocol
from qsb_pettingzoo.protocols.quantum import QubitProtocol
from qsb_pettingzoo.protocols.tables import Protocol, Tables


def tabulate(policy: Policy, config: GameConfig) -> Protocol | str:
    """Return the policy's tables, or else the reason why it has none."""
    # Every field is listed if that is possible, even those that the game never deals.
    listed = GameConfig(config=config, fields=None)
    if enumeration_rows(listed) is None:
        listed = config
    if enumeration_rows(listed) is None or (distribution := listed_fields(listed)) is None:
        return "the game is too large to list"
    examiner = Examiner(policy, config, 0)
    if not examiner.is_deterministic():
        return "the policy is not deterministic"
    fields = distribution[0]
    tables = (_measurements if config.qubits else _bits)(examiner, fields)
    return as_protocol(config, tables if listed.fields is None else tables | {"fields": fields})


def as_protocol(config: GameConfig, tables: Tables) -> Protocol:
    """The protocol that plays these tables."""
    return (QubitProtocol if config.qubits else BitProtocol)(config, tables)


def _bits(examiner: Examiner, fields: Bits) -> Tables:
    config = examiner.config
    bits, boxes = config.comms_size, config.schedule.boxes
    field, hers = np.indices((len(fields), 2**boxes)).reshape(2, -1)
    message, gun, his = np.indices((2**bits, config.layout.cells, 2**boxes)).reshape(3, -1)
    alice = examiner.alice_moves(fields[field], to_bits(hers, boxes))
    bob = examiner.bob_moves(gun, to_bits(message, bits), to_bits(his, boxes))
    return {"sent": alice[0], "alice_settings": alice[1], "shots": bob[0], "bob_settings": bob[1]}


def _measurements(examiner: Examiner, fields: Bits) -> Tables:
    config = examiner.config
    guns, messages = np.arange(config.layout.cells), np.arange(2**config.comms_size)
    alice = np.empty((len(fields), len(messages) - 1, config.born.size), np.float32)
    for rows in chunks(len(fields), config):
        alice[rows] = alice_actions(examiner, fields[rows])
    return {"alice": alice, "bob": bob_actions(examiner, guns, messages).astype(np.float32)}
