"""Protocols in which Bob asks first."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import Bits, from_bits
from qsb_pettingzoo.game.policy import Observations
from qsb_pettingzoo.game.sharing import Dialogue
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.protocols import codewords
from qsb_pettingzoo.protocols.tables import Protocol, Tables
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TITLE = "What Bob asks, by gun"
_MOST_LABELLED = 16


class DialogueProtocol(Protocol):
    """Holds "questions" (N, k), "sent" (fields, 2**k, m), and "shots" (N, 2**m)."""

    @staticmethod
    def ask(examiner: Examiner, fields: Bits) -> Tables:
        config, dialogue = examiner.config, cast(Dialogue, examiner.config.sharing)
        guns, messages = np.arange(config.layout.cells), np.arange(2**config.comms_size)
        questions, shots = dialogue.bob_moves(examiner, guns, messages)
        sent = dialogue.alice_messages(examiner, fields)
        return {"questions": questions, "sent": sent, "shots": shots}

    @property
    def questions(self) -> NDArray[np.int64]:
        return from_bits(self.tables["questions"]).reshape(self.config.layout.shape)

    @property
    def codebook(self) -> Bits:
        return self.tables["shots"].T.reshape(-1, *self.config.layout.shape).copy()

    @property
    def messages(self) -> NDArray[np.int64] | None:
        return None if self._listed else from_bits(self.tables["sent"]).T

    def plot(self) -> "Figure":
        side = 4.5 if len(self.codebook) <= 16 else 10
        figure = new_figure(side + 4, side)
        left, right = figure.subplots(1, 2, width_ratios=(4, side))
        _draw_questions(left, self.questions)
        codewords.draw_codewords(right, self.codebook, self.config.comms_size)
        return figure

    def __str__(self) -> str:
        width = len(str(self.questions.max()))
        grid = [" ".join(f"{question:>{width}}" for question in row) for row in self.questions]
        return "\n".join(
            [_TITLE, "", *grid, "", codewords.as_text(self.codebook, self.config.comms_size)]
        )

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        if turn.kind == "ask":
            return self.tables["questions"].take(self._gun(observations), axis=0)
        if turn.kind == "send":
            fields = self._rows(self._part(observations, "field"))
            return np.asarray(
                self.tables["sent"][fields, from_bits(self._part(observations, "question"))]
            )
        messages = from_bits(self._part(observations, "comm"))
        return np.asarray(self.tables["shots"][self._gun(observations), messages, None])


def _draw_questions(axes: "Axes", questions: NDArray[np.int64]) -> None:
    """Guns with the same question share a colour."""
    _, sets = np.unique(questions, return_inverse=True)
    colours = sets.reshape(questions.shape) % 12
    axes.pcolormesh(colours, cmap="Set3", vmin=0, vmax=12, edgecolors="white", linewidth=1)
    if max(questions.shape) <= _MOST_LABELLED:
        for (row, col), question in np.ndenumerate(questions):
            axes.text(col + 0.5, row + 0.5, str(question), ha="center", va="center", size=9)
    axes.set_title(_TITLE.replace(", ", ",\n"), fontsize=11, pad=18)
    axes.set_aspect("equal")
    axes.invert_yaxis()
    axes.set_axis_off()
