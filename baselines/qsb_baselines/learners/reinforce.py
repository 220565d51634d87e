"""REINFORCE on the sampled rewards of `batch_env`. With boxes it has a prior, unless told not to.

Several restarts train side by side, each on its own games, with an entropy bonus that falls to
zero. A playoff between their deterministic policies picks the one that is stored.
"""

import math
from collections.abc import Callable
from typing import Annotated, Literal, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.distributions import Bernoulli
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from qsb_baselines.learners.frame import StagedLearner, Team, refuse_questions, step
from qsb_baselines.learners.games import RestartGames
from qsb_baselines.learners.imitate import ImitationOptions, clone, teacher
from qsb_baselines.learners.options import Count, Positive, Rate, Share, Values, Weight
from qsb_pettingzoo import ALICE, GameConfig
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadValueError, fits_memory

# A turn has logits and the bits drawn from them, each (R, W, B).
Step = tuple[Turn, Tensor, Tensor]

_PRIORS = {
    "pad": "built in: both players XOR a box's outcome into the message",
    "search": "built in: Bob's shot starts as a random XOR of the message and the outcomes",
}


class ReinforceOptions(ImitationOptions):
    prior: Literal["pad", "search", "none"] = "pad"
    """This says what is built in for boxes. With pad, both players XOR an outcome into the message.
    With search, each restart begins with Bob's shot as a random XOR. Without boxes, or with
    imitate, it is none."""
    learning_rate: Rate
    """Adam's learning rate at the start. The default is 0.025, or 0.0001 with imitate."""
    final_rate: Share = 0.1
    """The learning rate falls to this share of its first value."""
    restarts: Count
    """The number of teams that train side by side. The default is up to 8, or 256 for a search on
    up to four cells."""
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)]
    """The product units in each layer of a turn's network. The default is 4, or 32,16 with
    imitate."""
    ent_coef: Weight
    """The weight of the entropy bonus at the start, from which it falls to zero. The default is
    0.06 / √N, or 0 with imitate."""
    settings_entropy: Weight = 3.0
    """The entropy bonus for a box's setting is multiplied by this. A box whose settings stop
    varying early gives only shared noise."""
    batch_size: Count
    """The games of each restart in an update. The default depends on the game, up to 2,048."""
    updates: Count
    """The length of the run, unless steps is given. The default is 100 to 1,200, by the game."""
    playoff: Positive = 0.3
    """The playoff that picks the final restart takes this many games for each game of training."""
    curve_playoff: Positive = 0.006
    """The playoff before each earlier point of the curve takes this many games for each game of
    training."""
    search_strength: Weight = 4.0
    """A search starts Bob's XOR with logits of this size."""
    search_hold: Share = 0.5
    """A search holds that XOR fixed for this share of the run."""
    imitate_updates: Count = 4000
    """The most updates of the fit to a teacher."""
    imitate_rate: Rate = 0.01
    """Adam's learning rate in that fit."""
    imitate_patience: Count = 200
    """A turn counts as copied after this many flawless updates in a row."""


def tuned(config: GameConfig) -> Values:
    """The defaults that are formulas. defaults.toml has the rest."""
    cells = config.cells
    return {
        "ent_coef": 0.06 / math.sqrt(cells),
        "restarts": max(1, min(8, 128 // cells)),
        "batch_size": max(16, min(128 * max(cells, 4), 2048, 2**22 // cells)),
        "updates": min(1200, 150 * max(cells, 4)),
    }


def _has_settings(config: GameConfig) -> bool:
    return config.schedule.boxes > config.schedule.coins


class ProductNetwork(nn.Module):
    """The logits of one turn's bits, for several restarts at once.

    A hidden unit is the product of two linear forms, which on inputs of ±1 is an XOR. Every layer
    reads the observation and all layers before it.
    """

    scale: Tensor
    shift: Tensor

    def __init__(self, seen: Tensor, gun: slice, bits: int, hidden: list[int], restarts: int):
        """`seen` (D,) marks the places of an observation that the network reads."""
        super().__init__()
        # Bits become ±1, and the one-hot gun gets the length of a field of ±1.
        scale = 2.0 * seen
        scale[gun] = seen[gun] * math.sqrt(gun.stop - gun.start)
        shift = -1.0 * seen
        shift[gun] = 0
        self.register_buffer("scale", scale, persistent=False)
        self.register_buffer("shift", shift, persistent=False)

        inputs = torch.randn(restarts, 2 * sum(hidden) + bits, len(seen)) / seen.sum().sqrt()
        inputs[:, -bits:] = 0
        self.inputs = nn.Parameter(inputs * seen)
        self._sizes = [*(2 * units for units in hidden), bits]
        self.links = nn.ParameterList()
        for layer, size in enumerate(self._sizes[1:], start=1):
            before = sum(hidden[:layer])
            gain = 0.1 if layer == len(hidden) else 1.0
            self.links.append(torch.randn(restarts, size, before) * gain / math.sqrt(before))

    @torch.no_grad()
    def start_from_random_xor(self, strength: float) -> None:
        """Make each restart's logits ±`strength` times the product of two random inputs."""
        restarts, _, size = self.inputs.shape
        pairs = torch.multinomial((self.scale > 0).float().expand(2 * restarts, size), 1)
        factors = one_hot(pairs.view(restarts, 2), size) * math.sqrt(strength)
        self.inputs[:, [0, self._sizes[0] // 2]] = factors
        self.links[-1][:, :, 0] = 2.0 * torch.randint(2, (restarts, 1)) - 1

    def forward(self, observations: Tensor) -> Tensor:
        """Map observations (R, B, D) to logits (R, bits, B)."""
        bias = (self.inputs @ self.shift)[..., None]
        direct = torch.baddbmm(bias, self.inputs * self.scale, observations.mT)
        sums, *later = torch.split(direct, self._sizes, dim=1)
        units: list[Tensor] = []
        for link, own in zip(self.links, later, strict=True):
            # Products of products would overflow, so a deep network bounds its factors.
            left, right = (sums.tanh() if len(later) > 1 else sums).chunk(2, dim=1)
            units.append(left * right)
            sums = torch.baddbmm(own, link, torch.cat(units, dim=1))
        return sums


class ProductTeam(Team):
    """Alice's networks and Bob's, with or without the pad.

    With the pad, Alice's outcome of the last box is XORed into the first bit that she sends, and
    Bob's into the first bit that he receives. No network sees that outcome or the padded bit.
    """

    kind = "networks"
    symbol_bits = 1

    def __init__(self, config: GameConfig, hidden: list[int], pad: bool, restarts: int = 1) -> None:
        super().__init__()
        self.arguments = {"hidden": hidden, "pad": pad}
        schedule = self._schedule = config.schedule
        rows = sum(2 * sum(hidden) + turn.width for turn in schedule.turns)
        fits_memory(
            f"training {restarts} restart(s) of these networks",
            4 * 6 * restarts * rows * (schedule.size + sum(hidden)),
            "use a smaller game or fewer restarts",
        )
        self._pad = pad and _has_settings(config)
        self._key = schedule.slices["outcomes"].stop - 1
        self._padded = schedule.slices["comm"].start
        self.turns = nn.ModuleList(
            ProductNetwork(self._seen(played), schedule.slices["gun"], turn.width, hidden, restarts)
            for played, turn in enumerate(schedule.turns)
        )

    def logits(self, turn: Turn, observations: Tensor) -> Tensor:
        """Map each restart's observations (R, B, D) to logits (R, bits, B)."""
        if self._pad and turn.kind == "shoot":
            observations = observations.clone()
            observations[..., self._padded].sub_(observations[..., self._key]).abs_()
        logits: Tensor = self.turns[turn.index](observations)
        if self._pad and turn.kind == "send":
            sign = 1 - 2 * observations[:, None, :, self._key]
            logits = torch.cat([logits[:, :1] * sign, logits[:, 1:]], dim=1)
        return logits

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        return (self.logits(turn, observations[None])[0].T > 0).to(torch.uint8)

    def _seen(self, played: int) -> Tensor:
        schedule = self._schedule
        turn = schedule.turns[played]
        seen = torch.zeros(schedule.size, dtype=torch.bool)
        seen[schedule.slices["field" if turn.agent == ALICE else "gun"]] = True
        for places in schedule.seen(turn.agent, played).values():
            seen[places] = True
        seen[schedule.markers(turn.agent, played)[0]] = True  # It is 1, so its weight is a bias.
        if self._pad:
            seen[self._key] = False
            seen[self._padded] = turn.kind == "shoot"
        return seen


class Reinforce(StagedLearner):
    """Policy gradients, with a network for each turn of each player, and a prior for boxes."""

    name = "reinforce"
    version = 2
    label = "REINFORCE"
    learns_from = "rewards"
    coupling = "none"
    Options = ReinforceOptions
    options: ReinforceOptions
    model: ProductTeam

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        refuse_questions(config, self.name)
        if config.qubits:
            raise BadValueError("reinforce chooses bits, so it cannot measure qubits; use born")
        options = self.Options(**self.resolve(config, given, **tuned(config)))
        if options.imitate or not _has_settings(config):  # A teacher has its own use of the boxes.
            options.prior = "none"
        if not _has_settings(config):
            options.reset("settings_entropy")
        if options.prior != "search":
            options.reset("search_strength", "search_hold")
        if options.restarts == 1:
            options.reset("playoff", "curve_playoff")
        self._teacher = teacher(options.imitate, config) if options.imitate else None
        games = options.restarts * options.batch_size
        per_turn = 2 * bytes_per_game(config) + 40 * (sum(options.hidden) + config.schedule.width)
        fits_memory(
            f"reinforce with {options.restarts} restart(s) of {options.batch_size} games",
            games * len(config.turns) * per_turn,
            "use a smaller game or fewer restarts",
        )
        self.set_up(config, options, steps or options.updates * games, games, equal=True)
        options.updates = self.updates

        pad = options.prior == "pad"
        self.optimize(ProductTeam(config, list(options.hidden), pad, options.restarts))
        if options.prior == "search":
            shot = cast(ProductNetwork, self.model.turns[-1])
            shot.start_from_random_xor(options.search_strength)
        self.leaders["leader"] = torch.tensor([0])

    @staticmethod
    def facts(config: GameConfig, given: Values) -> dict[str, bool]:
        searches = given.get("prior") == "search" and not given.get("imitate")
        return {"searches": searches and _has_settings(config)}

    def division_with(self, chosen: Values) -> str:
        return "wired" if self._teacher or self.given() else "shaped"

    def given(self) -> dict[str, str]:
        prior = self.options.prior
        return {f"prior: {prior}": _PRIORS[prior]} if prior in _PRIORS else {}

    def train_stage(self, stage: int, seed: int) -> None:
        options = self.options
        rng = np.random.default_rng(seed)
        if self._teacher and stage == 0:
            adam = torch.optim.Adam(self.model.parameters(), fused=True)
            self.games += clone(
                self._teacher,
                self._cloning_loss,
                adam,
                options,
                rng,
                cooldown=0.25,
                patience=options.imitate_patience,
            )
        games = self._new_games(options.restarts, rng)
        for remaining in self.countdown(stage):
            self.loss(*self.rollout(games, self.model, _sample), remaining).backward()
            share = options.final_rate + (1 - options.final_rate) * remaining
            step(self.optimizer, options.learning_rate * share)
        is_last = stage == options.stages - 1
        self.playoff(options.playoff if is_last else options.curve_playoff, rng)

    def rollout(
        self, games: RestartGames, team: ProductTeam, choose: Callable[[Tensor], Tensor]
    ) -> tuple[list[Step], Tensor]:
        """Play a batch of games for each restart, and return its turns and its rewards (R, B)."""
        steps = []
        for turn in self.config.turns:
            logits = team.logits(turn, games.observe())
            bits = choose(logits.detach())
            steps.append((turn, logits, bits))
            rewards = games.play(bits.mT)
        self.games += rewards.numel()
        return steps, rewards

    def loss(self, steps: list[Step], rewards: Tensor, remaining: float) -> Tensor:
        """REINFORCE with each restart's mean reward as its baseline, and an entropy bonus."""
        options = self.options
        advantages = (rewards - rewards.mean(dim=1, keepdim=True))[:, None]
        if options.prior == "search" and remaining > 1 - options.search_hold:
            steps = steps[:-1]  # Bob's shot stays the XOR that was drawn for it.
        objective = torch.zeros(())
        for turn, logits, bits in steps:
            policy = Bernoulli(logits=logits, validate_args=False)
            ent_coef = options.ent_coef * remaining
            if turn.kind == "measure":
                ent_coef *= options.settings_entropy
            terms = advantages * policy.log_prob(bits.float()) + ent_coef * policy.entropy()
            objective = objective + terms.sum() / options.batch_size
        return -objective

    def playoff(self, share: float, rng: np.random.Generator) -> None:
        """Spend a share of the run's games on rounds that each drop the worse half of the teams."""
        alive = torch.arange(self.options.restarts)
        totals = torch.zeros(len(alive))
        rounds = (len(alive) - 1).bit_length()
        for _ in range(rounds):
            team = self._copy(alive).requires_grad_(False)
            games = self._new_games(len(alive), rng)
            for _ in range(math.ceil(share * self.steps / rounds / games.env.num_envs)):
                totals[alive] += self.rollout(games, team, _likeliest)[1].mean(dim=1)
            alive = alive[_better_half(totals[alive])]
        self.leaders["leader"] = alive

    def team(self) -> ProductTeam:
        return self._copy(self.leaders["leader"])

    def _copy(self, restarts: Tensor) -> ProductTeam:
        with torch.random.fork_rng(devices=[]):
            blank = ProductTeam(self.config, **self.model.arguments, restarts=len(restarts))
        return blank.with_restarts(self.model, restarts)

    def _new_games(self, restarts: int, rng: np.random.Generator) -> RestartGames:
        seed = int(rng.integers(2**63))
        return RestartGames(self.config, restarts, self.options.batch_size, seed)

    def _cloning_loss(self, turn: Turn, observations: Tensor, bits: Tensor) -> tuple[Tensor, float]:
        logits = self.model.logits(turn, observations.expand(self.options.restarts, -1, -1))
        errors = float(((logits > 0) != bits).any(dim=1).float().mean())
        return binary_cross_entropy_with_logits(logits, bits.expand_as(logits)), errors


def _better_half(rewards: Tensor) -> Tensor:
    if len(rewards) == 2:  # Only argmax promises to take the first of two equals.
        return rewards.argmax(keepdim=True)
    return rewards.topk(math.ceil(len(rewards) / 2)).indices


def _sample(logits: Tensor) -> Tensor:
    return torch.rand_like(logits) < logits.sigmoid()


def _likeliest(logits: Tensor) -> Tensor:
    return logits > 0
