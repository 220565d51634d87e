"""Start a learner from a scripted strategy."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners.frame import refuse_questions, step
from qsb_baselines.learners.options import Count, Options, Rate
from qsb_pettingzoo import GameConfig, strategy
from qsb_pettingzoo.batch.games import Games, View
from qsb_pettingzoo.game.player import Player
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.resources import Boxes
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.support.checks import BadValueError

# From a turn, its observations (B, D) and the teacher's bits (W, B), to the loss of the student
# and the share of its moves that differ.
CloningLoss = Callable[[Turn, Tensor, Tensor], tuple[Tensor, float]]


class ImitationOptions(Options):
    """The options of a neural learner that can begin as a copy."""

    imitate: str | None = None
    """Before training, fit the networks to the moves of this scripted strategy."""
    imitate_updates: Count = 1000
    """The most updates of that fit."""
    imitate_rate: Rate = 0.02
    """Adam's learning rate in that fit."""
    imitate_batch: Count = 512
    """The teacher's games in each update of that fit. Large fields get fewer."""

    def model_post_init(self, _: object) -> None:
        if not self.imitate:
            self.reset(*(name for name in vars(self) if name.startswith("imitate_")))


def teacher(name: str, config: GameConfig) -> GamePolicy:
    """Return the strategy to copy; ValueError if it is unknown, random, or needs another game."""
    refuse_questions(config, "imitate")
    if name == "random":
        raise BadValueError("imitate needs a deterministic strategy, got 'random'")
    return strategy(name, config=config)


def clone(
    expert: GamePolicy,
    loss_of: CloningLoss,
    optimizer: torch.optim.Optimizer,
    options: ImitationOptions,
    rng: np.random.Generator,
    *,
    cooldown: float = 1.0,
    patience: int | None = None,
    tolerance: float = 0.0,
) -> int:
    """Fit a student to the teacher's moves, and return the number of games that it watched.

    The learning rate falls to zero over the last share `cooldown` of the updates. A turn is fitted
    no further after `patience` flawless updates in a row. If on some turn more than the share
    `tolerance` of the moves still differ, there is a warning.
    """
    config = expert.config
    games = Games(config, max(16, min(options.imitate_batch, 2**22 // config.cells)), rng)
    players = {agent: Player(expert, agent, config, rng) for agent in AGENTS}
    flawless = dict.fromkeys(config.turns, 0)
    errors: dict[Turn, float] = {}
    for update in range(options.imitate_updates):
        shown = _demonstrate(games, players, rng)
        for turn in list(flawless):
            loss, errors[turn] = loss_of(turn, *shown[turn])
            loss.backward()
            flawless[turn] = 0 if errors[turn] else flawless[turn] + 1
            if flawless[turn] == patience:
                del flawless[turn]
        remaining = 1 - update / options.imitate_updates
        step(optimizer, options.imitate_rate * min(1, remaining / cooldown), "imitate_rate")
        if not flawless:
            break
    worst = max(errors.values())
    if worst > tolerance:
        warnings.warn(
            f"the copy of the teacher is imperfect: on one turn {worst:.1%} of its moves differ",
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
    kept = rng.uniform(0, 2, (games.count, 1))
    alice.fields = games.fields & (rng.random(games.fields.shape) < kept)
    bob.guns[:] = games.guns
    outcomes = rng.random((games.count, games.schedule.boxes)) < kept.clip(max=1) / 2
    alice.part("outcomes")[:] = bob.part("outcomes")[:] = outcomes.T
    shown = {}
    for played, turn in enumerate(games.schedule.turns):
        observations = views[turn.agent].observe(played)
        bits = players[turn.agent](observations, turn).T
        if turn.boxes and isinstance(resource := games.config.resource, Boxes):
            views[turn.agent].record(turn.spans[:1], resource.settings(turn.agent, bits.T)[1:])
        elif turn.kind == "send":
            bob.part("comm")[:] = bits ^ games.flips[:, : games.count]
        shown[turn] = torch.from_numpy(observations), torch.from_numpy(bits).float()
    return shown
