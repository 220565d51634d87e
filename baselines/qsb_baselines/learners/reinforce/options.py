"""The options of `reinforce`, and their tuned values."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field

from qsb_baselines.learners.imitate import ImitationOptions
from qsb_baselines.learners.options import BY_GAME, Count, Positive, Rate, Share, Tuned, Weight
from qsb_pettingzoo.game.config import GameConfig


@dataclass(frozen=True, kw_only=True)
class ReinforceOptions(ImitationOptions):
    prior: Literal["pad", "search", "none"] = "pad"
    """This says what is built in for boxes. With pad, both players XOR an outcome into the message.
    With search, each restart begins with Bob's shot as a random XOR. Without boxes, or with
    imitate, it is none."""
    learning_rate: Tuned[Rate] = BY_GAME
    """Adam's learning rate at the start. The default is 0.025, or 0.0001 with imitate."""
    final_rate: Share = 0.1
    """The learning rate falls to this share of its first value."""
    restarts: Tuned[Count] = BY_GAME
    """The number of teams that train side by side. The default is up to 8, or 256 for a search on
    up to four cells."""
    hidden: Tuned[Annotated[tuple[Count, ...], Field(min_length=1)]] = BY_GAME
    """The product units in each layer of a turn's network. The default is 4, or 32,16 with
    imitate."""
    ent_coef: Tuned[Weight] = BY_GAME
    """The weight of the entropy bonus at the start, from which it falls to zero. The default is
    0.06 / √N, or 0 with imitate."""
    settings_entropy: Weight = 3.0
    """The entropy bonus for a box's setting is multiplied by this. A box whose settings stop
    varying early gives only shared noise."""
    batch_size: Tuned[Count] = BY_GAME
    """The games of each restart in an update. The default depends on the game, up to 2,048."""
    updates: Tuned[Count] = BY_GAME
    """The length of the run, unless steps is given. The default is 100 to 1,200, by the game."""
    stages: Count = 10
    """The number of points on the learning curve, each with a checkpoint."""
    playoff: Positive = 0.3
    """The playoff that picks the final restart takes this many games for each game of training."""
    curve_playoff: Positive = 0.006
    """The playoff before each earlier point of the curve takes this many games for each game of
    training."""
    search_strength: Weight = 4.0
    """A search starts Bob's XOR with logits of this size."""
    search_hold: Share = 0.5
    """A search holds that XOR fixed for this share of the run."""
    imitate_patience: Count = 200
    """A turn counts as copied after this many flawless updates in a row."""

    def suited(self, config: GameConfig) -> Self:
        """These options with the tuned value for this game in place of each None."""
        cells, options = config.layout.cells, self.ignoring_unused_imitation()
        tuned = replace(
            self,
            hidden=(4,),
            learning_rate=0.025,
            ent_coef=0.06 / math.sqrt(cells),
            restarts=max(1, min(8, 128 // cells)),
            batch_size=max(16, min(128 * max(cells, 4), 2048, 2**22 // cells)),
            updates=min(1200, 150 * max(cells, 4)),
            imitate_updates=4000,
            imitate_rate=0.01,
        )
        if config.schedule.boxes == config.schedule.coins:  # no box has a setting to choose
            options = replace(options, prior="none").ignoring("settings_entropy")
        if self.imitate:
            # A teacher brings its own use of the boxes, and needs a network deep enough to copy it.
            options = replace(options, prior="none")
            tuned = replace(tuned, hidden=(32, 16), learning_rate=1e-4, ent_coef=0.0)
            tuned = replace(tuned, restarts=1, updates=100)
        if options.prior != "search":
            options = options.ignoring("search_strength", "search_hold")
        elif cells <= 4:  # only small fields afford enough tries
            tuned = replace(tuned, restarts=256, batch_size=128, updates=400)
        options = options.filled_from(tuned)
        return options.ignoring("playoff", "curve_playoff") if options.restarts == 1 else options
