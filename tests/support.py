"""Games to test over, and plain statements of what the package should compute."""

import functools
import itertools
import math

import numpy as np

import qsb_pettingzoo as qsb
from qsb_pettingzoo import SharedBoxes
from qsb_pettingzoo.scenarios import (
    ConstantHazard,
    DistanceDecayedHazard,
    FieldSet,
    Fleet,
    ZeroMeanHazardShock,
)

CUBE = [(1, 1, 1), (1, -1, 1), (1, 1, -1), (1, -1, -1)]
THREE_CELLS = {"field_size": 1, "field_width": 3}
THREE_TO_ONE = THREE_CELLS | {"shared": SharedBoxes.entangled(alice=CUBE, bob=np.eye(3))}

GAMES = {
    "default": {},
    "one cell": {"field_size": 1},
    "non-square": {"field_size": 2, "field_width": 5, "comms_size": 3, "channel_noise": 0.3},
    "certain": {"field_size": 3, "enemy_probability": 1, "channel_noise": 1},
    "empty": {"field_size": 3, "enemy_probability": 0, "comms_size": 9},
    "64 floats": {"field_size": 5, "field_width": 6},
    "81 cells": {"field_size": 9, "enemy_probability": 0.3, "comms_size": 2},
    "20 bits": {"field_size": 5, "comms_size": 20, "channel_noise": 0.2, "actions": "bits"},
    "70 bits": {"field_size": 9, "comms_size": 70, "channel_noise": 0.2, "actions": "bits"},
    "role": {"comms_size": 3, "channel_noise": 0.1, "spaces": "role"},
    "pr boxes": {"field_size": 2, "shared": SharedBoxes.pr(0.8, (2, 1)), "channel_noise": 0.1},
    "role boxes": {"shared": SharedBoxes.entangled((1, 2)), "spaces": "role", "actions": "bits"},
    "many settings": THREE_CELLS
    | {"shared": SharedBoxes.entangled((2, 1), 0.9, alice=CUBE, bob=np.eye(3))},
    "qubits": {"shared": qsb.SharedQubits(3, visibility=0.9), "channel_noise": 0.1},
    "qubit matrices": THREE_CELLS
    | {"shared": qsb.SharedQubits(2, "all"), "comms_size": 3, "channel_noise": 0.2},
    "role qubits": {"shared": qsb.SharedQubits(), "comms_size": 2, "spaces": "role"}
    | {"fields": Fleet((2,)), "reward_model": ZeroMeanHazardShock([(0, 0)])},
    "question": {"question_size": 2},
    "noisy question": {"field_size": 3, "question_size": 4, "comms_size": 2}
    | {"channel_noise": 0.2, "enemy_probability": 0.3},
    "role question": {"question_size": 1, "comms_size": 3, "spaces": "role", "actions": "bits"}
    | {"fields": Fleet((3, 2)), "reward_model": ConstantHazard([(1, 1)])},
    "three turns": {"talk": "A1 B2 A1", "fields": FieldSet.named("lines"), "question_noise": 0.2},
    "five turns": {"talk": "A2 B1 A1 B2 A1", "channel_noise": 0.2, "question_noise": 0.1},
    "coins": {"shared": SharedBoxes.coins(3), "comms_size": 2},
    "fleet": {"fields": Fleet((3, 2)), "reward_model": DistanceDecayedHazard([(1, 2)], 1.5, 0.3)},
    "shock": {"field_width": 3, "reward_model": ZeroMeanHazardShock([(0, 0), (3, 1)])},
}


def random_move(config, turn, rng, *batch):
    """Bits, or with qubits a vector, which any game of this kind takes."""
    size = (*batch, turn.width)
    return rng.normal(size=size) if config.qubits else rng.integers(2, size=size)


def arbitrary_policy(config, seed):
    """A deterministic policy with no structure, which NumPy and JAX can both run."""
    rng, size = np.random.default_rng(seed), (config.schedule.size, config.schedule.width)
    weights, table = rng.integers(1, 1009, size), rng.normal(size=1009).astype(np.float32)
    table = table if config.qubits else (table > 0).astype(np.int32)
    return lambda rows: rows.__array_namespace__().take(table, rows.astype(int) @ weights % 1009)


class Replay:
    """A generator that hands out given uniforms."""

    def __init__(self, uniforms):
        self.left = list(uniforms)

    def random(self, size):
        count = int(np.prod(size))
        drawn, self.left = self.left[:count], self.left[count:]
        return np.reshape(drawn, size)


def uniforms_for(field, gun):
    """The uniforms from which `GameEnv` deals this field (N,) and this gun."""
    return [*np.where(field, 0, 1 - 2**-53), (gun + 0.5) / len(field)]


def same_draws(games, row):
    """Uniforms that lead `GameEnv` to the batch engine's draws for one game, in its own order."""
    config, own = games.config, games.uniforms[:, row]
    flips = np.where(games.flips[:, row], 0, 1 - 2**-53)
    uniforms = [*uniforms_for(games.fields[row], games.guns[row]), *own[: config.schedule.coins]]
    for turn in config.schedule.turns:
        uniforms += [*own[turn.draws], *(flips[turn.channel.rows] if 0 < turn.noise < 1 else [])]
    return Replay([*uniforms, *own[config.resource.draws :]])


def flat(env, agent):
    """An agent's flat observation, whatever the spaces."""
    return np.split(env.state(), 2)[agent == qsb.BOB]


def play(env, policy, **reset):
    """Play one game of an AEC environment, and return its reward."""
    env.reset(**reset)
    while not env.terminations[env.agent_selection]:
        env.step(policy(flat(env, env.agent_selection)[None])[0])
    return env.rewards[qsb.ALICE]


def near(frequency, prob, trials, sigmas=4.5):
    """Whether observed frequencies fit their binomial probabilities."""
    spread = np.sqrt(np.multiply(prob, np.subtract(1, prob)) / trials)
    return bool(np.all(np.abs(frequency - np.asarray(prob)) <= sigmas * spread + 1e-12))


def entropy(*probs):
    return -sum(prob * math.log2(prob) for prob in probs if prob > 0)


def every_game(probs, config):
    """Yield each way that a talk on independent cells can go, from observations built here.

    `probs` maps one observation to those of the actions. A way is its probability, the field, the
    gun, each agent's moves as that agent knows them, and the shot.
    """
    parts, cells = config.observation_slices, config.layout.cells
    talk = [
        (qsb.ALICE if word[0] == "A" else qsb.BOB, int(word[1:]))
        for word in config.spelled_talk.split()
    ]
    talk.append((qsb.BOB, 1))
    noise = {qsb.ALICE: config.channel_noise, qsb.BOB: config.question_noise}

    @functools.cache
    def moves(own, known):
        agent, width = talk[len(known)]
        bits = {qsb.ALICE: [], qsb.BOB: []}
        for (speaker, count), move in zip(talk, known, strict=False):
            bits[speaker] += [move >> place & 1 for place in range(count)]
        seen = np.zeros(parts["turn"].stop, np.float32)
        if agent == qsb.ALICE:
            seen[parts["field"]] = own
        else:
            seen[parts["gun"]][own] = 1
        seen[parts["comm"]][: len(bits[qsb.ALICE])] = bits[qsb.ALICE]
        seen[parts["question"]][: len(bits[qsb.BOB])] = bits[qsb.BOB]
        seen[parts["role"]][int(agent == qsb.BOB)] = 1
        seen[parts["turn"]][len(known) // 2] = 1
        return [sum(probs(seen)[move :: 2**width]) for move in range(2**width)]

    def go_on(prob, field, gun, hers, his):
        agent, width = talk[len(hers)]
        for move, own in enumerate(moves(field, hers) if agent == qsb.ALICE else moves(gun, his)):
            if own and len(hers) == len(talk) - 1:
                yield prob * own, field, gun, {qsb.ALICE: hers, qsb.BOB: his}, move
            elif own:
                for heard in range(2**width):
                    flips = (move ^ heard).bit_count()
                    arrives = noise[agent] ** flips * (1 - noise[agent]) ** (width - flips)
                    a, b = (move, heard) if agent == qsb.ALICE else (heard, move)
                    if arrives:
                        yield from go_on(prob * own * arrives, field, gun, (*hers, a), (*his, b))

    p = config.enemy_probability
    for field, gun in itertools.product(itertools.product((0, 1), repeat=cells), range(cells)):
        yield from go_on(
            math.prod(p if cell else 1 - p for cell in field) / cells, field, gun, (), ()
        )


def win_rate_by_hand(probs, config):
    return sum(way[0] for way in every_game(probs, config) if way[1][way[2]] == way[4])


def certain(policy, config):
    """The probabilities for `every_game` of a deterministic policy that returns integers."""
    return lambda seen: np.eye(2**config.schedule.width)[policy(seen[None])[0]]


def optimum_by_brute_force(cells, bits, p, noise):
    """Try every table for Bob, with Alice's best reply to each."""
    fields = np.array(list(itertools.product((0, 1), repeat=cells)))
    probs = np.where(fields, p, 1 - p).prod(axis=1)
    words = np.array(list(itertools.product((0, 1), repeat=bits)))
    channel = np.where(words[:, None] == words, 1 - noise, noise).prod(axis=2)
    right = (fields[:, None] == fields).mean(axis=2)
    tables = np.array(list(itertools.product(range(len(fields)), repeat=len(words))))
    return float((probs @ (right[:, tables] @ channel).max(axis=2)).max())
