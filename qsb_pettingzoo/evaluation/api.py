"""The public functions. The work behind them loads Numba and SciPy, so it is imported late."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

from qsb_pettingzoo.evaluation.reports import Communication, CrossPlay, Evaluation
from qsb_pettingzoo.game.config import GameKeywords
from qsb_pettingzoo.game.player import game_of, side_of
from qsb_pettingzoo.game.policy import GamePolicy, Policy
from qsb_pettingzoo.game.turns import AGENTS, ALICE, known
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, check_int, checked_seed

if TYPE_CHECKING:
    from qsb_pettingzoo.evaluation.examiner import Examiner


def evaluate(
    policy: Policy, games: int | None = None, seed: int | None = None, **game: Unpack[GameKeywords]
) -> Evaluation:
    """Score a policy: exactly if its moves are known and the game is small, else from samples.

    Small means N + K ≤ 20 and N · 2**m · (2 S)**K ≤ 2**22 with N · 2**(m + K) ≤ 2**20, for K boxes
    of S settings. With a question of k bits, k takes the place of K. A policy counts as
    deterministic if no answer changes when its rows are put again, in 256 small calls for each
    player. No call mixes roles, and in a scored game Bob's row is never where Alice's was. With
    nothing shared, a `stochastic` policy is summed over, if no turn has over 10 bits and its fields
    or guns times 2**(m + k) are at most about 2**24.

    On 4 × 4 that is any talk, up to four boxes, one bit with any qubits, five bits on two pairs, or
    two bits on three. Listed fields are exact on larger boards too. With qubits, an action must
    repeat to 1e-4 of its largest number to count as deterministic.

    The interval of single games is Clopper and Pearson's. When each field meets every gun, it comes
    from the variance over fields, with room for fields too rare to have been dealt. Memory stays
    under 256 MB, apart from the policy's own.

    Args:
        policy: A function from flat observations (B, D) to (B,) integers or (B, W) bits, or a dict
            of two by agent name.
        games: Sample this many fields, at least 1. A deterministic policy on up to 1,024 cells
            plays each of them against every gun. By default as many are played as take a few
            seconds, and against one gun each if a hundred against every gun would take longer.
        seed: Makes a sampled score repeatable.
        **game: The keywords of `GameConfig`; they override the policy's own `config`.

    Raises:
        TypeError, ValueError: An argument, or an action of the policy's, is not allowed; the
            policy carries no `config`, and no keyword names its game; or it does not treat each row
            by itself, because it draws once for a call, reads its batch or has a memory.
    """
    from qsb_pettingzoo.evaluation.score import score

    return score(*_examination(policy, games, seed, game))


def communication(
    policy: Policy,
    *,
    games: int | None = None,
    seed: int | None = None,
    symbol_bits: int | None = None,
    **game: Unpack[GameKeywords],
) -> Communication:
    """Measure what a policy's messages say and do; exactly wherever `evaluate` is exact.

    With qubits that also needs 2**N · N · 4**m ≤ 2**26. If Bob speaks, it needs a game in which
    `evaluate` would sum over a `stochastic` policy.

    Sampled measures have the Miller-Madow bias correction but no interval; repeat them with another
    seed to see their spread. On large games, topographic similarity is taken on 2,048 sampled
    fields. In the measures of language each field counts by its probability, and pairs of equal
    fields are left out. They are None if Alice is random.

    With qubits, Alice's outcome is her message, so `signalling` is about the field alone.
    `listening` holds fixed the gun, and Bob's qubits as her measurements left them.

    Args:
        policy, games, seed, game: As for `evaluate`.
        symbol_bits: Alice chooses her message as symbols of so many bits each, which must divide
            `comms_size`. By default it is her policy's own `symbol_bits`, if it has one. The two
            measures of language need it, unless the message is a single bit.

    Raises:
        ValueError: The metrics would have to be sampled with over 1,024 cells, over 8 bits, or
            under 5,000 games. Or Bob speaks, and the policy is random but not `stochastic`.
    """
    from qsb_pettingzoo.evaluation.communication import measure

    examiner, count = _examination(policy, games, seed, game)
    bits = examiner.config.comms_size
    if symbol_bits is None:
        symbol_bits = getattr(side_of(policy, ALICE), "symbol_bits", 1 if bits == 1 else None)
    if symbol_bits is not None:
        symbol_bits = check_int("symbol_bits", symbol_bits, 1, bits)
        if bits % symbol_bits:
            raise BadValueError(f"symbol_bits must divide comms_size {bits}, got {symbol_bits}")
    return measure(examiner, count, symbol_bits)


def cross_play(
    policies: Sequence[Policy] | Mapping[str, Policy],
    *,
    games: int | None = None,
    seed: int | None = None,
    **game: Unpack[GameKeywords],
) -> CrossPlay:
    """Score each policy's Alice with each one's Bob; exactly wherever `evaluate` is exact.

    Args:
        policies: A list of policies as for `evaluate`, or a dict of them by name.
        games: Sample this many fields, at least 1, each against every gun; by default 2**18 on up
            to 64 cells. The relabelling is chosen on as many others.
        seed: Makes sampled scores repeatable.
        **game: The keywords of `GameConfig`; they override the policies' own `config`.

    Raises:
        TypeError, ValueError: There is no policy, or they were made for different games, or
            nothing names their game.
    """
    from qsb_pettingzoo.evaluation.cross_play import pairings

    is_one = isinstance(policies, Mapping) and set(policies) == set(AGENTS)
    if is_one or not isinstance(policies, Sequence | Mapping):
        raise BadTypeError(
            f"policies must be a list of policies, or a dict by name; got {policies!r}"
        )
    named = dict(policies.items() if isinstance(policies, Mapping) else enumerate(policies))
    if not named:
        raise BadValueError("policies must hold at least one policy, got none")
    config = game_of(named.values(), game)
    count = None if games is None else check_int("games", games, 1)
    found = pairings(list(named.values()), config, count, checked_seed(seed))
    return CrossPlay(*found, names=tuple(map(str, named)), config=config)


def best_reply(policy: Policy, agent: str, **game: Unpack[GameKeywords]) -> GamePolicy:
    """Return a policy for both players, in which `agent` plays an exact best reply to the other.

    The reply is deterministic, and has the highest win rate, whatever the reward model.

    On 4 × 4, scoring it takes seconds with up to 12 bits in all, and can take minutes with 16.

    Args:
        policy, game: As for `evaluate`.
        agent: `ALICE` or `BOB`.

    Raises:
        ValueError: The players share something, or `evaluate` has no exact score for the other.
    """
    from qsb_pettingzoo.evaluation.replies import BestReply

    return BestReply(policy, known(agent), game_of([policy], game))


def _examination(
    policy: Policy, games: int | None, seed: int | None, game: GameKeywords
) -> tuple["Examiner", int | None]:
    from qsb_pettingzoo.evaluation.examiner import Examiner

    count = None if games is None else check_int("games", games, 1)
    return Examiner(policy, game_of([policy], game), checked_seed(seed)), count
