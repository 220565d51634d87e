"""A learner of your own in a few lines. docs/your-learner.md takes it to a report."""

import numpy as np

import qsb_pettingzoo as qsb


def hill_climb(config, seed, steps, *, flips: int = 1, batch: int = 8192):
    """Flip some of Bob's shots at random, and keep the change if it wins more games."""
    rng, parts, bits = np.random.default_rng(seed), config.observation_slices, config.comms_size
    env = qsb.batch_env(batch, config=config)

    def players(codebook):
        def alice(seen):  # names the nearest codeword
            return ((2 * seen[:, parts["field"]] - 1) @ codebook.T).argmax(axis=1)

        def bob(seen):
            message = seen[:, parts["comm"]].astype(int) @ 2 ** np.arange(bits)
            return codebook[message, seen[:, parts["gun"]].argmax(axis=1)]

        return {qsb.ALICE: alice, qsb.BOB: bob}

    def reward(codebook, deal):
        policy = players(codebook)
        seen, _, _ = env.step(policy[qsb.ALICE](env.reset(seed=deal)))
        return env.step(policy[qsb.BOB](seen))[1].mean()

    best, games = rng.integers(2, size=(2**bits, config.layout.cells)), 0
    yield games, players(best)
    for point in range(1, 11):
        while games < (steps or 4_000_000) * point / 10:
            changed, deal = best.copy(), int(rng.integers(2**32))
            changed.flat[rng.choice(best.size, flips, replace=False)] ^= 1
            if reward(changed, deal) > reward(best, deal):
                best = changed
            games += 2 * batch
        yield games, players(best)


hill_climb.label = "Hill climbing"
hill_climb.learns_from = "rewards"
hill_climb.coupling = "weights"  # Alice reads Bob's codebook
hill_climb.prior = "Alice names the nearest codeword"
hill_climb.plays = ["classical"]
hill_climb.version = 1
