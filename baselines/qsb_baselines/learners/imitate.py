"""Start a learner from a scripted strategy."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from qsb_baselines.learners.lessons import watch
from qsb_baselines.learners.networks import Networks
from qsb_baselines.learners.options import Count, Options, Rate
from qsb_pettingzoo import strategy
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Player
from qsb_pettingzoo.game.turns import AGENTS
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class ImitationOptions(Options):
    """The options of a neural learner that can begin as a copy."""

    imitate: str | None = None
    """First fit the networks to this scripted strategy."""
    imitate_updates: Count | None = None
    """The most updates of that fit; 4,000 for reinforce, and else 1,000."""
    imitate_rate: Rate | None = None
    """Adam's in that fit; 0.01 for reinforce, and else 0.02."""
    imitate_batch: Count = 512
    """The teacher's games in each update of that fit, and fewer on large fields."""

    def without_idle_imitation(self) -> Any:
        """These options, with those of the fit at their defaults if there is no teacher."""
        return self.idle(not self.imitate, *(name for name in vars(self) if "imitate_" in name))


def teacher(name: str, config: GameConfig) -> GamePolicy:
    """Return the strategy to copy; ValueError if it is unknown, random, or needs another game."""
    if name == "random":
        raise BadValueError("imitate needs a deterministic strategy, got 'random'")
    return strategy(name, config=config)


def teachers_shots(name: str, config: GameConfig, bits: slice, cells: slice, seed: int) -> Tensor:
    """The teacher's shots, by the value of some bits of the message and by gun among `cells`.

    Raises:
        ValueError: As `teacher` does, or those shots depend on the other bits too.
    """
    examiner = Examiner(teacher(name, config), config, seed)
    shape = 2 ** (bits.stop - bits.start), cells.stop - cells.start
    values, guns = np.indices(shape).reshape(2, -1)
    answers = []
    for others in (0, 1):
        messages = np.full((len(guns), config.comms_size), others, np.uint8)
        messages[:, bits] = to_bits(values, bits.stop - bits.start)
        answers.append(examiner.bob_moves(cells.start + guns, messages, messages[:, :0])[0])
    if not np.array_equal(answers[0], answers[1]):
        raise BadValueError(
            f"imitate={name!r} does not fit codebook's groups of bits: cells {cells.start} to "
            f"{cells.stop - 1} may depend on bits {bits.start} to {bits.stop - 1} only; "
            "use reinforce"
        )
    return torch.from_numpy(answers[0]).view(shape)


def clone(networks: Networks, policy: GamePolicy, options: Any, rng: np.random.Generator) -> int:
    """Fit each turn's network to the teacher's moves, and return the number of games watched.

    It warns about any network that stays imperfect.
    """
    config = policy.config
    games = Games(config, max(16, min(options.imitate_batch, 2**22 // config.layout.cells)), rng)
    rate, updates = options.imitate_rate, options.imitate_updates
    players = {agent: Player(policy, agent, config, rng) for agent in AGENTS}
    optimizer = torch.optim.Adam(networks.parameters(), rate, fused=True)
    flawless = dict.fromkeys(range(len(config.schedule.turns)), 0)
    errors: dict[int, float] = {}
    for update in range(updates):
        lessons = watch(games, players, rng)
        optimizer.zero_grad()
        for played in list(flawless):
            observations, bits = lessons[played]
            logits = networks.logits(played, observations.expand(networks.restarts, -1, -1))
            binary_cross_entropy_with_logits(logits, bits.expand_as(logits)).backward()
            errors[played] = float(((logits > 0) != bits).any(dim=1).float().mean())
            flawless[played] = 0 if errors[played] else flawless[played] + 1
            if flawless[played] == options.imitate_patience:
                del flawless[played]
        optimizer.param_groups[0]["lr"] = rate * min(1, 4 - 4 * update / updates)
        optimizer.step()
        if not flawless:
            break
    if worst := max(errors.values()):
        warnings.warn(
            f"the copy of the teacher is imperfect: on one turn {worst:.1%} of its moves differ",
            stacklevel=2,
        )
    return (update + 1) * games.count
