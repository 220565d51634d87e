"""The known scores and bounds of a game, in one place."""

from dataclasses import dataclass
from typing import Unpack

from qsb_pettingzoo.game.config import GameConfig, GameKeywords, with_suitable_actions
from qsb_pettingzoo.game.names import name_of
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.scenarios.named import Pieces
from qsb_pettingzoo.theory.classical import bounds, dialogue, talks
from qsb_pettingzoo.theory.classical.blocks import as_rate, equal_blocks, no_message
from qsb_pettingzoo.theory.classical.bounds import is_optimal
from qsb_pettingzoo.theory.classical.planner import best_plan
from qsb_pettingzoo.theory.listed import scores
from qsb_pettingzoo.theory.quantum.ceilings import quantum_bound
from qsb_pettingzoo.theory.quantum.planner import best_use

_ROUNDING = 1e-13
_MEETS = 1e-9  # stored measurements come from a numerical search


@dataclass(frozen=True)
class Limits:
    """Win rates from 0 to 1, each None where its formula does not hold.

    Attributes:
        no_message: The optimum without a message.
        majority: The exact score of the `majority` strategy.
        classical_best: The exact score of the `best_classical` strategy.
        classical_bound: No classical players win more. It is the tightest such ceiling that
            we have, and equals `classical_best` if `proven`.
        quantum_bound: No entangled players win more; the tightest such ceiling that we have.
            It is known for p = ½.
        information_causality: No classical or entangled players win more, though stronger boxes
            can.
        proven: Whether `classical_best` is proven to be the classical optimum. If not, it is only
            the best that we have found.
        quantum_best: The exact score of the `best_quantum` strategy; None without qubits.
        quantum_proven: Whether `quantum_best` is within 1e-9 of `quantum_bound`, and so optimal.
    """

    no_message: float | None = None
    majority: float | None = None
    classical_best: float | None = None
    classical_bound: float | None = None
    quantum_bound: float | None = None
    information_causality: float | None = None
    proven: bool = False
    quantum_best: float | None = None
    quantum_proven: bool = False


def limits(**game: Unpack[GameKeywords]) -> Limits:
    """Return the limits of a game, given by the keywords of `GameConfig`.

    Only `quantum_best` and `quantum_proven` depend on `shared`, and none on the reward model. With
    no tolerance, `no_message` and `majority` ≤ `classical_best` ≤ `classical_bound` ≤
    `information_causality`, and any `quantum_bound` lies between `classical_bound` and
    `information_causality`.

    With a question or with `fields=`, `information_causality` and the quantum limits are None. A
    `FieldSet` or a listed `Fleet` has `no_message` and `majority`. Without a question, on up to 16
    cells, 4 bits and 2,048 fields, it also has the classical limits, whose search takes seconds the
    first time. Named fields have `no_message` at any size, and the classical limits with the talk
    that wins every game. With any other `fields=`, all are None.

    With a noisy question, the optimum is known only for fair cells and one bit of answer. On biased
    cells `classical_best` is then None. In a talk of three turns or more, there is a ceiling only
    if `best_classical` wins every game.

    Raises:
        TypeError, ValueError: A keyword is not allowed.
    """
    # The width of an action is no limit here.
    config = GameConfig(**game) if "actions" in game else with_suitable_actions(game, 0)
    if config.fields is not None:
        return _on_listed_fields(config)
    if config.question_size:
        return _with_a_question(config)
    layout = config.layout
    plan, best = best_plan(layout)
    proven = is_optimal(plan, layout)
    quantum = quantum_bound(layout)
    causality = bounds.information_causality(layout)
    if quantum is not None:
        quantum = _at_least(quantum, best)
    causality = _at_least(causality, quantum or best)
    bound = best if proven else _at_least(bounds.classical_bound(layout), best)
    entangled = _quantum_best(config, best, quantum or causality)
    return Limits(
        no_message=no_message(layout.enemy_probability),
        majority=_majority(config),
        classical_best=best,
        classical_bound=min(bound, quantum or 1.0),
        quantum_bound=quantum,
        information_causality=causality,
        proven=proven,
        quantum_best=entangled,
        quantum_proven=bool(quantum and entangled and quantum - entangled <= _MEETS),
    )


def _quantum_best(config: GameConfig, classical: float, ceiling: float) -> float | None:
    if config.qubits is None:
        return None
    use = best_use(config.layout, config.qubits)
    win_rate = use.win_rate if use else classical
    _at_least(ceiling, win_rate)
    return min(win_rate, ceiling)  # a strategy that meets the ceiling may round to above it


def _majority(config: GameConfig) -> float:
    return as_rate(talks.on_equal_runs(config, equal_blocks).gain, config.layout)


def _with_a_question(config: GameConfig) -> Limits:
    layout = config.layout
    noise = config.question_noise
    floor = no_message(config.enemy_probability)
    majority = None if noise else _majority(config)
    stages = talks.best_stages(config)
    best = _at_least(as_rate(talks.gain(stages), layout), majority or floor)
    if config.talk:
        proven = best == 1 and bool(stages)
        bound = 1.0 if proven else None
    elif noise:
        proven = bool(dialogue.best_noisy_split(layout, config.question_size, noise))
        # Bob could add the noise himself, so it cannot lift the ceiling.
        bound = best if proven else limits(config=config, question_noise=0).classical_bound
    else:
        ceiling = dialogue.ceiling(layout, config.question_size)
        proven = ceiling is None
        bound = best if ceiling is None else _at_least(min(ceiling, 1.0), best)
    return Limits(floor, majority, best if stages else None, bound, proven=proven)


def perfect_talk(config: GameConfig) -> Pieces | None:
    """The named fields, if the game has the talk that always wins on them, and no noise."""
    if not (name := name_of(config.fields)) or config.channel_noise or config.question_noise:
        return None
    pieces = Pieces(name, config.field_size)
    return pieces if config.talk == pieces.talk else None


def _on_listed_fields(config: GameConfig) -> Limits:
    if isinstance(config.fields, Pieces):  # Each cell is a fair coin.
        return Limits(0.5, None, 1.0, 1.0, proven=True) if perfect_talk(config) else Limits(0.5)
    if (listed := listed_fields(config)) is None:
        return Limits()
    floor = scores.no_message(*listed)
    if config.question_noise:
        return Limits(floor)
    majority = scores.majority(*listed, config)
    if perfect_talk(config):
        return Limits(floor, majority, 1.0, 1.0, proven=True)
    if (found := scores.best_code(config)) is None:
        return Limits(floor, majority)
    best = _at_least(found.win_rate, max(floor, majority))
    bound = _at_least(found.ceiling, best)
    return Limits(floor, majority, best, best if found.proven else bound, proven=found.proven)


def _at_least(ceiling: float, below: float) -> float:
    """Lift a ceiling that rounding has put under a value that it bounds; more is our mistake."""
    if ceiling < below - _ROUNDING:
        raise ArithmeticError(f"the ceiling {ceiling} is under {below}; please report this game")
    return max(ceiling, below)
