"""The options of the SB3 learners. Those that SB3 has too keep its names."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from qsb_baselines.adapters.features import LOUDNESS
from qsb_baselines.learners.imitate import ImitationOptions
from qsb_baselines.learners.options import Count, Positive, Rate, Share, Weight


@dataclass(frozen=True, kw_only=True)
class Sb3Options(ImitationOptions):
    vec: Literal["supersuit", "native"] | None = None
    """Games come through supersuit, or from the native batch engine, the default with qubits."""
    learning_rate: Rate | None = None
    """Adam's at the start; 0.003 (ppo), 0.005 (a2c) or 0.002 (dqn), and 1/30 of it with imitate."""
    hidden: Count = 64
    """Units in each hidden layer."""
    layers: Annotated[Count, Field(le=100)] = 1
    """Hidden layers."""
    bob: Literal["crossed", "plain"] | None = None
    """crossed: he gets the product of his gun with each bit, or with qubits a one-hot of gun and
    message. It is the default with qubits, and for ppo with several bits and N · m ≤ 1,024."""
    loudness: Positive = LOUDNESS
    """The length of Bob's message as an input, or the size of each crossed input."""
    rows: Annotated[Count, Field(ge=2)] | None = None
    """The width of the vector environment; 128 through SuperSuit, and 256 to 2,048 natively."""
    rollout: Count | None = None
    """Steps of each row between fits, rounded up to whole games; 2 to 32."""
    gamma: Share = 1.0
    """The discount."""
    max_grad_norm: Positive | None = None
    """Longer gradients are clipped; 0.5, or 10 for dqn."""
    stages: Count = 20
    """Points of the learning curve, each with a checkpoint and a lower learning rate."""


@dataclass(frozen=True, kw_only=True)
class A2cOptions(Sb3Options):
    ent_coef: Weight | None = None
    """The entropy bonus; 0.02, or 0.003 with crossed inputs, or 0 with qubits."""
    per_bit: bool | None = None
    """Draw each bit of a move by itself; by default with crossed inputs, or if actions is bits."""
    log_std_init: Annotated[float, Field(ge=-10, le=10)] = -1.25
    """With qubits, the logarithm of the first standard deviation of an action's numbers."""
    vf_coef: Weight = 0.5
    """The weight of the critic's loss."""
    gae_lambda: Share = 1.0
    """Under 1, Alice's return leans on the value of Bob's observation."""
    normalize_advantage: bool = True
    """Scale each batch's advantages to a standard deviation of 1."""


@dataclass(frozen=True, kw_only=True)
class PpoOptions(A2cOptions):
    n_epochs: Count = 2
    """Passes over each rollout."""
    batch_size: Annotated[Count, Field(ge=2)] | None = None
    """Rows in a minibatch; 2,048, or a quarter of a rollout that this does not divide."""
    clip_range: Positive = 0.2
    """How far from 1 an update may take the ratio of an action's chances."""


@dataclass(frozen=True, kw_only=True)
class DqnOptions(Sb3Options):
    batch_size: Count = 1024
    """Transitions in an update."""
    buffer_size: Count = 100_000
    """The most transitions that are kept; each stage begins with none."""
    target_update_interval: Count = 2048
    """Steps between copies to the target network."""
    exploration: Share = 0.1
    """The lowest chance of a random action."""
    exploration_decay: Weight = 8.0
    """Until then, that chance is the share of the run that is left, to this power."""
