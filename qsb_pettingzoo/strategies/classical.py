"""Strategies that need no boxes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Bits, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.policy import Observations
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.strategies.talking import Perfect, Regrouped, Weighing
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.theory.classical import dialogue
from qsb_pettingzoo.theory.classical.blocks import Blocks, channel_strength, equal_blocks
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS
from qsb_pettingzoo.theory.classical.planner import best_plan
from qsb_pettingzoo.theory.limits import best_dialogue_within, perfect_talk
from qsb_pettingzoo.theory.listed import scores


class BlockCode:
    """Encodes fields by a plan of blocks, and decodes the cell under a gun."""

    def __init__(
        self, plan: Sequence[Blocks], config: GameConfig, cells: int | None = None
    ) -> None:
        """The plan is for the whole field, or for any run of so many `cells`."""
        self._strength = channel_strength(config.channel_noise)
        # The codes for independent cells take 1 as the rarer value.
        self._swap = np.uint8(config.fields is None and config.enemy_probability > 0.5)
        self._parts = []  # each with its first cell and its first bit
        cell = bit = 0
        for part in plan:
            if part.cells:
                self._parts.append((part, cell, bit))
            cell += part.count * part.cells
            bit += part.count * part.bits
        covered = cell == (cells or config.cells)
        self._guesses = np.zeros(config.cells, np.uint8) if covered else _likelier_values(config)

    def encode(self, fields: Bits, width: int) -> Bits:
        """Turn fields (B, N) into messages (B, width)."""
        messages = np.zeros((len(fields), width), np.uint8)
        for part, cell, bit in self._parts:
            blocks = fields[:, cell : cell + part.count * part.cells]
            blocks = blocks.reshape(-1, part.cells)
            if part.code:
                bits = part.code.encode(blocks ^ self._swap, self._strength)
            else:
                bits = (2 * blocks.sum(axis=1) >= part.cells).astype(np.uint8)
            used = part.count * part.bits
            messages[:, bit : bit + used] = bits.reshape(len(fields), used)
        return messages

    def decode(self, messages: Bits, guns: NDArray[np.intp], first: Any = 0) -> Bits:
        """Turn messages (B, width) and guns (B,) into shots (B,). Each run begins at `first`."""
        shots = self._guesses[guns]
        guns = guns - first
        for part, cell, bit in self._parts:
            (rows,) = np.nonzero((guns >= cell) & (guns < cell + part.count * part.cells))
            block, place = np.divmod(guns[rows] - cell, part.cells)
            own = messages[:, bit : bit + part.count * part.bits]
            own = own.reshape(len(messages), part.count, part.bits)[rows, block]
            shots[rows] = part.code.decode(own, place) ^ self._swap if part.code else own[:, 0]
        return shots


class Classical(Scripted):
    """Plays a plan of blocks, and leaves any boxes at setting 0."""

    def __init__(self, config: GameConfig, plan: Sequence[Blocks]) -> None:
        super().__init__(config)
        self._code = BlockCode(plan, config)

    def _move(self, turn: Turn, observations: Observations) -> Numbers:
        if turn.kind == "send":
            return self._code.encode(self._part(observations, "field"), turn.width)
        if turn.kind == "shoot":
            return self._code.decode(self._message(observations), self._gun(observations))[:, None]
        return np.zeros((len(observations), turn.width), np.uint8)


class Asking(Scripted):
    """Bob's question names a run of cells, and the players play that run's plan on it."""

    convention = "A question is the number of a run of cells, lowest bit first; that run is played."

    def __init__(self, config: GameConfig, split: Sequence[dialogue.Sets]) -> None:
        super().__init__(config)
        self._split = [(sets.cells, BlockCode(sets.plan, config, sets.cells)) for sets in split]
        counts = [sets.count for sets in split]
        sizes = np.repeat([sets.cells for sets in split], counts)
        self._question_of = np.arange(len(sizes)).repeat(sizes)  # by gun
        self._first_cell = sizes.cumsum() - sizes  # by question
        # By question, its place in the split. Alice answers any other question with zeros.
        self._kind = np.full(2**config.question_size, -1)
        self._kind[: len(sizes)] = np.arange(len(split)).repeat(counts)

    def _move(self, turn: Turn, observations: Observations) -> Numbers:
        if turn.kind == "ask":
            return to_bits(self._question_of[self._gun(observations)], turn.width)
        if turn.kind == "send":
            return self._answer(observations)
        guns = self._gun(observations)
        messages = self._message(observations)
        questions = self._question_of[guns]
        shots = np.zeros((len(guns), 1), np.uint8)
        for kind, (_, code) in enumerate(self._split):
            rows = self._kind[questions] == kind
            shots[rows, 0] = code.decode(
                messages[rows], guns[rows], self._first_cell[questions[rows]]
            )
        return shots

    def _answer(self, observations: Observations) -> Bits:
        fields = self._part(observations, "field")
        bits = self.config.comms_size
        questions = from_bits(self._part(observations, "question"))
        messages = np.zeros((len(fields), bits), np.uint8)
        for kind, (cells, code) in enumerate(self._split):
            (rows,) = np.nonzero(self._kind[questions] == kind)
            run = self._first_cell[questions[rows], None] + np.arange(cells)
            messages[rows] = code.encode(fields[rows[:, None], run], bits)
        return messages


def simple(config: GameConfig) -> Scripted:
    """Send the first m cells; elsewhere guess the likelier value."""
    return _on_equal_runs(config, lambda cells, bits: [Blocks(bits, 1)])


def majority(config: GameConfig) -> Scripted:
    """Send the majority of each of m near-equal contiguous blocks, ties to 1."""
    return _on_equal_runs(config, equal_blocks)


def best_classical(config: GameConfig) -> Scripted:
    """The best code that we know, whose score is `limits().classical_best`."""
    if name := perfect_talk(config):
        return Perfect(config, name)
    if config.fields is not None:
        if (found := scores.best_code(config)) is None:
            raise BadValueError(
                "best_classical needs independent cells, or else a FieldSet or a Fleet of up to "
                f"{scores.MAX_FIELDS} fields and {MAX_TABLE_CELLS} cells, with up to "
                f"{scores.MAX_BITS} bits and no question, or an interactive task; got "
                f"fields={config.fields!r} and talk={config.spelled_talk!r}"
            )
        return Classical(config, [Blocks(1, found.code.cells, found.code)])
    if config.talk:
        return Regrouped(config, best_classical(best_dialogue_within(config)))
    if config.question_noise:
        split = dialogue.best_noisy_split(
            config.layout, config.question_size, config.question_noise
        )
        if split is None:
            raise BadValueError(
                "with question_noise, best_classical needs fair cells, one bit of answer, and few "
                "enough cells to try every split: 25 for a question of 2 bits"
            )
        return Weighing(config, split[1])
    if config.question_size:
        return Asking(config, dialogue.best_split(config.layout, config.question_size))
    return Classical(config, best_plan(config.layout)[0])


def _on_equal_runs(config: GameConfig, plan: Callable[[int, int], Sequence[Blocks]]) -> Scripted:
    """Play `plan(cells, bits)` on the field, or on the run of cells that the question names."""
    if config.talk:
        return Regrouped(config, _on_equal_runs(dialogue.dialogues_within(config)[-1], plan))
    if config.question_size:
        return Asking(config, dialogue.equal_sets(config.layout, config.question_size, plan))
    return Classical(config, plan(config.cells, config.comms_size))


def _likelier_values(config: GameConfig) -> Bits:
    cells = config.cells
    if config.fields is None:
        return np.full(cells, config.enemy_probability > 0.5, np.uint8)
    if listed := listed_fields(config):
        return (scores.enemy_chances(*listed) > 0.5).astype(np.uint8)
    # Any other generator states no probabilities, so a fixed sample stands in for them.
    count = min(4096, 2**24 // cells)
    sample = draw_fields(config.fields, np.random.default_rng(0), count, config.shape)
    likelier: Bits = (sample.mean(axis=0) > 0.5).astype(np.uint8)
    return likelier
