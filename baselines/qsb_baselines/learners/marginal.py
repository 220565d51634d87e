"""Sum each game over all of its transcripts, and climb the pair's probability of winning it.

Talk is cheap: a reward depends only on the field, the gun and the shot. So the cell under the gun
tells the reward of every transcript, and the probability w of winning that game is a sum,

    w = Σ  P(Alice's moves | what she hears) · P(noise) · P(Bob's moves, right shot | what he hears)

whose gradient needs no sampled move. Correia et al. (2020, arXiv:2007.01919) use such a sum in a
game of one message. The objective is the mean of (w^q − 1) / q, which is the win rate at q = 1 and
its logarithm at q = 0. A lower q weighs the games that are being lost, so that the players do not
settle for a code that wins most games and gives up the rest.
"""

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners.frame import StagedLearner, step
from qsb_baselines.learners.games import Batch
from qsb_baselines.learners.options import BatchSize, Count, Options, Power, Rate, Values, Weight
from qsb_baselines.learners.transcripts import TranscriptNetworks, check_talk
from qsb_pettingzoo import ALICE, BOB, GameConfig
from qsb_pettingzoo.game.arrays import Bits, Numbers, distinct_rows
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.support.checks import BadValueError, fits_memory

_FLOOR = 1e-3  # With this added to w, a game that is all but lost has a bounded weight.


class MarginalOptions(Options):
    stages: Count = 8
    """The number of points on the learning curve, each with a checkpoint."""
    hidden: Count
    """The units in the hidden layer of each turn's network."""
    learning_rate: Rate
    """Adam's learning rate at the start, from which it falls to zero."""
    batch_size: BatchSize
    """The fresh games in each update."""
    ent_coef: Weight
    """The weight of the moves' entropy at the start, from which it falls to zero."""
    first_power: Power
    """The power q at the start."""
    last_power: Power
    """The power q at the end."""
    restarts: Count
    """The number of pairs that train side by side on the same games. The one that won most in the
    last stage plays."""
    shot_entropy: Weight
    """The entropy of the shot is multiplied by this."""
    initial_gain: Weight
    """The first weights of the output layers are multiplied by this."""


class Marginal(StagedLearner):
    """Marginalisation: each game is summed over all its transcripts, so no move is sampled."""

    name = "marginal"
    label = "Marginalisation"
    division = "general"
    learns_from = "labels"
    coupling = "gradients"
    tuned_for_large = True
    Options = MarginalOptions
    options: MarginalOptions

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        options = self.Options(**self.resolve(config, given))
        _check_game(config, options)
        steps = steps or self.fit_budget(config, "full", given)[0]
        self.set_up(config, options, steps, options.batch_size)
        self.pairs = TranscriptNetworks(
            config, options.hidden, options.restarts, options.initial_gain
        )
        self.leaders["wins"] = torch.zeros(options.restarts)
        self.optimize(self.pairs, beta2=0.9)

    def train_stage(self, stage: int, seed: int) -> None:
        options = self.options
        batch = Batch(self.config, options.batch_size, seed)
        self.leaders["wins"] = torch.zeros(options.restarts)
        for remaining in self.countdown(stage):
            self.games += batch.deal()
            wins, entropy = self.sums(batch.games.fields, batch.games.guns)
            self.leaders["wins"] += wins.detach().mean(dim=1)

            # This has the gradient of (w^q − 1) / q, and needs no special case at q = 0.
            power = options.last_power + remaining * (options.first_power - options.last_power)
            weights = (wins.detach() + _FLOOR) ** (power - 1)
            objective = weights * wins + options.ent_coef * remaining * entropy
            (-objective.mean(dim=1).sum()).backward()
            step(self.optimizer, options.learning_rate * remaining)

    def sums(self, fields: Bits, guns: Numbers) -> tuple[Tensor, Tensor]:
        """Each pair's probability (R, B) of winning each game, and the entropy of its moves there.

        Args:
            fields: (B, N) cells.
            guns: (B,) cell numbers.
        """
        # Many games have the same field or gun, and a table is worked out once for all of them.
        firsts, field = distinct_rows(fields)
        cells, gun = np.unique(guns, return_inverse=True)
        one_hots = torch.from_numpy(cells[:, None] == np.arange(self.config.cells)).float()
        hers, her_entropy = self.table(ALICE, torch.from_numpy(fields[firsts]).float())
        his, his_entropy = self.table(BOB, one_hots)

        # The entropy of a move counts by the probability of reaching it, which needs both tables.
        log_shots = self.pairs.networks[-1](one_hots).log_softmax(dim=2)
        shots = his[:, :, None] * log_shots.exp()
        his_entropy = his_entropy - self.options.shot_entropy * (shots * log_shots).sum(dim=2)

        hers = _rows(self.through_noise(hers), field)
        her_entropy = _rows(self.through_noise(her_entropy), field)
        right = _rows(shots.flatten(1, 2), 2 * gun + fields[np.arange(len(guns)), guns])
        entropy = her_entropy * _rows(his, gun) + hers * _rows(his_entropy, gun)
        return (hers * right).sum(dim=2), entropy.sum(dim=2)

    def table(self, agent: str, own: Tensor) -> tuple[Tensor, Tensor]:
        """The probability p that a player says their part of each transcript, and −p log p.

        Both are (R, B, transcripts), for fields or one-hot guns (B, N).
        """
        log_probs = torch.zeros(self.options.restarts, len(own), 1)
        for turn in self.config.turns[:-1]:
            # A transcript has its first bit lowest, so each move is a new and higher axis.
            by_move = log_probs[:, :, None].expand(-1, -1, 2**turn.bits, -1)
            if turn.agent == agent:
                by_move = by_move + self.pairs.networks[turn.index](own).log_softmax(dim=2)
            log_probs = by_move.flatten(2)
        probs = log_probs.exp()
        return probs, -probs * log_probs

    def through_noise(self, table: Tensor) -> Tensor:
        """Take a table (R, B, transcripts) from Alice's end of the channels to Bob's."""
        for turn in self.config.turns:
            if turn.noise:
                channel = torch.from_numpy(channel_matrix(turn.bits, turn.noise)).float()
                by_move = table.reshape(-1, len(channel), turn.transcripts)
                table = torch.einsum("smt,mn->snt", by_move, channel).reshape(table.shape)
        return table

    def team(self) -> TranscriptNetworks:
        best = self.leaders["wins"].argmax()[None]
        return TranscriptNetworks(self.config, self.options.hidden).with_restarts(self.pairs, best)


def _rows(table: Tensor, rows: Numbers) -> Tensor:
    return table.index_select(1, torch.from_numpy(rows))


def _check_game(config: GameConfig, options: MarginalOptions) -> None:
    check_talk(config)
    if config.reward_model:
        raise BadValueError("marginal learns from cells, so it would ignore reward_model; use ippo")
    sizes = len(config.turns) * config.cells + 4 * config.turns[-1].transcripts
    floats = options.restarts * sizes * (4 * options.hidden + 8 * options.batch_size)
    floats += options.restarts * len(config.turns) * 4 * options.hidden * options.batch_size
    remedy = "use a smaller game, batch_size, hidden or restarts"
    fits_memory("training on this game", 4 * (floats + config.cells**2), remedy)
