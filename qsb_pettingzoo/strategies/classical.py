"""Strategies that need no boxes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Integers, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.strategies.perfect import Halves, Lines
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.theory.classical import talks
from qsb_pettingzoo.theory.classical.blocks import Blocks, channel_strength, equal_blocks
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS
from qsb_pettingzoo.theory.classical.planner import best_plan
from qsb_pettingzoo.theory.limits import perfect_talk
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

    def decode(self, messages: Bits, guns: Integers, first: Any = 0) -> Bits:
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

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        if turn.kind == "send":
            return self._code.encode(self._own(seen), turn.width)
        if turn.kind == "shoot":
            return self._code.decode(self._message(seen), self._gun(seen))[:, None]
        return np.zeros((len(seen.own), turn.width), np.uint8)


class Asking(Scripted):
    """Bob's question names a run of cells, and the players play that run's plan on it."""

    convention = "Each answer is about a run of cells that the question numbers, lowest bit first."

    def __init__(self, config: GameConfig, stages: Sequence[talks.Stage]) -> None:
        super().__init__(config)
        self._question_of = np.zeros(config.cells, int)  # by gun
        self._parts = []  # each with its stage, its first question, its runs and their code
        cell = 0
        for stage in stages:
            first = 0
            for sets in stage.split:
                runs = cell + np.arange(sets.count * sets.cells).reshape(sets.count, -1)
                self._question_of[runs] = stage.weighed or first + np.arange(sets.count)[:, None]
                self._parts.append((stage, first, runs, BlockCode(sets.plan, config, sets.cells)))
                first += sets.count
                cell += runs.size

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        if turn.channel and turn.kind == "send":
            return self._answers(seen)[:, turn.channel.rows]
        guns = self._gun(seen)
        if turn.channel:
            said = turn.channel.start - self.config.comms_size
            return to_bits(self._question_of[guns] >> said, turn.width)
        messages = self._message(seen)
        shots = np.zeros((len(guns), 1), np.uint8)
        for stage, _, runs, code in self._parts:
            rows = np.isin(guns, runs)
            own = guns[rows]
            starts = own - (own - runs[0, 0]) % runs.shape[1]
            shots[rows, 0] = code.decode(messages[rows, stage.answer.rows], own, starts)
        return shots

    def _answers(self, seen: Seen) -> Bits:
        """All of Alice's bits. She answers a question that names no run with zeros."""
        fields = self._own(seen)
        messages = np.zeros((len(fields), self.config.comms_size), np.uint8)
        for stage, first, runs, code in self._parts:
            heard = from_bits(self._part(seen, "question")[:, : stage.asked]) - first
            answers = messages[:, stage.answer.rows]
            if stage.weighed:
                # A cell counts by the probability that its question arrives as the one heard.
                weights = channel_matrix(stage.asked, self.config.question_noise)[:, stage.weighed]
                answers[:, 0] = (weights[heard] * (fields[:, runs[0]] - 0.5)).sum(axis=1) >= 0
            else:
                rows = np.flatnonzero((heard >= 0) & (heard < len(runs)))
                cells = fields[rows[:, None], runs[heard[rows]]]
                answers[rows] = code.encode(cells, answers.shape[1])
        return messages


def simple(config: GameConfig) -> Scripted:
    """Send the first m cells; elsewhere guess the likelier value."""
    return _on_equal_runs(config, lambda cells, bits: [Blocks(bits, 1)])


def majority(config: GameConfig) -> Scripted:
    """Send the majority of each of m near-equal contiguous blocks, ties to 1."""
    return _on_equal_runs(config, equal_blocks)


def best_classical(config: GameConfig) -> Scripted:
    """The best code that we know, whose score is `limits().classical_best`."""
    if pieces := perfect_talk(config):
        return (Halves if pieces.name == "halves" else Lines)(config, pieces)
    if config.fields is not None:
        if (found := scores.best_code(config)) is None:
            raise BadValueError(
                "best_classical needs independent cells, or else a FieldSet or a Fleet of up to "
                f"{scores.MAX_FIELDS} fields and {MAX_TABLE_CELLS} cells, with up to "
                f"{scores.MAX_BITS} bits and no question, or named fields with their talk; got "
                f"fields={config.fields!r} and talk={config.spelled_talk!r}"
            )
        return Classical(config, [Blocks(1, found.code.cells, found.code)])
    if not config.question_size:
        return Classical(config, best_plan(config.layout)[0])
    if stages := talks.best_stages(config):
        return Asking(config, stages)
    raise BadValueError("with question_noise, best_classical needs fair cells")


def _on_equal_runs(config: GameConfig, plan: Callable[[int, int], Sequence[Blocks]]) -> Scripted:
    """Play `plan(cells, bits)` on the field, or on the run of cells that the question names."""
    if config.question_size:
        return Asking(config, [talks.on_equal_runs(config, plan)])
    return Classical(config, plan(config.cells, config.comms_size))


def _likelier_values(config: GameConfig) -> Bits:
    cells = config.cells
    if config.fields is None:
        return np.full(cells, config.enemy_probability > 0.5, np.uint8)
    if listed := listed_fields(config):
        return (scores.enemy_probs(*listed) > 0.5).astype(np.uint8)
    # Any other generator states no probabilities, so a fixed sample stands in for them.
    count = min(4096, 2**24 // cells)
    sample = draw_fields(config.fields, np.random.default_rng(0), count, config.shape)
    likelier: Bits = (sample.mean(axis=0) > 0.5).astype(np.uint8)
    return likelier
