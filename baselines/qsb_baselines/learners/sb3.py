"""PPO, A2C and DQN from Stable-Baselines3, with one network for both players.

The options that SB3 has too keep its names.
"""

import copy
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
import torch
from pydantic import Field
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot

from qsb_baselines.adapters.bits import as_integers
from qsb_baselines.adapters.features import LOUDNESS, Bob, Centred, default_bob, extractor, features
from qsb_baselines.adapters.vec_envs import quiet_vec_env, supersuit_vec_env
from qsb_baselines.learners.frame import StagedLearner, Team, check_finite
from qsb_baselines.learners.imitate import ImitationOptions, clone, teacher
from qsb_baselines.learners.options import (
    BatchSize,
    Count,
    LogStd,
    Positive,
    Rate,
    Share,
    Values,
    Weight,
)
from qsb_baselines.learners.sb3_teams import MeasuringTeam, MlpTeam
from qsb_baselines.learners.talk_policy import TalkPolicy
from qsb_baselines.learners.transcripts import are_few
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadValueError, fits_memory

_NEVER = 2**62
_ROWS_PER_GAME = {"native": 1, "supersuit": 2}  # Through SuperSuit, the waiting agent steps too.


class Sb3Options(ImitationOptions):
    vec: Literal["supersuit", "native"]
    """Games come through SuperSuit, or natively from the batch engine. The default is native with
    qubits, and for ppo with several bits and N · m ≤ 1,024."""
    learning_rate: Rate
    """Adam's learning rate at the start. The default is 0.003 for ppo (0.005 on native games of
    several bits), 0.005 for a2c and 0.002 for dqn. With imitate it is 1/30 of the first figure."""
    hidden: Count = 64
    """The units in each hidden layer."""
    layers: Annotated[Count, Field(le=100)] = 1
    """The number of hidden layers."""
    bob: Bob
    """With crossed, Bob gets the product of his gun with each bit, or with qubits a one-hot of his
    gun and message. That is the default with qubits, and for ppo with several bits and
    N · m ≤ 1,024."""
    loudness: Positive = LOUDNESS
    """Bob's message is scaled to this length as an input, or each crossed input to this size."""
    rows: BatchSize
    """The width of the vector environment. The default is 128 through SuperSuit, and 256 to 2,048
    natively."""
    rollout: Count
    """The steps of each row between two fits, rounded up to whole games. The default is 2 to 32."""
    gamma: Share = 1.0
    """The discount factor."""
    max_grad_norm: Positive = 0.5
    """Gradients are clipped to this length."""
    stages: Count = 20
    """The number of points on the learning curve. At each there is a checkpoint, and the learning
    rate falls."""


class OnPolicyOptions(Sb3Options):
    ent_coef: Weight
    """The weight of the entropy bonus. The default is 0.02, or 0.003 with crossed inputs, or 0 with
    qubits."""
    per_bit: bool | None = None
    """Draw each bit of a move by itself. That is the default with crossed inputs, or if actions is
    bits."""
    log_std_init: LogStd = -1.25
    """With qubits, actions are Gaussian, and this is their log standard deviation at the start."""
    vf_coef: Weight = 0.5
    """The weight of the critic's loss."""
    gae_lambda: Share = 1.0
    """The λ of generalised advantage estimation. Under 1, Alice's return relies in part on the
    value of Bob's observation."""
    normalize_advantage: bool = True
    """Scale each batch's advantages to a standard deviation of 1."""


class PpoOptions(OnPolicyOptions):
    network: Literal["mlp", "transcripts"] = "mlp"
    """With transcripts, the policy is TalkPolicy. That is the default with bob=plain in talks of up
    to 10 bits and 8 a turn, unless you give layers, loudness, per_bit or imitate."""
    shot_entropy: Weight = 1.0
    """With network=transcripts, the entropy bonus on the shot is multiplied by this."""
    n_epochs: Count
    """The number of passes over each rollout. The default is 2, or 1 on native games with several
    bits or qubits."""
    batch_size: BatchSize
    """The steps in a minibatch. The default is 2,048 if that divides a rollout, and otherwise a
    quarter of the rollout."""
    clip_range: Positive = 0.2
    """The ratio of an action's new probability to its old one is clipped to 1 ± this."""


class DqnOptions(Sb3Options):
    max_grad_norm: Positive = 10.0
    """Gradients are clipped to this length."""
    batch_size: Count = 1024
    """The transitions in each update."""
    buffer_size: Count = 100_000
    """The replay buffer keeps at most this many transitions. Each stage begins with none."""
    target_update_interval: Count = 2048
    """The number of steps between two copies to the target network."""
    exploration: Share = 0.1
    """The probability of a random action never falls below this."""
    exploration_decay: Weight = 8.0
    """Above that floor, the probability of a random action is the share of the run that is left,
    raised to this power."""


class Sb3Learner(StagedLearner):
    """Calls `learn` once a stage, at a rate that falls to zero so that the code settles."""

    version = 2
    learns_from = "rewards"
    coupling = "weights"
    Options: ClassVar[type[Sb3Options]] = Sb3Options
    options: Sb3Options

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        options = self.Options(**self.fitted(config, self.resolve(config, given)))
        if options.imitate and config.qubits:
            raise BadValueError("imitate copies bits, so it does not apply to a game with qubits")
        self._teacher = teacher(options.imitate, config) if options.imitate else None
        self._per_bit = getattr(options, "per_bit", None) is True
        self.unit = "steps" if options.vec == "native" else "agent steps"
        self._steps_per_game = _ROWS_PER_GAME[options.vec] * len(config.turns)
        steps = steps or self.default_steps(config, options.vec)
        self.set_up(config, options, steps, options.rows * options.rollout)
        self._check_memory()

        make_env = quiet_vec_env if options.vec == "native" else supersuit_vec_env
        game = GameConfig(config=config, actions="bits" if self._per_bit else "discrete")
        self.agent = self.build(
            **self.policy_arguments(),
            env=make_env(options.rows // _ROWS_PER_GAME[options.vec], config=game),
            gamma=options.gamma,
            max_grad_norm=options.max_grad_norm,
            learning_rate=options.learning_rate,
            device="cpu",
        )
        self.agent.set_logger(Logger(None, []))  # The default one makes a temporary folder.
        self.model = self.agent.policy
        self.optimizer = self.agent.policy.optimizer
        self.optimizer.register_step_post_hook(
            lambda optimizer, *_: check_finite(optimizer.param_groups[0]["params"])
        )

    @staticmethod
    def facts(config: GameConfig, given: Values) -> dict[str, bool]:
        products = default_bob(config) == "crossed"
        return {"products": products, "long": products or config.question_size > 0}

    def fitted(self, config: GameConfig, values: Values) -> Values:
        """The options, rounded to suit the game; ValueError if it cannot play that."""
        # A rollout holds whole games, so no value is ever guessed from a partner's observation.
        values["rows"] -= values["rows"] % _ROWS_PER_GAME[values["vec"]]
        values["rollout"] += -values["rollout"] % len(config.turns)
        values.pop("per_bit" if config.qubits else "log_std_init", None)
        return values

    def default_steps(self, config: GameConfig, vec: str) -> int:
        """The length of a run that is given none."""
        if config.qubits:
            return 2**17 * min(config.cells, 16) * self._steps_per_game
        return 573_440

    @classmethod
    def fit_budget(cls, config: GameConfig, budget: str, given: Values) -> tuple[int, Values]:
        games, options = super().fit_budget(config, budget, given)
        return games * len(config.turns), options

    def division_with(self, chosen: Values) -> str:
        if self._teacher:
            return "wired"
        return "shaped" if self.given() or self.config.shared else "general"

    def given(self) -> dict[str, str]:
        words = "built in: products of gun and message, and of any question and the field"
        return {"Bob: crossed": words} if self.options.bob == "crossed" else {}

    def policy_arguments(self) -> Values:
        """SB3's `policy` and `policy_kwargs`."""
        options = self.options
        own = features(self.config, options.loudness, options.bob)
        own |= options.model_dump(include={"log_std_init"})
        own["net_arch"] = [options.hidden] * options.layers
        return {"policy": "MlpPolicy", "policy_kwargs": own}

    @abstractmethod
    def build(self, **common: Any) -> Any:
        """Return SB3's model, given the arguments that all of them take."""

    def train_stage(self, stage: int, seed: int) -> None:
        remaining = 1 - stage / self.options.stages
        self.agent.action_space.seed(seed)
        self.agent.env.seed(seed)
        if self._teacher and stage == 0:
            adam = torch.optim.Adam(self._actor().parameters())
            rng = np.random.default_rng(seed)
            self.games += clone(
                self._teacher, self._cloning_loss, adam, self.options, rng, tolerance=0.01
            )
        self.agent.lr_schedule = lambda _: self.options.learning_rate * remaining
        steps = self.steps_after(stage + 1) - self.steps_after(stage)
        try:
            self.agent.learn(steps, self._prepare(stage, remaining), log_interval=None)
        except BadValueError as error:
            # With SB3's frames in its traceback, a command would report divergence as a crash.
            raise error.with_traceback(None) from None
        self.games += steps // self._steps_per_game

    def team(self) -> Team:
        options = self.options
        inputs, *layers = self._actor()
        actor = copy.deepcopy(nn.Sequential(*layers))
        team: MeasuringTeam | MlpTeam
        if self.config.qubits:
            team = MeasuringTeam(
                self.config, options.hidden, options.layers, options.loudness, options.bob
            )
        else:
            relu = isinstance(actor[1], nn.ReLU)
            products = options.loudness if options.bob == "crossed" else None
            team = MlpTeam(
                self.config, options.hidden, relu, self._per_bit, options.layers, products
            )
            if isinstance(inputs, Centred):
                inputs.absorb(actor.get_parameter("0.weight").data)
        team.layers = actor
        return team

    def _actor(self) -> nn.Sequential:
        """The model's own layers from an observation to an action."""
        policy = self.agent.policy
        hidden = policy.mlp_extractor.policy_net
        return nn.Sequential(policy.features_extractor, *hidden, policy.action_net)

    def _prepare(self, stage: int, remaining: float) -> BaseCallback | None:
        """Do what a stage needs before `learn`, and return any callback for it."""
        return None

    def _steps_kept(self) -> int:
        return self.steps // self.updates

    def _cloning_loss(self, turn: Turn, observations: Tensor, bits: Tensor) -> tuple[Tensor, float]:
        scores = self._actor()(observations)
        if self._per_bit:
            scores = scores[:, : 2 * len(bits)].reshape(-1, 2)
            chosen = bits.T.long().flatten()
        else:
            chosen = as_integers(bits.T)
        errors = float((scores.argmax(dim=1) != chosen).float().mean())
        if isinstance(self.agent, DQN):
            # Training would wipe out Q-values that are not on the scale of a win rate.
            return mse_loss(scores, 0.3 + 0.4 * one_hot(chosen, scores.shape[1])), errors
        return cross_entropy(scores, chosen), errors

    def _check_memory(self) -> None:
        options = self.options
        kept = self._steps_kept()
        width = options.hidden * options.layers
        floats = (2 * kept + 8 * width) * extractor(self.config, options.bob).size(self.config)
        floats += 4 * kept * self.config.schedule.width + 4 * width * options.rows * options.rollout
        if options.layers > 1:
            floats += 8 * width * options.hidden
        remedy = "use a smaller field or network, or codebook"
        fits_memory(f"{self.name} on this field", 4 * floats, remedy)


class A2c(Sb3Learner):
    """Stable-Baselines3's A2C, with one network for both players."""

    name = "a2c"
    label = "A2C (SB3)"
    Options = OnPolicyOptions
    options: OnPolicyOptions

    def build(self, **common: Any) -> Any:
        return A2C(use_rms_prop=False, **_on_policy(self.options, common))


class Ppo(Sb3Learner):
    """Stable-Baselines3's PPO, with one network for both players."""

    name = "ppo"
    version = 3
    label = "PPO (SB3)"
    Options = PpoOptions
    options: PpoOptions

    @staticmethod
    def facts(config: GameConfig, given: Values) -> dict[str, bool]:
        needs_mlp = {"layers", "loudness", "per_bit", "imitate"} & given.keys()
        few = are_few(config) and config.actions == "discrete" and not needs_mlp
        return Sb3Learner.facts(config, given) | {"few": few}

    def policy_arguments(self) -> Values:
        options = self.options
        if options.network == "mlp":
            options.reset("shot_entropy")
            return super().policy_arguments()
        if options.bob != "plain" or options.layers > 1 or options.imitate:
            raise BadValueError("network=transcripts needs bob=plain, one layer and no imitate")
        options.reset("loudness")
        floats = options.rows * options.rollout * 2 ** (1 + self.config.turns[-1].spoken)
        fits_memory("ppo on this talk", 8 * floats, "use fewer rows or bits")
        own = options.model_dump(include={"hidden", "shot_entropy"})
        return {"policy": TalkPolicy, "policy_kwargs": own | {"config": self.config}}

    def team(self) -> Team:
        if self.options.network == "mlp":
            return super().team()
        return cast(Team, self.agent.policy.actors)

    def fitted(self, config: GameConfig, values: Values) -> Values:
        values = super().fitted(config, values)
        steps = values["rows"] * values["rollout"]
        return {"batch_size": max(2, steps // 4) if steps % 2048 else 2048} | values

    def default_steps(self, config: GameConfig, vec: str) -> int:
        if self.facts(config, {})["long"] and vec == "native":
            return self.fit_budget(config, "full", {})[0]
        return super().default_steps(config, vec)

    def division_with(self, chosen: Values) -> str:
        division = super().division_with(chosen)
        # To choose Bob's inputs by the game is to use knowledge of it.
        return "shaped" if division == "general" and "bob" not in chosen else division

    def build(self, **common: Any) -> Any:
        own = self.options.model_dump(include={"n_epochs", "batch_size", "clip_range"})
        return PPO(**own, **_on_policy(self.options, common))


def _on_policy(options: OnPolicyOptions, common: Values) -> Values:
    names = {"ent_coef", "vf_coef", "gae_lambda", "normalize_advantage"}
    return common | options.model_dump(include=names) | {"n_steps": options.rollout}


class Dqn(Sb3Learner):
    """Stable-Baselines3's DQN, with one network for both players and whole-game returns."""

    name = "dqn"
    label = "DQN (SB3)"
    Options = DqnOptions
    options: DqnOptions

    def fitted(self, config: GameConfig, values: Values) -> Values:
        if config.qubits:
            raise BadValueError(
                "dqn needs discrete actions, but with qubits they are vectors; use ppo or born"
            )
        if config.actions == "bits":
            raise BadValueError(
                f"dqn needs actions='discrete', which the baselines use up to 8 bits a turn; this "
                f"game has {config.schedule.width} and actions='bits', so use ppo or a2c"
            )
        return super().fitted(config, values)

    def build(self, **common: Any) -> Any:
        return DQN(
            buffer_size=self._steps_kept(),
            batch_size=self.options.batch_size,
            learning_starts=0,
            train_freq=self.options.rollout,
            # One-step DQN oscillates, since Alice's reward comes only after Bob's move.
            n_steps=len(self.config.turns),
            target_update_interval=_NEVER,
            **common,
        )

    def _actor(self) -> nn.Sequential:
        return nn.Sequential(self.agent.q_net.features_extractor, *self.agent.q_net.q_net)

    def _prepare(self, stage: int, remaining: float) -> BaseCallback:
        options = self.options
        copying = _CopyToTarget(self.agent, max(1, options.target_update_interval // options.rows))
        if self._teacher and stage == 0:
            copying.copy()
        # Old games show an old partner; forgetting them also keeps checkpoints small.
        self.agent.replay_buffer.reset()
        early = 0 if self._teacher else remaining**options.exploration_decay
        prob = max(options.exploration, early)
        self.agent.exploration_rate = prob
        self.agent.exploration_schedule = lambda _: prob
        return copying

    def _steps_kept(self) -> int:
        rollout = super()._steps_kept()
        a_stage = rollout * -(-self.updates // self.options.stages)
        return min(a_stage, max(self.options.buffer_size, rollout))


class _CopyToTarget(BaseCallback):
    """Counts from the start of a stage. SB3's own count would differ in a resumed run."""

    def __init__(self, model: DQN, every: int) -> None:
        super().__init__()
        self._dqn = model
        self._every = every

    def copy(self) -> None:
        self._dqn.q_net_target.load_state_dict(self._dqn.q_net.state_dict())

    def _on_step(self) -> bool:
        if self.n_calls % self._every == 0:
            self.copy()
        return True
