"""PPO, A2C and DQN from Stable-Baselines3, with one network for both players."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from torch import Tensor, nn

from qsb_baselines.adapters.features import default_bob, features, input_size
from qsb_baselines.adapters.native_env import native_vec_env
from qsb_baselines.adapters.supersuit_env import supersuit_vec_env
from qsb_baselines.learners import imitate
from qsb_baselines.learners.base import StagedLearner, load_training_state, training_state
from qsb_baselines.learners.sb3 import cloning
from qsb_baselines.learners.sb3.options import A2cOptions, DqnOptions, PpoOptions, Sb3Options
from qsb_baselines.learners.sb3.team import MeasuringTeam, MlpTeam
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError

_STEPS = 573_440
_QUBIT_GAMES = 2**17  # for each cell, up to 16
_NEVER = 2**62


class Sb3Learner(StagedLearner):
    """Calls `learn` once a stage, at a rate that falls to zero so that the code settles."""

    version, learns_from = 2, "rewards"
    _rate: ClassVar[float]
    _rows_and_rollout: ClassVar[dict[str, tuple[int, int]]]  # by vec

    def __init__(
        self, config: GameConfig, options: Sb3Options, steps: int | None, seed: int
    ) -> None:
        self.config, turns = config, len(config.schedule.turns)
        if config.qubits and options.imitate:
            raise BadValueError("imitate copies bits, so it does not apply to a game with qubits")
        self._teacher = imitate.teacher(options.imitate, config) if options.imitate else None
        options = options.without_idle_imitation().filled(
            vec="native" if config.qubits else "supersuit",
            bob=default_bob(config) if config.qubits or self.name == "ppo" else "plain",
        )
        self._game = self._as_played(options)
        rows, rollout = self._rows_and_rollout[str(options.vec)]
        tuned = options.filled(rows=rows, rollout=rollout, imitate_updates=1000, imitate_rate=0.02)
        # At the full rate, the first noisy updates would undo what the teacher showed.
        tuned = tuned.filled(learning_rate=self._rate / (30 if self._teacher else 1))
        # Through SuperSuit the waiting agent steps too, so a game takes twice as many.
        native = options.vec == "native"
        self.unit, rows_a_game = ("steps", 1) if native else ("agent steps", 2)
        self._steps_a_game, copies = rows_a_game * turns, tuned.rows // rows_a_game
        # A rollout holds whole games, so no value is ever guessed from a partner's observation.
        rollout = -(-tuned.rollout // turns) * turns
        self.options = replace(tuned, rows=copies * rows_a_game, rollout=rollout)
        self._rollout_steps = rollout * self.options.rows
        games = _QUBIT_GAMES * min(config.layout.cells, 16)
        default = games * self._steps_a_game if config.qubits else _STEPS
        self._rollouts = -(-(steps or default) // self._rollout_steps)
        self.stages = min(options.stages, self._rollouts)
        self.steps = self.steps_after(self.stages)
        self.options = replace(self.options, stages=self.stages)

        kept, width = self._steps_kept(), options.hidden * options.layers
        inputs = features(config, options.loudness, str(options.bob))
        floats = (2 * kept + 8 * width) * input_size(config, str(options.bob))
        floats += 4 * kept * config.schedule.width
        floats += width * (8 * options.hidden * (options.layers > 1) + 4 * self._rollout_steps)
        remedy = "use a smaller field or network, or codebook"
        fits_memory(f"{self.name} on this field", 4 * floats, remedy)
        self._model = self._build(
            policy="MlpPolicy",
            env=(native_vec_env if native else supersuit_vec_env)(copies, config=self._game),
            policy_kwargs=inputs | {"net_arch": [options.hidden] * options.layers},
            gamma=options.gamma,
            device="cpu",
        )
        self._model.set_logger(Logger(None, []))  # the default one makes a temporary folder

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        return {"steps": games * len(config.schedule.turns), "options": {"vec": "native"}}

    def train_stage(self, stage: int, seed: int) -> None:
        model, left = self._model, 1 - stage / self.stages
        model.set_random_seed(seed)
        if self._teacher and stage == 0:
            actor, rng = nn.Sequential(self._features(), self._actor()), np.random.default_rng(seed)
            values = isinstance(model, DQN)
            self.count(cloning.clone(actor, self._teacher, self._game, values, self.options, rng))
        model.lr_schedule = lambda _: self.options.learning_rate * left
        steps = self.steps_after(stage + 1) - self.steps_after(stage)
        model.learn(steps, self._prepare(stage, left), log_interval=None)
        self.count(steps // self._steps_a_game)

    def steps_after(self, stages: int) -> int:
        return int(self._rollouts * stages // self.stages * self._rollout_steps)

    def team(self) -> Team:
        config, options, relu = self.config, self.options, isinstance(self._model, DQN)
        team: MeasuringTeam | MlpTeam
        if config.qubits:
            team = MeasuringTeam(
                config, options.hidden, options.layers, options.loudness, options.bob
            )
        else:
            products = options.loudness if options.bob == "crossed" else None
            per_bit = self._game.actions == "bits"
            team = MlpTeam(config, options.hidden, relu, per_bit, options.layers, products)
        team.layers = copy.deepcopy(self._actor())
        if not config.qubits and options.bob == "plain":
            self._features().absorb(team.layers.get_parameter("0.weight").data)
        return team

    def state(self) -> dict[str, Tensor]:
        return training_state(self._model.policy, self._model.policy.optimizer)

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self._model.policy, self._model.policy.optimizer, state)

    @abstractmethod
    def _build(self, **common: Any) -> Any:
        """Settle the remaining options, and return SB3's model."""

    def _as_played(self, options: Any) -> GameConfig:
        """The game with the action space that SB3 gets."""
        return self.config

    def _steps_kept(self) -> int:
        return int(self._rollout_steps)

    def _prepare(self, stage: int, left: float) -> BaseCallback | None:
        """Do what a stage needs before `learn`, and return any callback for it."""
        return None

    def _features(self) -> Any:
        return self._model.policy.features_extractor

    def _actor(self) -> nn.Sequential:
        """The layers that choose actions, shared with the model."""
        policy = self._model.policy
        return nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)

    def _passed_on(self, names: str) -> dict[str, Any]:
        return {name: getattr(self.options, name) for name in names.split()}


class A2c(Sb3Learner):
    """Stable-Baselines3's A2C, with one network for both players."""

    name, Options = "a2c", A2cOptions
    _rate, _rows_and_rollout = 5e-3, {"supersuit": (128, 16), "native": (1024, 2)}

    def _build(self, **common: Any) -> Any:
        return A2C(use_rms_prop=False, **self._on_policy(common))

    def _as_played(self, options: Any) -> GameConfig:
        config = self.config
        if config.qubits:
            return config
        per_bit = options.filled(
            per_bit=options.bob == "crossed" or config.actions == "bits"
        ).per_bit
        return GameConfig(config=config, actions="bits" if per_bit else "discrete")

    def _on_policy(self, common: dict[str, Any]) -> dict[str, Any]:
        ent_coef = 0.0 if self.config.qubits else 0.003 if self.options.bob == "crossed" else 0.02
        per_bit = None if self.config.qubits else self._game.actions == "bits"
        self.options = replace(self.options, per_bit=per_bit)
        self.options = self.options.filled(ent_coef=ent_coef, max_grad_norm=0.5)
        self.options = self.options.idle(not self.config.qubits, "log_std_init")
        common["policy_kwargs"]["log_std_init"] = self.options.log_std_init
        names = "ent_coef vf_coef gae_lambda normalize_advantage max_grad_norm"
        return common | self._passed_on(names) | {"n_steps": self.options.rollout}


class Ppo(A2c):
    """Stable-Baselines3's PPO, with one network for both players."""

    name, Options = "ppo", PpoOptions
    _rate, _rows_and_rollout = 3e-3, {"supersuit": (128, 32), "native": (2048, 2)}

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        if default_bob(config) == "plain":  # such a run has long settled by then
            return super().within(config, games // 4)
        options = {"vec": "native", "n_epochs": 1} | (
            {} if config.qubits else {"learning_rate": 0.005}
        )
        return super().within(config, games) | {"options": options}

    def _build(self, **common: Any) -> Any:
        steps = self._rollout_steps
        self.options = self.options.filled(batch_size=max(2, steps // 4) if steps % 2048 else 2048)
        own = self._passed_on("n_epochs batch_size clip_range")
        return PPO(**own, **self._on_policy(common))


class Dqn(Sb3Learner):
    """Stable-Baselines3's DQN, with one network for both players and whole-game returns."""

    name, Options = "dqn", DqnOptions
    _rate, _rows_and_rollout = 2e-3, {"supersuit": (128, 4), "native": (256, 2)}

    def _build(self, **common: Any) -> Any:
        config = self.config
        if config.qubits:
            raise BadValueError(
                "dqn needs discrete actions, but with qubits they are vectors; use ppo or born"
            )
        if config.actions == "bits":
            raise BadValueError(
                f"dqn needs actions='discrete', which the baselines use up to 8 bits a turn; this "
                f"game has {config.schedule.width} and actions='bits', so use ppo or a2c"
            )
        self.options = self.options.filled(max_grad_norm=10.0)
        return DQN(
            buffer_size=self._steps_kept(),
            learning_starts=0,
            train_freq=self.options.rollout,
            # One-step DQN oscillates, since Alice's reward comes only after Bob's move.
            n_steps=len(config.schedule.turns),
            target_update_interval=_NEVER,
            **self._passed_on("batch_size max_grad_norm"),
            **common,
        )

    def _steps_kept(self) -> int:
        a_stage = self._rollout_steps * -(-self._rollouts // self.stages)
        return int(min(a_stage, max(self.options.buffer_size, self._rollout_steps)))

    def _prepare(self, stage: int, left: float) -> BaseCallback:
        model, options = self._model, self.options
        copying = _CopyToTarget(model, max(1, options.target_update_interval // options.rows))
        if self._teacher and stage == 0:
            copying.copy()
        # Old games show an old partner; forgetting them also keeps checkpoints small.
        model.replay_buffer.reset()
        early = 0 if self._teacher else left**options.exploration_decay
        model.exploration_rate = chance = max(options.exploration, early)
        model.exploration_schedule = lambda _: chance
        return copying

    def _features(self) -> Any:
        return self._model.q_net.features_extractor

    def _actor(self) -> nn.Sequential:
        return nn.Sequential(*self._model.q_net.q_net)


class _CopyToTarget(BaseCallback):
    """Counts from the start of a stage. SB3's own count would differ in a resumed run."""

    def __init__(self, model: DQN, every: int) -> None:
        super().__init__()
        self._dqn, self._every = model, every

    def copy(self) -> None:
        self._dqn.q_net_target.load_state_dict(self._dqn.q_net.state_dict())

    def _on_step(self) -> bool:
        if self.n_calls % self._every == 0:
            self.copy()
        return True
