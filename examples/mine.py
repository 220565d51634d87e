import torch
from torch import nn

import qsb_baselines as qb
import qsb_pettingzoo as qsb


def network(config, turn):  # It has an output layer for each transcript so far.
    outputs = nn.Linear(64, turn.transcripts * 2**turn.bits)
    return nn.Sequential(nn.Linear(config.layout.cells, 64), nn.ReLU(), outputs)


def moves(networks, turn, seen):
    own, cells = torch.tensor(seen.own), seen.own.shape[1]
    inputs = 2 * own - 1 if turn.agent == qsb.ALICE else (own - 1 / cells) * cells**0.5
    logits = networks[turn.index](inputs).view(len(own), turn.transcripts, -1)
    return torch.distributions.Categorical(logits=logits[torch.arange(len(own)), seen.transcript])


@qb.learner(label="Mine", division="general", learns_from="rewards", coupling="none")
def mine(config, seed, steps, *, lr=0.005, entropy=0.02, batch=1024):
    networks = nn.ModuleList(network(config, turn) for turn in config.turns)
    optimizer, env = torch.optim.Adam(networks.parameters()), qsb.batch_env(batch, config=config)
    policy = qsb.policy(lambda turn, seen: moves(networks, turn, seen).mode, config)
    observations, updates = env.reset(seed=seed), (steps or 2**22) // batch
    for update in range(updates):
        if update % max(1, updates // 8) == 0:  # These are the points of the learning curve.
            yield update * batch, policy
        log_prob, bonus, left = 0, 0, 1 - update / updates
        for turn in config.turns:
            choice = moves(networks, turn, config.parse(turn, observations))
            move = choice.sample()
            observations, rewards, done = env.step(move.numpy())
            log_prob += choice.log_prob(move)
            bonus += (8 if done else 1) * entropy * left * choice.entropy()
        optimizer.zero_grad()
        (-torch.tensor(rewards - rewards.mean()) * log_prob - bonus).mean().backward()
        optimizer.param_groups[0]["lr"] = lr * left
        optimizer.step()
    yield updates * batch, policy, networks.state_dict()
