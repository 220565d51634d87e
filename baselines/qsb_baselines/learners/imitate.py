"""Start a learner from a scripted strategy."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners.base import refuse_questions
from qsb_baselines.learners.options import BY_GAME, Count, Options, Rate, Tuned
from qsb_baselines.learners.weights import check_finite
from qsb_pettingzoo import strategy
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.batch.view import View
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Player
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.support.refusals import BadValueError

# From a turn, its observations (B, D) and the teacher's bits (W, B), to the loss of the student
# and the share of its moves that differ.
CloningLoss = Callable[[Turn, Tensor, Tensor], tuple[Tensor, float]]


@dataclass(frozen=True, kw_only=True)
class ImitationOptions(Options):
    """The options of a neural learner that can begin as a copy."""

    imitate: str | None = None
    """Before training, fit the networks to the moves of this scripted strategy."""
    imitate_updates: Tuned[Count] = BY_GAME
    """The most updates of that fit. The default is 4,000 for reinforce, and otherwise 1,000."""
    imitate_rate: Tuned[Rate] = BY_GAME
    """Adam's learning rate in that fit. The default is 0.01 for reinforce, and otherwise 0.02."""
    imitate_batch: Count = 512
    """The teacher's games in each update of that fit. Large fields get fewer."""

    def ignoring_unused_imitation(self) -> Self:
        """These options, with those of the fit at their defaults if there is no teacher."""
        if self.imitate:
            return self
        return self.ignoring(*(name for name in vars(self) if name.startswith("imitate_")))


def teacher(name: str, config: GameConfig) -> GamePolicy:
    """Return the strategy to copy; ValueError if it is unknown, random, or needs another game."""
    refuse_questions(config, "imitate")
    if name == "random":
        raise BadValueError("imitate needs a deterministic strategy, got 'random'")
    return strategy(name, config=config)


def clone(
    teacher: GamePolicy,
    loss_of: CloningLoss,
    optimizer: torch.optim.Optimizer,
    options: ImitationOptions,
    rng: np.random.Generator,
    *,
    cooldown: float = 1.0,
    patience: int | None = None,
    tolerance: float = 0.0,
    advice: str = "",
) -> int:
    """Fit a student to the teacher's moves, and return the number of games that it watched.

    The learning rate falls to zero over the last share `cooldown` of the updates. A turn is fitted
    no further after `patience` flawless updates in a row. If on some turn more than the share
    `tolerance` of the moves still differ, there is a warning, which ends with `advice`.
    """
    config, updates = teacher.config, options.imitate_updates
    games = Games(config, max(16, min(options.imitate_batch, 2**22 // config.layout.cells)), rng)
    players = {agent: Player(teacher, agent, config, rng) for agent in AGENTS}
    flawless = dict.fromkeys(config.schedule.turns, 0)
    errors: dict[Turn, float] = {}
    for update in range(updates):
        shown = _demonstrate(games, players, rng)
        for turn in list(flawless):
            loss, errors[turn] = loss_of(turn, *shown[turn])
            loss.backward()
            flawless[turn] = 0 if errors[turn] else flawless[turn] + 1
            if flawless[turn] == patience:
                del flawless[turn]
        remaining = 1 - update / updates
        optimizer.param_groups[0]["lr"] = options.imitate_rate * min(1, remaining / cooldown)
        optimizer.step()
        optimizer.zero_grad()
        check_finite(optimizer.param_groups[0]["params"], "imitate_rate")
        if not flawless:
            break
    if (worst := max(errors.values())) > tolerance:
        warnings.warn(
            f"the copy of the teacher is imperfect: on one turn {worst:.1%} of its moves differ"
            + advice,
            stacklevel=2,
        )
    return (update + 1) * games.count


def _demonstrate(
    games: Games, players: dict[str, Player], rng: np.random.Generator
) -> dict[Turn, tuple[Tensor, Tensor]]:
    """Deal new games, and return each turn's observations (B, D) and the teacher's bits (W, B).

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
    shown = {}
    for played, turn in enumerate(games.schedule.turns):
        observations = views[turn.agent].observe(played)
        bits = players[turn.agent](observations, turn).T
        if turn.kind == "measure":
            views[turn.agent].choose(bits, turn)
        elif turn.kind == "send":
            bob.message[:] = bits ^ games.flips[:, : games.count]
        shown[turn] = torch.from_numpy(observations), torch.from_numpy(bits).float()
    return shown
