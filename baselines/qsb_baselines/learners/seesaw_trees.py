"""The see-saw on classical games and boxes: each best response is one backward induction.

A player's strategy is a decision tree for each context: Alice's field, or Bob's gun and message.
As a tensor, a tree has an axis for the settings and outcomes of each round and one for the last
move, and is 1 on the paths that the player follows. The reward is linear in each player's tensor.
"""

import contextlib
import math
from collections.abc import Iterator
from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from qsb_baselines.learners.frame import Team
from qsb_baselines.learners.options import Values
from qsb_baselines.learners.seesaw_model import SeesawOptions, weighted_payoffs
from qsb_pettingzoo import ALICE, BOB, GameConfig, SharedBoxes
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.tables import walk
from qsb_pettingzoo.game.arrays import Numbers, from_bits, to_bits
from qsb_pettingzoo.game.boxes import box_kernel
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.strategies.catalog import STRATEGIES
from qsb_pettingzoo.support.checks import fits_memory

_BATCH_ENTRIES = 2**20

Tree = list[Tensor]  # It has the choices (R, histories) on each of a player's turns.


def branches(config: GameConfig, turn: Turn) -> tuple[int, int]:
    """How many choices a turn has, and how many runs of outcomes can follow."""
    if turn.kind != "measure":
        return 2**turn.width, 1
    return math.prod(_settings(config, turn)), 2 ** len(turn.boxes)


def tree_sizes(config: GameConfig, agent: str) -> list[int]:
    """The number of a player's histories before each of their turns, and after the last."""
    cells = config.cells
    sizes = [2**cells if agent == ALICE else cells << config.comms_size]
    for turn in config.schedule.turns_of(agent):
        sizes.append(sizes[-1] * math.prod(branches(config, turn)))
    return sizes


def entries(config: GameConfig) -> int:
    """The numbers that one restart holds; ValueError if the see-saw would not fit in memory."""
    schedule = config.schedule
    cells = config.cells
    size = shots = 2**64
    if cells + schedule.boxes - schedule.coins <= 64:  # This spares sums of enormous integers.
        tree = max(tree_sizes(config, agent)[-1] for agent in AGENTS)
        kernel = max(math.prod(branches(config, turn)) ** 2 for turn in schedule.turns)
        size = tree + kernel
        shots = 2**cells * cells
    fits_memory("seesaw on this game", 48 * (size + shots), "use codebook or reinforce")
    return size


class Tables(Team):
    """A move for every history of each player. Coins are ignored: they never raise the optimum."""

    kind = "tables"

    def __init__(self, config: GameConfig) -> None:
        super().__init__()
        entries(config)
        self.arguments = {}
        self._config = config
        for played, turn in enumerate(config.turns):
            histories = tree_sizes(config, turn.agent)[turn.number]
            self.register_buffer(f"turn{played}", torch.zeros(histories, dtype=torch.int64))

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        schedule = self._config.schedule
        seen = observations.numpy().astype(np.uint8)
        table = self.get_buffer(f"turn{turn.index}").numpy()
        choices = table[self._history(seen, turn)]
        if turn.kind != "measure":
            return torch.from_numpy(to_bits(choices, turn.width))
        settings = np.stack(np.unravel_index(choices, _settings(self._config, turn)), axis=1)
        return torch.from_numpy(to_bits(settings, schedule.setting_bits).reshape(-1, turn.width))

    def _history(self, seen: Numbers, now: Turn) -> Numbers:
        schedule = self._config.schedule
        field, gun, comm = (seen[:, schedule.slices[part]] for part in ("field", "gun", "comm"))
        index = from_bits(field)
        if now.agent == BOB:
            index = gun.argmax(axis=1) << comm.shape[1] | from_bits(comm)
        bits = seen[:, schedule.slices["settings"]]
        settings = from_bits(bits.reshape(len(seen), schedule.boxes, schedule.setting_bits))
        return history(self._config, now, index, settings, seen[:, schedule.slices["outcomes"]])


def history(
    config: GameConfig, now: Turn, contexts: Numbers, settings: Numbers, outcomes: Numbers
) -> Numbers:
    """The place in a tree of contexts (B,) with a player's settings and outcomes (B, K) so far."""
    index = contexts
    for turn in config.schedule.turns_of(now.agent)[: now.number]:
        for box, count in zip(turn.boxes, _settings(config, turn), strict=True):
            index = index * count + settings[:, box]
        index = index << len(turn.boxes) | from_bits(outcomes[:, turn.boxes[::-1]])
    return index


def _settings(config: GameConfig, turn: Turn) -> list[int]:
    """How many settings each box of a turn has."""
    shared = config.boxes
    return [shared.settings[AGENTS.index(turn.agent)]] * len(turn.boxes) if shared else []


class TreeSolver:
    """The solver for games with boxes, or with nothing shared."""

    def __init__(self, config: GameConfig, given: Values) -> None:
        size = entries(config)
        restarts = max(10, min(1000, 2**23 // size))
        tuned: Values = {"restarts": restarts, "sweeps": 100, "tolerance": 1e-12}
        self.options = SeesawOptions(**tuned | given)
        self.batch = max(1, _BATCH_ENTRIES // size)
        self._config = config
        self._channel = torch.tensor(channel_matrix(config.comms_size, config.channel_noise))
        self._box = torch.tensor(box_kernel(config.boxes))

        self._payoffs = weighted_payoffs(config)
        self._slack = self.options.tolerance * float(self._payoffs.abs().sum())

    def blank(self) -> Tables:
        return Tables(self._config)

    def from_random(self, restarts: int) -> tuple[Tables, Tensor]:
        # Weak boxes hide strategies that strong ones reveal, so each restart begins with boxes of
        # its own strength, up to perfect. Noise on the values lets it cross plateaus. Both fade.
        headroom = 1 / (float((4 * self._box - 1).abs().max()) or 1) - 1
        shares = (2.5 * torch.rand(restarts, dtype=torch.float64) - 0.5).clamp(0, 1)
        values = torch.rand(restarts, tree_sizes(self._config, BOB)[-1])
        return self._climb(values, self.options.boost * headroom * shares, self.options.annealing)

    def from_scripted(self) -> Iterator[tuple[Tables, Tensor]]:
        """Strategies that fit only the game's first box are tried too."""
        games = [self._config]
        if (boxes := self._config.boxes) and sum(boxes.rounds) > 1:
            games.append(
                GameConfig(config=self._config, shared=SharedBoxes.from_table(boxes.table))
            )
        policies = []
        for game in games:
            for name in (name for name in STRATEGIES if name != "random"):
                with contextlib.suppress(ValueError):  # It needs another game.
                    policies.append(STRATEGIES[name](game))
        for policy in policies:
            yield self._climb(self._followed(policy), torch.zeros(1, dtype=torch.float64), 0)

    def _followed(self, policy: GamePolicy) -> Tensor:
        """1 on the paths (1, paths) of a policy's Bob, who sets any further boxes to 0."""
        config = self._config
        schedule = config.schedule
        bits = config.comms_size
        own = policy.config.schedule.boxes
        contexts, runs = np.indices((config.cells << bits, 2**schedule.boxes)).reshape(2, -1)
        outcomes = to_bits(runs, schedule.boxes)
        settings = np.zeros(outcomes.shape, np.int64)
        examiner = Examiner(policy, policy.config, 0)
        given = {"comm": to_bits(contexts, bits), "outcomes": outcomes[:, :own]}
        moves, seen = walk(examiner, BOB, contexts >> bits, **given)
        chosen = seen[policy.config.schedule.span("settings").rows].T
        settings[:, :own] = from_bits(chosen.reshape(len(chosen), own, schedule.setting_bits))
        (shots,) = moves[-1]
        paths = torch.zeros(1, tree_sizes(config, BOB)[-1])
        histories = history(config, schedule.turns[-1], contexts, settings, outcomes)
        paths[0, 2 * histories + shots[:, 0]] = 1
        return paths

    def _climb(self, start: Tensor, boost: Tensor, annealing: int) -> tuple[Tables, Tensor]:
        """Begin with Bob's best reply to `start`, and go on until no restart improves."""
        bob, _ = self._respond(BOB, start)
        rewards = torch.full((len(start),), -math.inf)
        for sweep in range(annealing + self.options.sweeps):
            before = rewards
            heat = 1 - sweep / annealing if sweep < annealing else 0
            strength = 1 + boost * min(1, 2 * heat)
            noise = self.options.noise * heat
            alice, _ = self._respond(ALICE, _with_noise(self._values(ALICE, bob, strength), noise))
            bob, rewards = self._respond(
                BOB, _with_noise(self._values(BOB, alice, strength), noise)
            )
            if sweep > annealing and (rewards <= before + self._slack).all():
                break
        team = self.blank()
        winner = rewards.argmax()
        for table, choices in zip(team.buffers(), alice + bob, strict=True):
            table.copy_(choices[winner])
        return team, rewards[winner].clone()

    def _respond(self, agent: str, values: Tensor) -> tuple[Tree, Tensor]:
        """The best tree for values (R, paths), and what it earns."""
        tree: Tree = []
        for turn in reversed(self._config.schedule.turns_of(agent)):
            options = values.reshape(len(values), -1, *branches(self._config, turn)).sum(dim=3)
            values, choices = options.max(dim=2)
            tree.insert(0, choices)
        return tree, values.sum(dim=1)

    def _paths(self, agent: str, tree: Tree) -> Tensor:
        """The tree as 0s and 1s (R, paths)."""
        paths = torch.ones(tree[0].shape, dtype=torch.float64)
        for turn, choices in zip(self._config.schedule.turns_of(agent), tree, strict=True):
            options, runs = branches(self._config, turn)
            paths = (paths[..., None] * one_hot(choices, options)).flatten(1)
            paths = paths.repeat_interleave(runs, dim=1) if runs > 1 else paths
        return paths

    def _values(self, agent: str, other: Tree, strength: Tensor) -> Tensor:
        """What each of an agent's paths adds to the reward, against the other player's tree."""
        restarts = len(strength)
        fields, cells, _ = self._payoffs.shape
        messages = len(self._channel)
        kernels = [
            self._kernel(len(turn.boxes), strength)
            for turn in self._config.schedule.turns_of(agent)[:-1]
        ]
        # The axes are restart, field, gun, message as sent and as received, history and shot.
        if agent == ALICE:
            his = self._paths(BOB, other).view(restarts, cells * messages, -1, 2)
            his = _through_boxes(his, kernels).view(restarts, cells, messages, -1, 2)
            his = torch.einsum("mn,rgnhs->rghms", self._channel, his)
            return torch.einsum("fgs,rghms->rfhm", self._payoffs, his)
        hers = self._paths(ALICE, other).view(restarts, fields, -1, messages)
        values = torch.einsum("fgs,rfhm->rghms", self._payoffs, hers)
        values = torch.einsum("mn,rghms->rgnhs", self._channel, values)
        return _through_boxes(values.flatten(1, 2), [kernel.mT for kernel in kernels])

    def _kernel(self, boxes: int, strength: Tensor) -> Tensor:
        """The probability of a round's outcomes, by Alice's settings and outcomes and by Bob's."""
        one_box = 0.25 + torch.einsum("r,xayb->rxayb", strength, self._box - 0.25)

        def beside(left: Tensor, right: Tensor) -> Tensor:
            both = torch.einsum("rxayb,rXAYB->rxXaAyYbB", left, right)
            return both.flatten(7, 8).flatten(5, 6).flatten(3, 4).flatten(1, 2)

        return reduce(beside, [one_box] * boxes).flatten(3, 4).flatten(1, 2)


def _with_noise(values: Tensor, noise: float) -> Tensor:
    """Add noise to values (R, contexts, ...), in proportion to what each context has at stake."""
    values = values.flatten(2)
    if not noise:
        return values
    return values + noise * values.std(dim=2, keepdim=True) * torch.randn(values.shape)


def _through_boxes(tensor: Tensor, kernels: list[Tensor]) -> Tensor:
    """Turn the history axis of (R, contexts, histories, 2) into the other player's."""
    restarts, contexts = tensor.shape[:2]
    done = contexts
    for kernel in kernels:
        tensor = kernel[:, None] @ tensor.reshape(restarts, done, kernel.shape[2], -1)
        done *= kernel.shape[1]
    return tensor.reshape(restarts, contexts, -1, 2)
