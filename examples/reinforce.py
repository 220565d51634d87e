"""A general learner in torch, for any talk. docs/your-learner.md takes it to a report.

`signalling` and `listening` weigh the two biases of Eccles et al. (2019, arXiv:1912.05676), and 0
turns one off. Unlike the paper's, they fall to zero in a run, with the other bonuses.
"""

import math

import torch
from torch import nn

import qsb_pettingzoo as qsb


def inputs(config, agent, observations):
    """What only this player knows (B, N), and a one-hot of all that each has said (B, ·)."""
    seen = {n: torch.tensor(observations[:, at]) for n, at in config.observation_slices.items()}
    one_hots = [seen["gun"]]
    for bits in (seen["comm"], seen["question"]):
        words = (bits @ 2.0 ** torch.arange(bits.shape[1])).long()
        one_hots.append(torch.zeros(len(bits), 2 ** bits.shape[1]).scatter_(1, words[:, None], 1))
    # Raw one-hots are too faint beside a field, so they are centred and scaled up.
    gun, *said = (6 * (each - 1 / each.shape[1]) for each in one_hots)
    return 2 * seen["field"] - 1 if agent == qsb.ALICE else gun, torch.cat(said, dim=1)


def mlp_reinforce(
    config, seed, steps, *, lr=0.01, entropy=0.01, shot_entropy=0.1, signalling=0.1, listening=0.01
):
    """REINFORCE on one MLP for each turn, with biases towards signalling and listening."""
    torch.manual_seed(seed)
    steps = steps or 2**22
    batch = max(2, math.isqrt(steps) // 2)  # A longer run has both larger and more batches.
    updates = max(1, steps // batch)
    env = qsb.batch_env(batch, config=config)
    observations = env.reset(seed=seed)
    size = sum(part.shape[1] for part in inputs(config, qsb.ALICE, observations))
    networks = nn.ModuleList(
        nn.Sequential(nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, 2**turn.bits))
        for turn in config.turns
    )
    optimizer = torch.optim.Adam(networks.parameters(), fused=True)

    def log_probs_of(number, own, said):  # They are (moves, B), in which a softmax is faster.
        return networks[number](torch.cat([own, said], dim=1)).T.log_softmax(dim=0)

    @torch.no_grad()
    def policy(observations):  # All rows of one call belong to the same turn.
        parts = config.observation_slices
        agent = qsb.ALICE if observations[0, parts["role"].start] else qsb.BOB
        numbers = [number for number, turn in enumerate(config.turns) if turn.agent == agent]
        number = numbers[observations[0, parts["turn"]].argmax()]
        return log_probs_of(number, *inputs(config, agent, observations)).max(dim=0).indices.numpy()

    yield 0, policy
    for update in range(updates):
        log_prob = bonus = 0
        for number, turn in enumerate(config.turns):
            own, said = inputs(config, turn.agent, observations)
            log_probs = log_probs_of(number, own, said)
            probs = log_probs.exp()
            moves = (probs.detach()[:-1].cumsum(dim=0) < torch.rand(batch)).sum(dim=0)
            observations, rewards, done = env.step(moves.numpy())
            log_prob += log_probs.gather(0, moves[None])
            entropies = -(probs * log_probs).sum(dim=0)
            bonus += (shot_entropy if done else entropy) * entropies.mean()
            if signalling and not done:
                # Speech should vary over a batch, and in each game have half its greatest entropy.
                variety = torch.special.entr(probs.mean(dim=1) + 1e-9).sum()
                miss = (entropies - turn.bits * math.log(2) / 2).square().mean()
                bonus += signalling * (variety - 0.3 * miss)
            if listening and number > 0:
                # A move should depend on the talk. The paper fits a policy that hears nothing, and
                # takes the distance from that. This takes it from hearing another game's talk.
                with torch.no_grad():
                    misled = log_probs_of(number, own, said.roll(1, dims=0)).exp()
                bonus += listening * (probs - misled).abs().sum(dim=0).mean()
        remaining = 1 - update / updates
        advantages = torch.tensor(rewards - rewards.mean()).float()
        optimizer.param_groups[0]["lr"] = lr * remaining
        optimizer.zero_grad()
        (-(advantages * log_prob).mean() - remaining * bonus).backward()
        optimizer.step()
        if 8 * (update + 1) // updates > 8 * update // updates:  # The curve has eight points.
            yield (update + 1) * batch, policy


mlp_reinforce.label = "MLP REINFORCE"
mlp_reinforce.learns_from = "rewards"
mlp_reinforce.coupling = "none"
mlp_reinforce.division = "general"
mlp_reinforce.plays = ["classical", "dialogue", "interactive"]
