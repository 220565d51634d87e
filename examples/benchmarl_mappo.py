"""QSeaBattle as a BenchMARL task, and its MAPPO on it: each player is a group of one.

Usage: python examples/benchmarl_mappo.py [SEED]
"""

import sys
import tempfile
from dataclasses import replace

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments import TaskClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.data import Composite
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type

import qsb_pettingzoo as qsb

GROUPS = {"alice": [qsb.ALICE], "bob": [qsb.BOB]}


class QSeaBattleTask(TaskClass):
    """`config` holds the game keywords. Without qubits, actions are discrete."""

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        # Every copy gets the same seed from BenchMARL, and would then deal the same games.
        seeds = iter(range(1000 * seed, 1000 * seed + 1000))
        return lambda: PettingZooWrapper(
            qsb.parallel_env(**self.config),
            group_map=GROUPS,
            return_state=True,  # for MAPPO's critics, which else see only their own group
            seed=next(seeds),
            device=device,
        )

    def supports_continuous_actions(self):
        return isinstance(self.config.get("shared"), qsb.SharedQubits)

    def supports_discrete_actions(self):
        return not self.supports_continuous_actions()

    def max_steps(self, env):
        turns = qsb.GameConfig(**self.config).observation_slices["turn"]
        return 2 * (turns.stop - turns.start)  # Bob has no more turns than Alice

    def has_render(self, env):
        return False

    def group_map(self, env):
        return GROUPS

    def observation_spec(self, env):
        seen = {group: env.observation_spec[group, "observation"].clone() for group in GROUPS}
        return Composite({group: Composite(observation=seen[group], shape=[1]) for group in GROUPS})

    def state_spec(self, env):
        return Composite(state=env.observation_spec["state"].clone())

    def action_spec(self, env):
        return env.full_action_spec

    def info_spec(self, env):
        return None

    def action_mask_spec(self, env):
        return None

    @staticmethod
    def env_name():
        return "qsb"


def experiment(algorithm, game, seed, frames, folder):
    """BenchMARL's experiment for one of its PPOs. A game takes two frames."""
    settings = replace(
        ExperimentConfig.get_from_yaml(),
        gamma=1.0,
        lr=0.02,
        max_n_frames=frames,
        on_policy_collected_frames_per_batch=1024,
        on_policy_n_envs_per_worker=8,
        on_policy_n_minibatch_iters=8,
        on_policy_minibatch_size=1024,
        evaluation=False,  # qsb.evaluate is exact
        loggers=[],
        create_json=False,
        save_folder=folder,
    )
    # With lmbda=1 Alice is credited with the shot's reward itself, a tick after her move.
    algorithm = replace(algorithm.get_from_yaml(), lmbda=1.0, entropy_coef=0.02)
    # Majority is a linear rule, and one layer finds it in the fewest games.
    model = replace(MlpConfig.get_from_yaml(), num_cells=[])
    return Experiment(QSeaBattleTask("game", game), algorithm, model, seed, settings)


def policy_of(run):
    """The experiment's players, as qsb.evaluate takes them."""

    def player(group):
        @torch.no_grad()
        @set_exploration_type(ExplorationType.DETERMINISTIC)
        def act(observations):
            seen = TensorDict(observation=torch.tensor(observations)[:, None]).auto_batch_size_(2)
            batch = run.group_policies[group](TensorDict({group: seen}, len(observations)))
            return batch[group, "action"][:, 0].numpy()

        return act

    return {agent: player(group) for group, (agent,) in GROUPS.items()}


if __name__ == "__main__":
    seed, game = int(sys.argv[1]) if sys.argv[1:] else 0, {"field_size": 2}
    with tempfile.TemporaryDirectory() as folder:
        run = experiment(MappoConfig, game, seed, 32_768, folder)
        print(f"untrained: {qsb.evaluate(policy_of(run), **game).win_rate:.4f}")
        run.run()
    score = qsb.evaluate(policy_of(run), **game)
    print(f"{'exact' if score.exact else 'sampled'} win rate: {score.win_rate:.4f}")
