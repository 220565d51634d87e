"""A wired entry, which shows what a score is worth when the code is not learned."""

import numpy as np

import qsb_pettingzoo as qsb

BATCH = 1024


def counting(config, seed, steps):
    """A fixed code, and a Bob who counts which shot wins at each gun after each talk.

    Bob's bits name one of some equal runs of cells, the one with his gun. Alice cuts the run that
    has been named so far into a piece for each bit of her turn, and tells each piece's majority.
    """
    parts = config.observation_slices
    cells = config.layout.cells
    wins = np.zeros((cells, 2**config.comms_size))  # Each holds the wins of 1 less those of 0.

    def situation(observations):
        message = observations[:, parts["comm"]] @ 2 ** np.arange(config.comms_size)
        return observations[:, parts["gun"]].argmax(axis=1), message.astype(int)

    def policy(observations):  # All rows of one call belong to the same turn.
        agent = qsb.ALICE if observations[0, parts["role"].start] else qsb.BOB
        numbers = [number for number, turn in enumerate(config.turns) if turn.agent == agent]
        number = numbers[observations[0, parts["turn"]].argmax()]
        if number == len(config.turns) - 1:
            return (wins[situation(observations)] > 0).astype(int)
        bits = config.turns[number].bits
        asked = sum(turn.bits for turn in config.turns[:number] if turn.agent == qsb.BOB)
        # The question is the gun's place in the field as a binary fraction, highest digit first.
        digits = (np.arange(cells)[:, None] << np.arange(1, asked + bits + 1)) // cells % 2
        if agent == qsb.BOB:
            move = observations[:, parts["gun"]] @ digits[:, asked:]
        else:
            move = majorities(observations, digits[:, :asked], bits)
        return move.astype(int) @ 2 ** np.arange(bits)

    def majorities(observations, questions, bits):
        heard = observations[:, parts["question"]][:, : questions.shape[1]]
        is_named = (2 * heard - 1) @ (2 * questions - 1).T == questions.shape[1]
        votes = (2 * observations[:, parts["field"]] - 1) * is_named
        pieces = (np.arange(cells) * bits << questions.shape[1]) // cells % bits
        return votes @ np.eye(bits)[pieces] > 0

    env = qsb.batch_env(BATCH, config=config)
    observations = env.reset(seed=seed)
    batches = max(1, min(steps or 2**16, 2**20) // BATCH)
    yield 0, policy
    for _ in range(batches):
        for _ in config.turns:
            seen = observations.copy()
            moves = policy(seen)
            observations, rewards, _ = env.step(moves)
        # A shot that lost shows that the other would have won.
        np.add.at(wins, situation(seen), np.where(moves == rewards, 1, -1))
    yield batches * BATCH, policy


counting.label = "Fixed code, counting Bob"
counting.learns_from = "rewards"
counting.coupling = "none"
counting.division = "wired"
counting.prior = "Bob's question names a run of cells, and Alice tells the majorities of its pieces"
counting.plays = ["classical", "dialogue", "interactive"]
