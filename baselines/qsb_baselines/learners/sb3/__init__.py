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

from qsb_baselines.adapters.features import default_bob, extractor, features
from qsb_baselines.adapters.native_env import native_vec_env
from qsb_baselines.adapters.supersuit_env import supersuit_vec_env
from qsb_baselines.learners import imitate
from qsb_baselines.learners.base import StagedLearner
from qsb_baselines.learners.sb3 import cloning
from qsb_baselines.learners.sb3.moves import moves_of
from qsb_baselines.learners.sb3.options import A2cOptions, DqnOptions, PpoOptions, Sb3Options
from qsb_baselines.learners.teams import Team
from qsb_baselines.learners.weights import (
    DivergedError,
    check_finite,
    load_training_state,
    training_state,
)
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.tasks import BUDGET

_NEVER = 2**62


class Sb3Learner(StagedLearner):
    """Calls `learn` once a stage, at a rate that falls to zero so that the code settles."""

    version, learns_from = 2, "rewards"
    options: Sb3Options
    _rate: ClassVar[float]
    _rows_and_rollout: ClassVar[dict[str, tuple[int, int]]]  # by vec

    def __init__(
        self, config: GameConfig, options: Sb3Options, steps: int | None, game: GameConfig
    ) -> None:
        """`options` already have their vec and bob. `game` has the actions that SB3 gets."""
        self.config, self._game, turns = config, game, len(config.schedule.turns)
        self._teacher = imitate.teacher(options.imitate, config) if options.imitate else None
        rows, rollout = self._rows_and_rollout[options.vec]
        # At the full rate, the first noisy updates would undo what the teacher showed.
        rate = self._rate / (30 if self._teacher else 1)
        tuned = replace(options, rows=rows, rollout=rollout, learning_rate=rate)
        tuned = replace(tuned, imitate_updates=1000, imitate_rate=0.02)
        options = options.ignoring_unused_imitation().filled_from(tuned)

        # Through SuperSuit the waiting agent steps too, so a game takes twice as many steps.
        native = options.vec == "native"
        self.unit, rows_per_game = ("steps", 1) if native else ("agent steps", 2)
        self._steps_per_game, copies = rows_per_game * turns, options.rows // rows_per_game
        # A rollout holds whole games, so no value is ever guessed from a partner's observation.
        rows, rollout = copies * rows_per_game, -(-options.rollout // turns) * turns
        self._rollout_steps = rows * rollout
        steps = steps or moves_of(config).default_steps(self._steps_per_game)
        self.cut_into_stages(steps, self._rollout_steps, options.stages)
        self.options = replace(options, rows=rows, rollout=rollout, stages=self.stages)

        self._check_memory()
        network = {"net_arch": [options.hidden] * options.layers}
        self._model = self._build(
            policy="MlpPolicy",
            env=(native_vec_env if native else supersuit_vec_env)(copies, config=game),
            policy_kwargs=features(config, options.loudness, options.bob) | network,
            gamma=options.gamma,
            max_grad_norm=options.max_grad_norm,
            device="cpu",
        )
        self._model.set_logger(Logger(None, []))  # the default one makes a temporary folder
        self._model.policy.optimizer.register_step_post_hook(
            lambda optimizer, *_: check_finite(optimizer.param_groups[0]["params"])
        )

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        return {"steps": games * len(config.schedule.turns), "options": {"vec": "native"}}

    def train_stage(self, stage: int, seed: int) -> None:
        model, remaining = self._model, 1 - stage / self.stages
        model.set_random_seed(seed)
        if self._teacher and stage == 0:
            actor, rng = nn.Sequential(self._features(), self._actor()), np.random.default_rng(seed)
            outputs = {"per_bit": self._game.actions == "bits", "q_values": isinstance(model, DQN)}
            self.count(cloning.clone(actor, self._teacher, self.options, rng, **outputs))
        model.lr_schedule = lambda _: self.options.learning_rate * remaining
        steps = self.steps_after(stage + 1) - self.steps_after(stage)
        try:
            model.learn(steps, self._prepare(stage, remaining), log_interval=None)
        except DivergedError as error:
            # With SB3's frames in its traceback, a command would report it as a crash.
            raise error.with_traceback(None) from None
        self.count(steps // self._steps_per_game)

    def team(self) -> Team:
        actor = copy.deepcopy(self._actor())
        return moves_of(self.config).team(self.options, self._game, self._features(), actor)

    def state(self) -> dict[str, Tensor]:
        return training_state(self._model.policy, self._model.policy.optimizer)

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self._model.policy, self._model.policy.optimizer, state)

    @abstractmethod
    def _build(self, **common: Any) -> Any:
        """Return SB3's model, given the arguments that all of them take."""

    def _steps_kept(self) -> int:
        return self._rollout_steps

    def _prepare(self, stage: int, remaining: float) -> BaseCallback | None:
        """Do what a stage needs before `learn`, and return any callback for it."""
        return None

    def _features(self) -> Any:
        return self._model.policy.features_extractor

    def _actor(self) -> nn.Sequential:
        """The layers that choose actions, shared with the model."""
        policy = self._model.policy
        return nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)

    def _check_memory(self) -> None:
        config, options = self.config, self.options
        kept, width = self._steps_kept(), options.hidden * options.layers
        floats = (2 * kept + 8 * width) * extractor(config, options.bob).size(config)
        floats += 4 * kept * config.schedule.width
        floats += width * (8 * options.hidden * (options.layers > 1) + 4 * self._rollout_steps)
        remedy = "use a smaller field or network, or codebook"
        fits_memory(f"{self.name} on this field", 4 * floats, remedy)


class A2c(Sb3Learner):
    """Stable-Baselines3's A2C, with one network for both players."""

    name, Options = "a2c", A2cOptions
    label, coupling = "A2C (SB3)", "weights"
    options: A2cOptions
    _rate, _rows_and_rollout = 5e-3, {"supersuit": (128, 16), "native": (1024, 2)}

    def __init__(
        self, config: GameConfig, options: A2cOptions, steps: int | None, seed: int
    ) -> None:
        options = options.filled_from(replace(options, max_grad_norm=0.5))
        options, game = moves_of(config).suited(options)
        super().__init__(config, options, steps, game)

    def _build(self, **common: Any) -> Any:
        return A2C(use_rms_prop=False, **self._on_policy(common))

    def _on_policy(self, common: dict[str, Any]) -> dict[str, Any]:
        options = self.options
        common["policy_kwargs"]["log_std_init"] = options.log_std_init
        return common | {
            "n_steps": options.rollout,
            "ent_coef": options.ent_coef,
            "vf_coef": options.vf_coef,
            "gae_lambda": options.gae_lambda,
            "normalize_advantage": options.normalize_advantage,
        }


class Ppo(A2c):
    """Stable-Baselines3's PPO, with one network for both players."""

    name, version, Options = "ppo", 3, PpoOptions
    label, coupling = "PPO (SB3)", "weights"
    options: PpoOptions
    _rate, _rows_and_rollout = 3e-3, {"supersuit": (128, 32), "native": (2048, 2)}

    def __init__(
        self, config: GameConfig, options: PpoOptions, steps: int | None, seed: int
    ) -> None:
        tuned = replace(options, bob=default_bob(config), n_epochs=2)
        if (tuned.bob == "crossed" or config.question_size) and options.vec != "supersuit":
            # These games need a long run, in which fresh games are worth more than a second pass.
            steps = steps or self.within(config, BUDGET)["steps"]
            tuned = replace(tuned, vec="native", n_epochs=1)
            if not options.imitate:
                tuned = replace(tuned, learning_rate=moves_of(config).long_run_rate)
        super().__init__(config, options.filled_from(tuned), steps, seed)

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        turns = len(config.schedule.turns)
        if games < BUDGET:  # More updates are then worth more than large batches.
            options = {"vec": "native", "rows": 256, "batch_size": 256, "stages": 8}
            return {"steps": games * turns, "options": options}
        if config.question_size:  # A game costs SB3 about twice as much here.
            return {"steps": games // 4 * turns}
        if default_bob(config) == "plain":  # Such a run has long settled by then.
            return super().within(config, games // 4)
        return {"steps": games * turns}

    def _build(self, **common: Any) -> Any:
        steps = self._rollout_steps
        tuned = replace(self.options, batch_size=max(2, steps // 4) if steps % 2048 else 2048)
        options = self.options = self.options.filled_from(tuned)
        return PPO(
            n_epochs=options.n_epochs,
            batch_size=options.batch_size,
            clip_range=options.clip_range,
            **self._on_policy(common),
        )


class Dqn(Sb3Learner):
    """Stable-Baselines3's DQN, with one network for both players and whole-game returns."""

    name, Options = "dqn", DqnOptions
    label, coupling = "DQN (SB3)", "weights"
    options: DqnOptions
    _rate, _rows_and_rollout = 2e-3, {"supersuit": (128, 4), "native": (256, 2)}

    def __init__(
        self, config: GameConfig, options: DqnOptions, steps: int | None, seed: int
    ) -> None:
        if config.qubits:
            raise BadValueError(
                "dqn needs discrete actions, but with qubits they are vectors; use ppo or born"
            )
        if config.actions == "bits":
            raise BadValueError(
                f"dqn needs actions='discrete', which the baselines use up to 8 bits a turn; this "
                f"game has {config.schedule.width} and actions='bits', so use ppo or a2c"
            )
        tuned = replace(options, vec="supersuit", bob="plain", max_grad_norm=10.0)
        super().__init__(config, options.filled_from(tuned), steps, config)

    def _build(self, **common: Any) -> Any:
        return DQN(
            buffer_size=self._steps_kept(),
            batch_size=self.options.batch_size,
            learning_starts=0,
            train_freq=self.options.rollout,
            # One-step DQN oscillates, since Alice's reward comes only after Bob's move.
            n_steps=len(self.config.schedule.turns),
            target_update_interval=_NEVER,
            **common,
        )

    def _steps_kept(self) -> int:
        a_stage = self._rollout_steps * -(-self.updates // self.stages)
        return min(a_stage, max(self.options.buffer_size, self._rollout_steps))

    def _prepare(self, stage: int, remaining: float) -> BaseCallback:
        model, options = self._model, self.options
        copying = _CopyToTarget(model, max(1, options.target_update_interval // options.rows))
        if self._teacher and stage == 0:
            copying.copy()
        # Old games show an old partner; forgetting them also keeps checkpoints small.
        model.replay_buffer.reset()
        early = 0 if self._teacher else remaining**options.exploration_decay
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
