"""Wired entries, which show what a score is worth when the code is not learned."""

import numpy as np

import qsb_baselines as qb
import qsb_pettingzoo as qsb

BATCH = 1024
WIRED = {"division": "wired", "learns_from": "rewards", "coupling": "none"}


@qb.learner(
    label="Fixed code, counting Bob",
    prior="Bob's question names a run of cells, and Alice tells the majorities of its pieces",
    **WIRED,
)
def counting(config, seed, steps):
    """A fixed code with questions.

    Bob's bits name one of some equal runs of cells, the one with his gun. Alice cuts the run that
    has been named so far into a piece for each bit of her turn, and tells each piece's majority.
    """
    cells = config.layout.cells

    def speak(turn, seen):
        asked = said_by(qsb.BOB, config.turns[: turn.index])
        # The question is the gun's place in the field as a binary fraction, highest digit first.
        digits = (np.arange(cells)[:, None] << np.arange(1, asked + turn.bits + 1)) // cells % 2
        if turn.agent == qsb.BOB:
            return seen.own @ digits[:, asked:]
        return majorities(seen, digits[:, :asked], turn.bits)

    def majorities(seen, questions, bits):
        heard = seen.observations[:, config.observation_slices["question"]][:, : questions.shape[1]]
        is_named = (2 * heard - 1) @ (2 * questions - 1).T == questions.shape[1]
        votes = (2 * seen.own - 1) * is_named
        pieces = (np.arange(cells) * bits << questions.shape[1]) // cells % bits
        return votes @ np.eye(bits)[pieces] > 0

    yield from count_wins(speak, config, seed, steps)


@qb.learner(
    label="One-way majority, counting Bob",
    prior="Bob asks nothing, and each of Alice's bits is the majority of a run of cells",
    plays=["large"],
    **WIRED,
)
def one_way(config, seed, steps):
    """A fixed code without questions. A method that does no better gains nothing from Bob's."""
    cells = config.layout.cells
    blocks = np.eye(config.comms_size)[np.arange(cells) * config.comms_size // cells]

    def speak(turn, seen):
        if turn.agent == qsb.BOB:
            return np.zeros(len(seen.own), int)
        sent = said_by(qsb.ALICE, config.turns[: turn.index])
        return (2 * seen.own - 1) @ blocks[:, sent : sent + turn.bits] > 0

    yield from count_wins(speak, config, seed, steps)


def said_by(agent, turns):
    return sum(turn.bits for turn in turns if turn.agent == agent)


def count_wins(speak, config, seed, steps):
    """Both players speak by a rule, and Bob counts which shot wins at each gun after each talk."""
    shot = config.turns[-1]
    wins = np.zeros((config.layout.cells, shot.transcripts))  # The wins of 1 less those of 0.

    def act(turn, seen):
        if turn == shot:
            return wins[seen.own.argmax(axis=1), seen.transcript] > 0
        return speak(turn, seen)

    policy = qsb.policy(act, config)
    env = qsb.batch_env(BATCH, config=config)
    observations = env.reset(seed=seed)
    batches = max(1, min(steps or 2**16, 2**20) // BATCH)
    yield 0, policy
    for _ in range(batches):
        for turn in config.turns:
            seen = config.parse(turn, observations)
            moves = policy(observations)
            observations, rewards, _ = env.step(moves)
        # A shot that lost shows that the other would have won.
        votes = np.where(moves == rewards, 1, -1)
        np.add.at(wins, (seen.own.argmax(axis=1), seen.transcript), votes)
    yield batches * BATCH, policy
