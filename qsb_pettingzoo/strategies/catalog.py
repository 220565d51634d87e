"""Strategies by name."""

from collections.abc import Callable
from typing import Unpack

from qsb_pettingzoo.game.config import GameConfig, GameKeywords
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.stream import stream_from
from qsb_pettingzoo.strategies import assisted, classical, quantum, scripted
from qsb_pettingzoo.strategies.scripted import also_with_qubits
from qsb_pettingzoo.support.checks import BadValueError, unknown

STRATEGIES: dict[str, Callable[[GameConfig], GamePolicy]] = {
    "random": also_with_qubits(scripted.Random),
    "simple": also_with_qubits(classical.simple),
    "majority": also_with_qubits(classical.majority),
    "best_classical": also_with_qubits(classical.best_classical),
    "best_quantum": quantum.best_quantum,
    "parity": assisted.Parity,
    "pyramid": assisted.Pyramid,
    "three_to_one": assisted.ThreeToOne,
    "hybrid": assisted.Hybrid,
    "tiebreak": assisted.Tiebreak,
}


def strategy(name: str, *, seed: int | None = None, **game: Unpack[GameKeywords]) -> GamePolicy:
    """Return a scripted policy for both players, which carries its game as `.config`.

    Scripted Bobs invert the message if the noise is over ½. To get the strategy that suits another
    noise, make it anew.

    "hybrid", "tiebreak", "pyramid" and "parity" take any boxes with two settings a side, and
    relabel the settings and outcomes as suits them best. At odd N, "hybrid" and "tiebreak" can lose
    to "majority". With a lopsided table, another strategy may well beat "three_to_one".

    Args:
        name: "random", "simple", "majority", "best_classical", "best_quantum", "parity",
            "pyramid", "three_to_one", "hybrid" or "tiebreak".
        seed: Repeats the draws of "random" in your own loop. `evaluate` draws from its own `seed`.
        **game: The keywords of `GameConfig`.

    Raises:
        ValueError: The name is unknown, or the strategy needs another game; the message says which.
    """
    if not isinstance(name, str) or name not in STRATEGIES:
        raise BadValueError(unknown("strategy", name, STRATEGIES))
    rng = stream_from(seed)
    policy = STRATEGIES[name](GameConfig(**game))
    return policy._drawing_from(rng) if rng else policy
