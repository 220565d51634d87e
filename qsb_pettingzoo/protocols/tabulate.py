"""Ask a policy about every situation."""

import numpy as np

from qsb_pettingzoo.evaluation.exact import enumeration_rows, listed_fields
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Policy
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
    fields, cells, boxes = distribution[0], config.layout.cells, config.schedule.boxes
    field, hers = np.indices((len(fields), 2**boxes)).reshape(2, -1)
    message, gun, his = np.indices((2**config.comms_size, cells, 2**boxes)).reshape(3, -1)
    alice = examiner.alice_moves(fields[field], to_bits(hers, boxes))
    bob = examiner.bob_moves(gun, to_bits(message, config.comms_size), to_bits(his, boxes))
    tables: Tables = {"sent": alice[0], "shots": bob[0]}
    tables |= {"alice_settings": alice[1], "bob_settings": bob[1]}
    if listed.fields is not None:
        tables["fields"] = fields
    return Protocol(config, tables)
