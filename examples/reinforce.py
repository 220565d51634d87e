"""MLP REINFORCE, a general learner in torch for any talk.

`signalling` and `listening` weigh the two biases of Eccles et al. (2019, arXiv:1912.05676), and 0
turns one off. Unlike the paper's, they fall to zero in a run, with the other bonuses.
"""

import math

import torch
from torch import nn

import qsb_baselines as qb
import qsb_pettingzoo as qsb


def inputs(config, turn, seen):
    """What only this player knows (B, N), and a one-hot of all that each has said (B, ·)."""
    own = torch.tensor(seen.own)
    one_hots = [own]
    for part in ("comm", "question"):
        bits = torch.tensor(seen.observations[:, config.observation_slices[part]])
        words = (bits @ 2.0 ** torch.arange(bits.shape[1])).long()
        one_hots.append(torch.zeros(len(bits), 2 ** bits.shape[1]).scatter_(1, words[:, None], 1))
    # Raw one-hots are too faint beside a field, so they are centred and scaled up.
    gun, *said = (6 * (each - 1 / each.shape[1]) for each in one_hots)
    return 2 * own - 1 if turn.agent == qsb.ALICE else gun, torch.cat(said, dim=1)


@qb.learner(label="MLP REINFORCE", division="general", learns_from="rewards", coupling="none")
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
    size = config.layout.cells + 2**config.comms_size + 2**config.question_size
    networks = nn.ModuleList(
        nn.Sequential(nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, 2**turn.bits))
        for turn in config.turns
    )
    optimizer = torch.optim.Adam(networks.parameters(), fused=True)

    def log_probs_of(turn, own, said):  # They are (moves, B), in which a softmax is faster.
        return networks[turn.index](torch.cat([own, said], dim=1)).T.log_softmax(dim=0)

    @torch.no_grad()
    def act(turn, seen):
        return log_probs_of(turn, *inputs(config, turn, seen)).max(dim=0).indices

    policy = qsb.policy(act, config)
    yield 0, policy
    for update in range(updates):
        log_prob = bonus = 0
        for turn in config.turns:
            own, said = inputs(config, turn, config.parse(turn, observations))
            log_probs = log_probs_of(turn, own, said)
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
            if listening and turn.index > 0:
                # A move should depend on the talk. The paper fits a policy that hears nothing, and
                # takes the distance from that. This takes it from hearing another game's talk.
                with torch.no_grad():
                    misled = log_probs_of(turn, own, said.roll(1, dims=0)).exp()
                bonus += listening * (probs - misled).abs().sum(dim=0).mean()
        remaining = 1 - update / updates
        advantages = torch.tensor(rewards - rewards.mean()).float()
        optimizer.param_groups[0]["lr"] = lr * remaining
        optimizer.zero_grad()
        (-(advantages * log_prob).mean() - remaining * bonus).backward()
        optimizer.step()
        if 8 * (update + 1) // updates > 8 * update // updates:  # The curve has eight points.
            yield (update + 1) * batch, policy, networks.state_dict()
