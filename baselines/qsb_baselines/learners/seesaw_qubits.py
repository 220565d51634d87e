"""The see-saw on games with qubits.

The reward is linear in each player's effects. Bob's best response is the positive eigenspace of an
operator, and with anticommuting operators Alice's is exact too. With all observables she makes one
projective measurement, and shares the space of each two messages out between them in the best way.
"""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners.frame import Team
from qsb_baselines.learners.options import Values
from qsb_baselines.learners.seesaw_model import SeesawOptions, weighted_payoffs
from qsb_pettingzoo import BOB, GameConfig, strategy
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.tables import alice_table, walk
from qsb_pettingzoo.game.arrays import Floats, from_bits, to_bits
from qsb_pettingzoo.game.born import Anticommuting, directions
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import fits_memory

_BATCH_FLOATS = 2**19


def floats(config: GameConfig) -> int:
    """The numbers that one restart holds; ValueError if the see-saw would not fit in memory."""
    cells = min(config.cells, 64)
    messages = 2 ** min(config.comms_size, 64)
    size: int = 2**cells * messages * max(config.born.floats, messages)
    fits_memory("seesaw on this game", 64 * (size + 2**cells * cells), "use born")
    return size


class OperatorTables(Team):
    """An action for each of Alice's fields and earlier bits, and for each gun and message."""

    kind = "operators"
    alice: Tensor
    bob: Tensor

    def __init__(self, config: GameConfig) -> None:
        super().__init__()
        floats(config)
        self.arguments = {}
        self._config = config
        cells = config.cells
        messages = 2**config.comms_size
        size = config.born.size
        self.register_buffer("alice", torch.zeros(2**cells, messages - 1, size))
        self.register_buffer("bob", torch.zeros(cells, messages, size))

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        seen = self._config.parse(turn, observations.numpy())
        if turn.agent == BOB:
            return self.bob[seen.own.argmax(axis=1), seen.transcript]
        return self.alice[from_bits(seen.own), turn.transcripts - 1 + seen.transcript]


class QubitSolver:
    """The solver for games with qubits."""

    def __init__(self, config: GameConfig, given: Values) -> None:
        size = floats(config)
        self._anticommuting = isinstance(config.born, Anticommuting)
        # By default, all restarts together hold this many numbers.
        effort = 2**20 if self._anticommuting else 2**17
        restarts = max(10, min(400, effort // size))
        tuned: Values = {"restarts": restarts, "sweeps": 300, "tolerance": 1e-9}
        self.options = SeesawOptions(**tuned | given)
        self.options.reset("annealing", "noise")
        self.batch = max(1, _BATCH_FLOATS // size)
        self._config = config
        self._born = config.born
        self._messages = 2**config.comms_size
        self._pairs = list(itertools.combinations(range(self._messages), 2))
        by_shot = weighted_payoffs(config).numpy()
        self._holding = float(by_shot[..., 0].sum())  # Bob earns this if he never fires.
        self._gains = by_shot[..., 1] - by_shot[..., 0]
        self._slack = self.options.tolerance * float(np.abs(by_shot).sum())

    def blank(self) -> OperatorTables:
        return OperatorTables(self._config)

    def from_random(self, restarts: int) -> tuple[Team, Tensor]:
        shape = restarts, self._config.cells, self._messages, self._born.size
        # In about half of the starts, some of Bob's guns begin classical.
        classical = (torch.rand(shape[:2]) < 2 * torch.rand(restarts, 1) - 1).numpy()
        identity = self._born.identity
        actions = torch.randn(shape).numpy() * np.where(
            classical[..., None, None], identity, 1 - identity
        )
        return self._climb(self._born.effects(actions))

    def from_scripted(self) -> Iterator[tuple[Team, Tensor]]:
        policies = []
        for name in ("simple", "majority", "best_classical", "best_quantum"):
            with contextlib.suppress(ValueError):  # It needs another game.
                policies.append(strategy(name, config=self._config))
        for policy in policies:
            guns = np.arange(self._config.cells)
            (actions,) = walk(Examiner(policy, self._config, 0), BOB, guns).moves
            yield self._climb(self._born.effects(actions.swapaxes(0, 1))[None], policy)

    def _climb(self, his: Floats, policy: GamePolicy | None = None) -> tuple[Team, Tensor]:
        """Begin with Bob's effects (R, N, M, A), and go on until no restart improves."""
        born = self._born
        noise = self._config.channel_noise
        hers = self._first_effects(len(his), policy)
        rewards = np.full(len(his), -np.inf)
        active = np.arange(len(his))
        for _ in range(self.options.sweeps):
            heard = through_channel(his[active], noise, axis=2) * born.weights
            values = self._gains @ heard.reshape(*heard.shape[:2], -1)
            values = values.reshape(-1, *heard.shape[2:])
            effects = self._respond(values, hers[active].reshape(values.shape))
            hers[active] = effects.reshape(-1, *hers.shape[1:])
            worth = self._gains.T @ effects.reshape(len(active), len(self._gains), -1)
            worth = through_channel(worth.reshape(heard.shape), noise, axis=2) * born.weights
            his[active] = born.effects(worth)
            before = rewards[active]
            rewards[active] = self._holding + (worth * his[active]).sum(axis=(1, 2, 3))
            active = active[rewards[active] > before + self._slack]
            if not len(active):
                break
        team = self.blank()
        winner = rewards.argmax()
        team.alice[:] = torch.from_numpy(self._as_turns(hers[winner]))
        team.bob[:] = torch.from_numpy(2 * his[winner] - born.identity)
        return team, torch.tensor(rewards[winner])

    def _first_effects(self, restarts: int, policy: GamePolicy | None) -> Floats:
        """Alice's effects (R, F, M, A) at the start, from which her first response sets out."""
        born = self._born
        fields = len(self._gains)
        if self._messages == 2 or self._anticommuting:  # Her exact response needs no real start.
            return np.tile(born.identity / 2, (restarts, fields, self._messages, 1))
        if policy is not None:
            cells = to_bits(np.arange(fields), self._config.cells)
            examiner = Examiner(policy, self._config, 0)
            return np.reshape(alice_table(examiner, cells), (1, fields, self._messages, -1))
        # The vectors of a random basis are dealt out to the messages.
        _, vectors = np.linalg.eigh(
            born.matrices(torch.randn(restarts, fields, born.size).double().numpy())
        )
        order = torch.rand(restarts, fields, 1, self._messages).argsort().numpy()
        owners = order.take(np.arange(vectors.shape[-1]), axis=-1, mode="wrap")
        owned = owners == np.arange(self._messages)[:, None]
        vectors = vectors[:, :, None]
        return np.asarray(born.coefficients((vectors * owned[..., None, :]) @ vectors.conj().mT))

    def _respond(self, values: Floats, effects: Floats) -> Floats:
        """Better effects (B, M, A) for Alice, given what each message's operator is worth."""
        if self._messages == 2:
            ones = self._born.effects(values[:, 1] - values[:, 0])
            return np.stack([self._born.identity - ones, ones], axis=1)
        if self._anticommuting:
            return self._best_pair(values)
        return self._respond_by_pairs(values, effects)

    def _best_pair(self, values: Floats) -> Floats:
        """After one anticommuting measurement, later ones toss coins; so she picks two messages."""
        rows = np.arange(len(values))
        first, second = np.array(self._pairs).T
        gaps = values[:, second] - values[:, first]
        ones = self._born.effects(gaps)
        best = (values[:, first, 0] + np.vecdot(ones, gaps)).argmax(axis=1)
        effects = np.zeros_like(values)
        effects[rows, second[best]] = ones[rows, best]
        effects[rows, first[best]] = self._born.identity - ones[rows, best]
        return effects

    def _respond_by_pairs(self, values: Floats, effects: Floats) -> Floats:
        """Share the space of each two messages out between them in the best way."""
        born = self._born
        for one, other in self._pairs:
            both = effects[:, one] + effects[:, other]
            space = born.matrices(both)
            gap = born.matrices(directions(values[:, one] - values[:, other]))
            inside = born.coefficients(space @ gap @ space)
            # Their space is the only one on which this operator can be positive.
            effects[:, one] = born.effects(inside - (born.identity - both))
            effects[:, other] = both - effects[:, one]
        return effects

    def _as_turns(self, effects: Floats) -> Floats:
        """Actions (F, M − 1, A) that measure orthogonal projectors (F, M, A) one bit at a time."""
        turns = []
        for bit in range(self._config.comms_size):
            # The three axes are the later bits, this bit and the earlier ones.
            by_bit = effects.reshape(len(effects), -1, 2, 2**bit, self._born.size).sum(axis=1)
            turns.append(by_bit[:, 1] - by_bit[:, 0])
        actions = np.concatenate(turns, axis=1)
        return np.where(np.abs(actions) < 1e-9, 0, actions)
