"""The public function. The work behind it loads Numba, so it is imported late."""

from typing import TYPE_CHECKING, Unpack

from qsb_pettingzoo.game.config import GameKeywords
from qsb_pettingzoo.game.player import game_of
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.support.checks import BadValueError

if TYPE_CHECKING:
    from qsb_pettingzoo.protocols.protocol import Protocol


def protocol(policy: Policy, **game: Unpack[GameKeywords]) -> "Protocol":
    """Write a deterministic policy out as tables, which are themselves a policy.

    `print` the result, or call its `plot()`, to read it. It works wherever `evaluate` is exact.

    The text has up to 256 codewords. For a talk it has up to 64 ways to reach each turn without
    noise, and leaves blank a cell of which a move tells under a fiftieth of the most. With boxes it
    has formulas, in which f(...) stands for a part that is neither a threshold nor a few products.
    With qubits it has each player's first 64 measurements.

    Args:
        policy: As for `evaluate`.
        **game: The keywords of `GameConfig`; they override the policy's own `config`.

    Raises:
        TypeError: The policy carries no `config`, and no keyword names its game.
        ValueError: The game is too large to list, or the policy is not deterministic.
    """
    from qsb_pettingzoo.protocols.tabulate import tabulate

    config = game_of([policy], game)
    if isinstance(found := tabulate(policy, config), str):
        raise BadValueError(f"protocol needs an exact score, but {found}")
    return found
