"""The public functions. The work behind them loads Numba and SciPy, so it is imported late."""

from typing import TYPE_CHECKING, Unpack

from qsb_pettingzoo.evaluation.reports import Communication, Evaluation
from qsb_pettingzoo.game.keywords import GameKeywords
from qsb_pettingzoo.game.policy import Policy, game_of
from qsb_pettingzoo.support.checks import checked_seed, whole

if TYPE_CHECKING:
    from qsb_pettingzoo.evaluation.examiner import Examiner


def evaluate(
    policy: Policy, games: int | None = None, seed: int | None = None, **game: Unpack[GameKeywords]
) -> Evaluation:
    """Score a policy: exactly if it is deterministic and the game is small, else from samples.

    Small means N + K ≤ 20 and N · 2**m · (2 S)**K ≤ 2**22 with N · 2**(m + K) ≤ 2**20, for K boxes
    of S settings. A policy counts as deterministic once 10,000 repeated, shuffled rows per role
    agree. No call mixes roles, and Bob's rows never line up with Alice's.

    Args:
        policy: A function from flat observations (B, D) to (B,) integers or (B, W) bits, or a dict
            of two by agent name.
        games: Sample this many fields, at least 1. A deterministic policy on up to 1,024 cells
            plays each of them against every gun. By default as many are played as take a few
            seconds, and against one gun each if a hundred against every gun would take longer.
        seed: Makes a sampled score repeatable.
        **game: The keywords of `GameConfig`; they override the policy's own `config`.

    Raises:
        TypeError, ValueError: An argument, or an action of the policy's, is not allowed.
    """
    from qsb_pettingzoo.evaluation.score import score

    return score(*_examination(policy, games, seed, game))


def communication(
    policy: Policy,
    *,
    games: int | None = None,
    seed: int | None = None,
    **game: Unpack[GameKeywords],
) -> Communication:
    """Measure what a policy's messages say and do; exactly wherever `evaluate` is exact.

    With qubits that also needs 2**N · N · 4**m ≤ 2**26.

    The arguments are those of `evaluate`.

    Raises:
        ValueError: The metrics would have to be sampled with over 1,024 cells, over 8 bits, or
            under 5,000 games.
    """
    from qsb_pettingzoo.evaluation.information import measure

    return measure(*_examination(policy, games, seed, game))


def _examination(
    policy: Policy, games: int | None, seed: int | None, game: GameKeywords
) -> tuple["Examiner", int | None]:
    from qsb_pettingzoo.evaluation.examiner import Examiner

    count = None if games is None else whole("games", games, 1)
    return Examiner(policy, game_of(policy, game), checked_seed(seed)), count
