"""Classical strategies for a noisy question, and for talks of several turns."""

import numpy as np

from qsb_pettingzoo.game.arrays import Numbers, from_bits, to_bits
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Observations
from qsb_pettingzoo.game.turns import ALICE, Turn
from qsb_pettingzoo.scenarios.named import FieldsName, transcripts
from qsb_pettingzoo.strategies.scripted import Scripted


class Weighing(Scripted):
    """Alice weighs each cell by the chance that its question arrives as the one that she heard."""

    def __init__(self, config: GameConfig, questions: tuple[int, ...]) -> None:
        super().__init__(config)
        self._questions = np.array(questions)  # by gun
        self._weights = channel_matrix(config.question_size, config.question_noise)[:, questions]

    def _move(self, turn: Turn, observations: Observations) -> Numbers:
        if turn.kind == "ask":
            return to_bits(self._questions[self._gun(observations)], turn.width)
        if turn.kind == "shoot":
            return self._message(observations)
        weights = self._weights[from_bits(self._part(observations, "question"))]
        votes = weights * (self._part(observations, "field") - 0.5)
        return np.asarray(votes.sum(axis=1, keepdims=True) >= 0)


class Regrouped(Scripted):
    """Plays a dialogue with Bob's first bits and Alice's last. All other bits are 0."""

    def __init__(self, config: GameConfig, dialogue: Scripted) -> None:
        super().__init__(config)
        self._dialogue = dialogue
        self._skipped = config.comms_size - dialogue.config.comms_size

    def _move(self, turn: Turn, observations: Observations) -> Numbers:
        # Without Alice's first bits, a history begins as the dialogue's does.
        schedule = self.config.schedule
        seen = np.delete(observations, schedule.history.start + np.arange(self._skipped), axis=1)
        *speeches, shot = self._dialogue.config.turns
        if turn.channel is None:
            return self._dialogue._move(shot, seen)
        history = np.zeros((len(seen), schedule.history_size), np.uint8)
        for speech in speeches:
            if speech.agent == turn.agent and speech.channel:
                history[:, self._skipped :][:, speech.channel.rows] = self._dialogue._move(
                    speech, seen
                )
        return history[:, turn.channel.rows]


class Perfect(Scripted):
    """Wins every game on named fields."""

    convention = "Alice tells each cut, Bob says which part has his gun, and she gives its value."

    def __init__(self, config: GameConfig, name: FieldsName) -> None:
        super().__init__(config)
        self._transcripts = transcripts(name).astype(np.uint8)

    def _move(self, turn: Turn, observations: Observations) -> Numbers:
        """Go on with the first transcript that fits all that the player knows."""
        if turn.kind == "shoot":
            return self._message(observations)[:, -1:]
        if turn.agent == ALICE:
            fields = from_bits(self._part(observations, "field"))
            is_dealt = fields[:, None] == from_bits(self._transcripts[..., -1])
            options = self._transcripts[is_dealt.argmax(axis=1)]
        else:
            options = self._transcripts.swapaxes(0, 1)[self._gun(observations)]
        said = self._said(turn, observations)
        played = said.shape[1]
        first = (options[..., :played] == said[:, None]).all(axis=2).argmax(axis=1)
        return to_bits(options[np.arange(len(options)), first, played], turn.width)
