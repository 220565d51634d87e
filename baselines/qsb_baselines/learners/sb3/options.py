"""The options of the SB3 learners. Those that SB3 has too keep its names."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from qsb_baselines.adapters.features import LOUDNESS, Bob
from qsb_baselines.learners.imitate import ImitationOptions
from qsb_baselines.learners.options import (
    BY_GAME,
    Count,
    LogStd,
    Positive,
    Rate,
    Share,
    Tuned,
    Weight,
)


@dataclass(frozen=True, kw_only=True)
class Sb3Options(ImitationOptions):
    vec: Tuned[Literal["supersuit", "native"]] = BY_GAME
    """Games come through SuperSuit, or natively from the batch engine. The default is native with
    qubits, and for ppo with several bits and N · m ≤ 1,024."""
    learning_rate: Tuned[Rate] = BY_GAME
    """Adam's learning rate at the start. The default is 0.003 for ppo (0.005 on native games of
    several bits), 0.005 for a2c and 0.002 for dqn. With imitate it is 1/30 of the first figure."""
    hidden: Count = 64
    """The units in each hidden layer."""
    layers: Annotated[Count, Field(le=100)] = 1
    """The number of hidden layers."""
    bob: Tuned[Bob] = BY_GAME
    """With crossed, Bob gets the product of his gun with each bit, or with qubits a one-hot of his
    gun and message. That is the default with qubits, and for ppo with several bits and
    N · m ≤ 1,024."""
    loudness: Positive = LOUDNESS
    """Bob's message is scaled to this length as an input, or each crossed input to this size."""
    rows: Tuned[Annotated[Count, Field(ge=2)]] = BY_GAME
    """The width of the vector environment. The default is 128 through SuperSuit, and 256 to 2,048
    natively."""
    rollout: Tuned[Count] = BY_GAME
    """The steps of each row between two fits, rounded up to whole games. The default is 2 to 32."""
    gamma: Share = 1.0
    """The discount factor."""
    max_grad_norm: Tuned[Positive] = BY_GAME
    """Gradients are clipped to this length. The default is 0.5, or 10 for dqn."""
    stages: Count = 20
    """The number of points on the learning curve. At each there is a checkpoint, and the learning
    rate falls."""


@dataclass(frozen=True, kw_only=True)
class A2cOptions(Sb3Options):
    ent_coef: Tuned[Weight] = BY_GAME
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


@dataclass(frozen=True, kw_only=True)
class PpoOptions(A2cOptions):
    n_epochs: Tuned[Count] = BY_GAME
    """The number of passes over each rollout. The default is 2, or 1 on native games with several
    bits or qubits."""
    batch_size: Tuned[Annotated[Count, Field(ge=2)]] = BY_GAME
    """The steps in a minibatch. The default is 2,048 if that divides a rollout, and otherwise a
    quarter of the rollout."""
    clip_range: Positive = 0.2
    """The ratio of an action's new probability to its old one is clipped to 1 ± this."""


@dataclass(frozen=True, kw_only=True)
class DqnOptions(Sb3Options):
    batch_size: Count = 1024
    """The transitions in each update."""
    buffer_size: Count = 100_000
    """The replay buffer keeps at most this many transitions. Each stage begins with none."""
    target_update_interval: Count = 2048
    """The number of steps between two copies to the target network."""
    exploration: Share = 0.1
    """The chance of a random action never falls below this."""
    exploration_decay: Weight = 8.0
    """Above that floor, the chance of a random action is the share of the run that is left, raised
    to this power."""
