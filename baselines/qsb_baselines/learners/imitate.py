"""Start a learner from a scripted strategy."""

import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from qsb_baselines.learners.lessons import watch as watch
from qsb_baselines.learners.networks import Networks
from qsb_pettingzoo import strategy
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Player
from qsb_pettingzoo.game.turns import AGENTS

HIDDEN = [32, 16]
LEARNING_RATE = 0.01
BATCH = 512
MAX_UPDATES = 4000
FLAWLESS_UPDATES = 200  # in a row, after which a turn counts as learned


def teacher(name: str, config: GameConfig) -> GamePolicy:
    """Return the strategy to copy; ValueError if it is unknown, random, or needs another game."""
    if name == "random":
        raise ValueError("imitate needs a deterministic strategy, got 'random'")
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
        raise ValueError(
            f"imitate={name!r} does not fit dial's groups of bits: cells {cells.start} to "
            f"{cells.stop - 1} may depend on bits {bits.start} to {bits.stop - 1} only; "
            "use reinforce"
        )
    return torch.from_numpy(answers[0]).view(shape)


def clone(networks: Networks, policy: GamePolicy, rng: np.random.Generator) -> None:
    """Fit each turn's network to the teacher's moves; warn about any that stays imperfect."""
    config = policy.config
    games = Games(config, max(16, min(BATCH, 2**22 // config.layout.cells)), rng)
    players = {agent: Player(policy, agent, config, rng) for agent in AGENTS}
    optimizer = torch.optim.Adam(networks.parameters(), LEARNING_RATE, fused=True)
    flawless = dict.fromkeys(range(len(config.schedule.turns)), 0)
    errors: dict[int, float] = {}
    for update in range(MAX_UPDATES):
        lessons = watch(games, players, rng)
        optimizer.zero_grad()
        for played in list(flawless):
            observations, bits = lessons[played]
            logits = networks.logits(played, observations.expand(networks.restarts, -1, -1))
            binary_cross_entropy_with_logits(logits, bits.expand_as(logits)).backward()
            errors[played] = float(((logits > 0) != bits).any(dim=1).float().mean())
            flawless[played] = 0 if errors[played] else flawless[played] + 1
            if flawless[played] == FLAWLESS_UPDATES:
                del flawless[played]
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(1, 4 - 4 * update / MAX_UPDATES)
        optimizer.step()
        if not flawless:
            return
    if worst := max(errors.values()):
        warnings.warn(
            f"the copy of the teacher is imperfect: on one turn {worst:.1%} of its moves differ",
            stacklevel=2,
        )
