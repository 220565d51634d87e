"""The best play that we know when Bob speaks, on independent cells.

Each turn of Alice's answers all that Bob has said by then, about a run of cells of its own.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import Span
from qsb_pettingzoo.theory.classical import dialogue
from qsb_pettingzoo.theory.classical.blocks import Blocks, Subgame

_SEARCH = 256  # This limits the work on a stage, so that large fields stay quick.


class Stage(NamedTuple):
    """A dialogue within a talk. In a list of these, the cells follow on from the start.

    Attributes:
        asked: The question is so many of Bob's first bits.
        answer: The bits of Alice's that answer it.
        split: How the stage's cells are played.
        gain: How many more of them Bob gets right than by guessing.
        weighed: Each cell's question, if Alice weighs the cells against a noisy one.
    """

    asked: int
    answer: Span
    split: Sequence[dialogue.Sets] = ()
    gain: float = 0.0
    weighed: tuple[int, ...] = ()

    def game(self, cells: int, config: GameConfig) -> Subgame:
        """The game of this answer on so many cells."""
        bits = self.answer.stop - self.answer.start
        return Subgame(cells, bits, config.enemy_probability, config.channel_noise)


def _stages_of(config: GameConfig) -> list[Stage]:
    """A stage for each turn of Alice's, as yet without cells."""
    stages = []
    asked = 0
    for turn in config.turns:
        if turn.kind == "ask":
            asked += turn.width
        elif turn.channel:
            stages.append(Stage(asked, turn.channel))
    return stages


def best_stages(config: GameConfig) -> list[Stage]:
    """What `best_classical` plays; nothing if Bob's bits are noisy and the cells are biased."""
    if config.question_noise and config.enemy_probability != 0.5:
        return []  # We cannot score a misheard question there, and to ignore Bob is seldom best.
    stages = _stages_of(config)
    choices = []
    for cut, stage in enumerate(stages):
        # One code for all of Alice's remaining bits can be worth more than Bob's later questions.
        pooled = Stage(stage.asked, stage.answer._replace(stop=config.comms_size))
        choices += [[pooled], [*stages[:cut], pooled]]
    if config.question_noise:
        choices.append([Stage(0, config.schedule.span("comm"))])  # Alice may ignore Bob.
    return max((_share_out(choice, config) for choice in choices), key=gain)


def on_equal_runs(config: GameConfig, plan: Callable[[int, int], Sequence[Blocks]]) -> Stage:
    """Alice's last turn alone, played by `plan(cells, bits)` on near-equal runs of the field."""
    last = _stages_of(config)[-1]
    game = last.game(config.cells, config)
    split = dialogue.equal_sets(game, last.asked, plan)
    return last._replace(split=split, gain=dialogue.gain(split, game))


def gain(stages: Sequence[Stage]) -> float:
    """The gain of all the stages."""
    return sum(stage.gain for stage in stages)


def _share_out(stages: Sequence[Stage], config: GameConfig) -> list[Stage]:
    """Give each stage its cells, trying the cuts that are near a share by the number of bits."""
    cells = config.cells
    reach = max(1, _SEARCH // cells)
    # Each bit of question lets an answer serve twice the cells.
    shares = [stage.game(cells, config).comms_size << stage.asked for stage in stages]
    best: dict[int, list[Stage]] = {0: []}  # by the cells given so far
    for stage, share in zip(stages, accumulate(shares), strict=True):
        cut = cells * share // sum(shares)
        near = range(max(0, cut - reach), min(cells, cut + reach) + 1)
        best = {
            end: max(
                (
                    [*earlier, _played(stage, end - start, config)]
                    for start, earlier in best.items()
                    if start <= end
                ),
                key=gain,
            )
            for end in ([cells] if stage is stages[-1] else near)
        }
    return best[cells]


def _played(stage: Stage, cells: int, config: GameConfig) -> Stage:
    """The stage with the best play that we know on so many cells."""
    if not cells:
        return stage
    game = stage.game(cells, config)
    noise = config.question_noise
    # Trying every split is slow, so on a part of the field it is done only if that is small.
    is_tried = noise and (cells == config.cells or cells * 4**stage.asked <= _SEARCH)
    if is_tried and (found := dialogue.best_noisy_split(game, stage.asked, noise)):
        together = [dialogue.Sets(1, cells, [Blocks(1, cells)])]
        return stage._replace(split=together, gain=found[0], weighed=found[1])
    split = dialogue.best_split(game, stage.asked)
    # The answer to a misheard question is about other cells, and so gains nothing.
    return stage._replace(split=split, gain=(1 - noise) ** stage.asked * dialogue.gain(split, game))
