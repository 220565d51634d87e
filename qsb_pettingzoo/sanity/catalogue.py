"""The seven probes. Each catches one fault:

- bandit: a broken update or sign
- multiagent: mixed-up agents, or the loss of Alice's late reward
- spaces: wrong flattening
- password: a policy that turns deterministic too early
- memory: missing or broken memory
- stochastic: a greedy-only policy
- squared: wrong credit over several steps
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from qsb_pettingzoo.game.arrays import Numbers
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB
from qsb_pettingzoo.sanity.probe import FlatProbe, Ones, Probe
from qsb_pettingzoo.support.checks import BadValueError, check_float, check_int, unknown

_IMAGE_SHAPE = (2, 2)
_FLAT_LENGTH = 3  # Odd, so that its entries of −1 and 1 never sum to 0.
_MARGIN = 0.5  # Image sums nearer to 0 would test precision, not flattening.
# The step (rows, columns) of each action. Given straight moves as well, a sound trainer often
# settles on one that ends halfway between two corners.
MOVES = ((-1, -1), (-1, 1), (1, -1), (1, 1))


def make_bandit(
    num_actions: int = 10,
    reward_scale: float = 1,
    reward_noise: float = 1,
    hard_fixed_seed: int = 42,
) -> Probe:
    """Bob pulls one of `num_actions` arms (at least 2), and scores 1 if it is the best.

    The best arm pays `reward_scale` (above 0) on average and the others 0, with normal noise of
    standard deviation `reward_noise`. `hard_fixed_seed` alone decides which arm is best, so
    all copies agree. A bad argument raises ValueError or TypeError.
    """
    if check_float("reward_scale", reward_scale) == 0:
        raise BadValueError(f"reward_scale must be above 0, got {reward_scale}")
    return Bandit(
        check_int("num_actions", num_actions, 2, 2**16),
        float(reward_scale),
        check_float("reward_noise", reward_noise),
        check_int("hard_fixed_seed", hard_fixed_seed, 0),
    )


class Bandit(FlatProbe):
    def __init__(self, num_actions: int, scale: float, noise: float, seed: int) -> None:
        super().__init__("bandit", 1, {}, num_actions)
        self._scale = scale
        self._noise = noise
        # Never arm 0, which argmax picks from values that are all equal or all NaN.
        self.best_arm = 1 + int(np.random.default_rng(seed).integers(num_actions - 1))

    def _play(self, moves: dict[str, Any]) -> float:
        self._score = float(moves[BOB] == self.best_arm)
        return self._scale * self._score + self._noise * self.np_random.standard_normal()


def make_multiagent() -> Probe:
    """The team scores 1 if Alice sends the one cell that she sees, and Bob's shot equals it.

    Nothing is paid until the shot. Then both get 0.5 for each of the two who was right.

    Alice is paid for one fixed code, since inventing one could make a sound trainer fail.
    """
    return Multiagent()


class Multiagent(FlatProbe):
    def __init__(self) -> None:
        super().__init__("multiagent", 2, {"cell": 2, "comm": 2}, 2)

    def _deal(self) -> None:
        self._cell = int(self.np_random.integers(2))
        self._sent = 0

    def _movers(self) -> tuple[str, ...]:
        return (ALICE,) if self._tick == 0 else (BOB,)

    def _play(self, moves: dict[str, Any]) -> float:
        if ALICE in moves:
            self._sent = moves[ALICE]
            return 0.0
        sent_right = self._sent == self._cell
        shot_right = moves[BOB] == self._cell
        # Any other code could be an untrained Alice's accident, which Bob learned to read.
        self._score = sent_right and shot_right
        # Paid for wins alone, a sound trainer often settles on a constant that wins half.
        return float(sent_right + shot_right) / 2

    def _sees(self, agent: str) -> Ones:
        # Alice sees what she sent, or a one-step learner could not pass the reward back to her.
        both: Ones = {"comm": self._sent} if self._tick > 0 else {}
        return {**both, "cell": self._cell} if agent == ALICE else both


def make_spaces() -> Probe:
    """Each agent says of an `image` and of a `flat` vector whether its sum is positive.

    An observation is {"role": (2,) float32, "signs": {"flat": (3,) int8, "image": (2, 2)
    float32}} and an action is {"flat": 0 or 1, "image": 0 or 1}. The agents get different
    observations, and the team scores 1 only if all four answers are right.
    """
    return Spaces()


class Spaces(Probe):
    def __init__(self) -> None:
        signs = spaces.Dict(
            flat=spaces.Box(-1, 1, (_FLAT_LENGTH,), np.int8),
            image=spaces.Box(-1, 1, _IMAGE_SHAPE, np.float32),
        )
        observations = spaces.Dict(role=spaces.Box(0, 1, (len(AGENTS),), np.float32), signs=signs)
        actions = spaces.Dict({part: spaces.Discrete(2) for part in signs})
        super().__init__("spaces", 1, observations, actions)

    def _deal(self) -> None:
        self._signs = {agent: self._draw() for agent in AGENTS}

    def _draw(self) -> dict[str, Any]:
        image = np.zeros(_IMAGE_SHAPE)
        while abs(image.sum()) < _MARGIN:
            image = self.np_random.uniform(-1, 1, _IMAGE_SHAPE)
        flat = np.where(self.np_random.random(_FLAT_LENGTH) < 0.5, -1, 1)
        return {"flat": flat.astype(np.int8), "image": image.astype(np.float32)}

    def _movers(self) -> tuple[str, ...]:
        return AGENTS

    def _play(self, moves: dict[str, Any]) -> float:
        self._score = all(
            moves[agent][part] == (values.sum() > 0)
            for agent in AGENTS
            for part, values in self._signs[agent].items()
        )
        return self._score

    def _observe(self, agent: str) -> dict[str, Any]:
        return {
            "role": np.array([agent == other for other in AGENTS], np.float32),
            "signs": {part: values.copy() for part, values in self._signs[agent].items()},
        }


def make_password(password_length: int = 5, hard_fixed_seed: int = 42) -> Probe:
    """Alice sends one bit a tick, and the team scores 1 only if they spell a fixed word.

    She sees her bits so far, and nothing tells her how close she came. The word has
    `password_length` bits (2 to 64), not all equal. `hard_fixed_seed` alone decides it, so all
    copies agree. A bad argument raises ValueError or TypeError.
    """
    return Password(
        check_int("password_length", password_length, 2, 64),
        check_int("hard_fixed_seed", hard_fixed_seed, 0),
    )


class Password(FlatProbe):
    def __init__(self, length: int, seed: int) -> None:
        super().__init__("password", length, {"spelled": 2 * length}, 2)
        rng = np.random.default_rng(seed)
        self.word: tuple[int, ...] = ()
        # A constant policy would spell a word of equal bits.
        while len(set(self.word)) < 2:
            self.word = tuple(rng.integers(2, size=length).tolist())

    def _deal(self) -> None:
        self._spelled: tuple[int, ...] = ()

    def _movers(self) -> tuple[str, ...]:
        return (ALICE,)

    def _play(self, moves: dict[str, Any]) -> float:
        self._spelled += (moves[ALICE],)
        self._score = self._spelled == self.word
        return self._score

    def _sees(self, agent: str) -> Ones:
        if agent != ALICE:
            return {}
        return {"spelled": [2 * place + bit for place, bit in enumerate(self._spelled)]}


def make_memory(mem_length: int = 2, mem_delay: int = 2) -> Probe:
    """Bob hears a message bit by bit, waits with the channel closed, and then repeats it.

    The message has `mem_length` bits (1 to 64) and the wait is `mem_delay` ticks (0 or more).
    Each right bit pays 1 / `mem_length`, and the score is 1 only if all are right.

    The game draws the message and sends it for Alice, who would otherwise send the same one
    every time. No action shows in any observation, so the bits can be parked nowhere but in
    Bob's memory. A bad argument raises ValueError or TypeError.
    """
    return Memory(check_int("mem_length", mem_length, 1, 64), check_int("mem_delay", mem_delay, 0))


class Memory(FlatProbe):
    def __init__(self, bits: int, delay: int) -> None:
        super().__init__("memory", 2 * bits + delay, {"heard": 2 * bits, "asked": bits}, 2)
        self._bits = bits
        self._recall_starts = bits + delay

    def _deal(self) -> None:
        self._message: list[int] = self.np_random.integers(2, size=self._bits).tolist()
        self._right = 0
        self._score = 0.0

    def _movers(self) -> tuple[str, ...]:
        return (BOB,) if self._tick >= self._recall_starts else ()

    def _play(self, moves: dict[str, Any]) -> float:
        if BOB not in moves or moves[BOB] != self._message[self._tick - self._recall_starts]:
            return 0.0
        self._right += 1
        self._score = self._right == self._bits
        return 1 / self._bits

    def _sees(self, agent: str) -> Ones:
        if agent == BOB and self._tick < self._bits:
            return {"heard": 2 * self._tick + self._message[self._tick]}
        if agent == BOB and self._recall_starts <= self._tick < self.length:
            return {"asked": self._tick - self._recall_starts}
        return {}


def make_stochastic(p: float = 0.7, horizon: int = 1000) -> Probe:
    """Bob must fire in a share `p` (0 to 1) of `horizon` rounds (at least 1).

    The score is max(0, 1 − 2·abs(share − p)). Observations never change, so only a policy that
    samples its actions, or one with memory, can reach it. A round pays by how much it brings
    the number of shots closer to `p` times the rounds played, so the return is
    −horizon·abs(share − p). A bad argument raises ValueError or TypeError.

    Keep the horizon long: at 100 rounds, sampling error alone lowers the best mean score to 0.93.
    """
    return Stochastic(check_float("p", p, 0, 1), check_int("horizon", horizon, 1))


class Stochastic(FlatProbe):
    def __init__(self, p: float, horizon: int) -> None:
        super().__init__("stochastic", horizon, {}, 2)
        self._p = p

    def _deal(self) -> None:
        self._shots = 0

    def _play(self, moves: dict[str, Any]) -> float:
        before = self._gap(self._tick)
        self._shots += moves[BOB]
        after = self._gap(self._tick + 1)
        self._score = max(0.0, 1 - 2 * after / self.length)
        return before - after

    def _gap(self, rounds: int) -> float:
        return abs(self._shots - self._p * rounds)


def make_squared(distance_to_target: int = 3, num_targets: int = 1) -> Probe:
    """Bob steers the gun from the centre of a square to the corner that only Alice sees.

    Alice sends one of the 4 diagonals, and Bob then has `distance_to_target` moves (1 to 32),
    just enough for one corner. Only the last move pays: from 1 on the target to −1 in the
    opposite corner, linear in the rows and columns between, plus 1 if Alice pointed at the
    target. A game has `num_targets` such rounds (at least 1), and the score is the share of
    targets hit. A bad argument raises ValueError or TypeError.
    """
    return Squared(
        check_int("distance_to_target", distance_to_target, 1, 32),
        check_int("num_targets", num_targets, 1),
    )


class Squared(FlatProbe):
    def __init__(self, distance: int, rounds: int) -> None:
        self._distance = distance
        self._rounds = rounds
        self._side = 2 * distance + 1
        cells = self._side**2
        parts = {"target": cells, "gun": cells, "comm": len(MOVES), "turn": distance + 1}
        super().__init__("squared", rounds * (distance + 1), parts, len(MOVES))

    @property
    def _turn(self) -> int:
        """0 while Alice sends, then the number of Bob's move."""
        return self._tick % (self._distance + 1)

    def _deal(self) -> None:
        self._hits = 0
        self._start_round()

    def _start_round(self) -> None:
        self._direction = int(self.np_random.integers(len(MOVES)))
        self._gun = np.full(2, self._distance)
        self._target = self._gun + self._distance * np.array(MOVES[self._direction])
        self._comm: list[int] = []

    def _movers(self) -> tuple[str, ...]:
        return (ALICE,) if self._turn == 0 else (BOB,)

    def _play(self, moves: dict[str, Any]) -> float:
        if ALICE in moves:
            self._comm = [moves[ALICE]]
            return 0.0
        self._gun += MOVES[moves[BOB]]  # Bob has too few moves to leave the square.
        return self._end_round() if self._turn == self._distance else 0.0

    def _end_round(self) -> float:
        miss = int(abs(self._gun - self._target).sum())
        self._hits += miss == 0
        self._score = self._hits / self._rounds
        # Left to invent a code, a sound trainer often settles on one symbol for two corners.
        pointed = self._comm == [self._direction]
        if self._tick + 1 < self.length:
            self._start_round()
        return 1 - miss / (2 * self._distance) + pointed

    def _sees(self, agent: str) -> Ones:
        turn = [self._turn] if self._tick < self.length else []
        both: Ones = {"gun": self._cell(self._gun), "comm": self._comm, "turn": turn}
        return {**both, "target": self._cell(self._target)} if agent == ALICE else both

    def _cell(self, place: Numbers) -> int:
        row, col = place
        return int(row * self._side + col)


FACTORIES: dict[str, Callable[..., Probe]] = {
    "bandit": make_bandit,
    "multiagent": make_multiagent,
    "spaces": make_spaces,
    "password": make_password,
    "memory": make_memory,
    "stochastic": make_stochastic,
    "squared": make_squared,
}


def env_creator(name: str = "squared") -> Callable[..., Probe]:
    """Return the function `make_<name>`, which makes that probe as a `ParallelEnv`.

    The names are bandit, multiagent, spaces, password, memory, stochastic and squared. Any
    other raises ValueError.

    In every probe both agents have the same spaces and the same reward, and a waiting agent's
    action is ignored. Except in spaces, an action is `Discrete`, and an observation is a flat `Box`
    of zeros and ones, whose parts `observation_slices` names. With the default parameters, a random
    policy, a constant one other than the best arm, and one with the probe's fault average under
    0.7.
    """
    if not isinstance(name, str) or name not in FACTORIES:
        raise BadValueError(unknown("probe", name, FACTORIES))
    return FACTORIES[name]
