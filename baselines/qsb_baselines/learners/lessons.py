"""What a teacher does in situations from which it is easy to learn."""

import numpy as np
import torch
from torch import Tensor

from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.batch.view import View
from qsb_pettingzoo.game.policy import Player
from qsb_pettingzoo.game.turns import AGENTS

Lesson = tuple[Tensor, Tensor]  # observations (B, D), and the teacher's bits (bits, B)


def watch(games: Games, players: dict[str, Player], rng: np.random.Generator) -> list[Lesson]:
    """Watch the teacher play every turn, on a new deal of `games`.

    A long XOR of fair coins gives no gradient, but one of mostly zeros does. So in half of the
    games the field and the outcomes are thinned out, each game by its own amount.
    """
    games.deal()
    views = {agent: View(games.config, agent, games.count) for agent in AGENTS}
    alice, bob = views.values()
    kept, fields = rng.uniform(0, 2, (games.count, 1)), games.fields
    alice.fields, bob.guns[:] = fields & (rng.random(fields.shape) < kept), games.guns
    outcomes = rng.random((games.count, games.schedule.boxes)) < kept.clip(max=1) / 2
    alice.outcomes[:] = bob.outcomes[:] = outcomes.T
    lessons = []
    for played, turn in enumerate(games.schedule.turns):
        observations = views[turn.agent].observe(played)
        bits = players[turn.agent](observations, turn).T
        if turn.kind == "measure":
            views[turn.agent].choose(bits, turn.boxes)
        elif turn.kind == "send":
            bob.message[:] = bits ^ games.flips[:, : games.count]
        lessons.append((torch.from_numpy(observations), torch.from_numpy(bits).float()))
    return lessons
