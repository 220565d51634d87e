"""A learner in torch for the dialogue track. docs/your-learner.md explains it."""

import torch
from torch.distributions import Categorical

import qsb_pettingzoo as qsb


def reinforce(config, seed, steps, *, batch: int = 512, lr: float = 0.1, entropy: float = 0.02):
    """REINFORCE on one table of weights for each turn."""
    torch.manual_seed(seed)
    cells, questions, messages = config.layout.cells, 2**config.question_size, 2**config.comms_size
    shapes = (cells, questions), (questions, cells, messages), (cells, messages, 2)
    ask, send, shoot = weights = [(0.01 * torch.randn(shape)).requires_grad_() for shape in shapes]

    def number(bits):
        return bits.long() @ 2 ** torch.arange(bits.shape[1])

    def logits(observations):  # All rows of one call belong to the same turn.
        seen = {n: torch.tensor(observations[:, at]) for n, at in config.observation_slices.items()}
        if seen["role"][0, 0]:  # Alice
            return torch.einsum("bc,bcm->bm", 2 * seen["field"] - 1, send[number(seen["question"])])
        gun = seen["gun"].argmax(dim=1)
        return ask[gun] if seen["turn"][0, 0] else shoot[gun, number(seen["comm"])]

    def policy(observations):
        return logits(observations).argmax(dim=1).numpy()

    env, optimizer = qsb.batch_env(batch, config=config), torch.optim.Adam(weights, lr)
    observations, updates = env.reset(seed=seed), max(1, (steps or 2**20) // batch)
    yield 0, policy
    for update in range(1, updates + 1):
        log_prob, bonus, done = 0, 0, False
        while not done:
            choice = Categorical(logits=logits(observations))
            action = choice.sample()
            log_prob, bonus = log_prob + choice.log_prob(action), bonus + choice.entropy()
            observations, rewards, done = env.step(action.numpy())
        advantage = torch.tensor(rewards - rewards.mean())
        loss = -(advantage * log_prob + entropy * (1 - update / updates) * bonus).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if update % max(1, updates // 4) == 0 or update == updates:
            yield update * batch, policy


reinforce.label = "Tabular REINFORCE"
reinforce.learns_from, reinforce.coupling = "rewards", "none"
reinforce.prior = "weights for each gun and each question"
reinforce.plays = ["dialogue"]
