"""The inputs that the SB3 learners make of an observation."""

from typing import Any, Literal, Unpack

import gymnasium
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor
from torch.nn.functional import one_hot

from qsb_baselines.adapters.bits import as_integers
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.game.config import GameKeywords
from qsb_pettingzoo.support.checks import BadValueError

LOUDNESS = 4.0  # the message is scaled up, or Bob's one-hot gun would outweigh it
_MOST_PRODUCTS = 2**10

Bob = Literal["crossed", "plain"]


def sb3_policy_kwargs(**game: Unpack[GameKeywords]) -> dict[str, Any]:
    """Return the `policy_kwargs` that give an SB3 "MlpPolicy" the inputs of our `ppo`.

    They centre Alice's cells and Bob's message on zero, and scale the message up. With several
    bits Bob also gets the product of his gun with each, and with qubits a one-hot of his gun and
    message together. With a question, Alice gets the product of her cells with a one-hot of it.
    Add `net_arch` and the like yourself. The policy then refuses observations that a wrapper has
    normalised or stacked.

    Raises:
        ValueError: `spaces` is "role", whose observations are not flat.
    """
    config = GameConfig(**game)
    if config.spaces != "uniform":
        raise BadValueError("spaces must be 'uniform' for these inputs, got 'role'")
    return features(config, LOUDNESS, default_bob(config))


def default_bob(config: GameConfig) -> Bob:
    """The inputs with which Bob can learn all that the game allows, if they are not too many."""
    if config.qubits:  # Even with one bit, Bob's measurement has to depend on the gun.
        return "crossed"
    # One bit alone needs no products, and very many make the network too slow.
    return "crossed" if config.cells < _products(config) <= _MOST_PRODUCTS else "plain"


def features(config: GameConfig, loudness: float, bob: Bob) -> dict[str, Any]:
    """`sb3_policy_kwargs`, with a message of this length, and "plain" or "crossed" with the gun."""
    return {
        "features_extractor_class": extractor(config, bob),
        "features_extractor_kwargs": {"config": config, "loudness": loudness},
    }


def extractor(config: GameConfig, bob: Bob) -> "type[Centred | Products | Crossed]":
    """The class that makes those inputs."""
    if bob == "plain":
        return Centred
    return Crossed if config.qubits else Products


class Centred(BaseFeaturesExtractor):
    """Centres Alice's cells, any question and Bob's message on zero, and scales the message up.

    With 0 and 1, learning to use a bit also shifts the bias, and a code takes far longer to
    emerge. The map is linear, so a stored team absorbs it and takes plain observations.
    """

    scale: Tensor
    shift: Tensor

    def __init__(self, space: gymnasium.spaces.Box, config: GameConfig, loudness: float) -> None:
        size, parts = config.schedule.size, config.schedule.slices
        check_space(space, config)
        super().__init__(space, size)
        self.register_buffer("scale", torch.ones(size), persistent=False)
        self.register_buffer("shift", torch.zeros(2, size), persistent=False)
        self._roles = parts["role"]
        halves = {"field": 0.5, "comm": loudness / config.comms_size**0.5}
        for role, (name, half) in enumerate(halves.items()):
            self.scale[parts[name]] = 2 * half
            self.shift[role, parts[name]] = -half
        self.scale[parts["question"]], self.shift[:, parts["question"]] = 2, -1

    @staticmethod
    def size(config: GameConfig) -> int:
        """How many inputs the network gets."""
        return config.schedule.size

    def forward(self, observations: Tensor) -> Tensor:
        role = observations[:, self._roles]
        check_unscaled(role)
        return observations * self.scale + role @ self.shift

    def absorb(self, weight: Tensor) -> None:
        """Change the next layer's weights in place, so that it needs this map no more."""
        offsets = weight @ self.shift.T
        weight *= self.scale
        weight[:, self._roles] += offsets


class Products(BaseFeaturesExtractor):
    """Centres Alice's cells, and gives Bob the product of his gun with each bit as ±1.

    Given the two apart, he first learns the answer that needs no gun, and stays with one bit.
    Alice likewise gets the product of her cells with a one-hot of any question.
    """

    def __init__(self, space: gymnasium.spaces.Box, config: GameConfig, loudness: float) -> None:
        super().__init__(space, self.size(config))
        self._centred = Centred(space, config, loudness=0)
        self._parts, self._loudness = config.schedule.slices, loudness

    @staticmethod
    def size(config: GameConfig) -> int:
        """How many inputs the network gets."""
        return config.schedule.size + _products(config)

    def forward(self, observations: Tensor) -> Tensor:
        gun, comm = (observations[:, self._parts[name]] for name in ("gun", "comm"))
        products = gun[:, :, None] * (self._loudness * (2 * comm - 1))[:, None]
        centred = self._centred(observations)
        inputs = [centred, products.flatten(1)]
        if bits := (question := observations[:, self._parts["question"]]).shape[1]:
            asked = one_hot(as_integers(question), 2**bits)[:, :, None]
            inputs.append((asked * 2 * centred[:, None, self._parts["field"]]).flatten(1))
        return torch.cat(inputs, dim=1)


class Crossed(BaseFeaturesExtractor):
    """Centres Alice's cells, and gives Bob a scaled one-hot of his gun and message together.

    Given the two apart, he first learns the answer that needs no gun, which is classical.
    """

    def __init__(self, space: gymnasium.spaces.Box, config: GameConfig, loudness: float) -> None:
        check_space(space, config)
        super().__init__(space, self.size(config))
        self._config, self._loudness = config, loudness

    @staticmethod
    def size(config: GameConfig) -> int:
        """How many inputs the network gets."""
        cells, bits = config.cells, config.comms_size
        return cells + 2 * bits + (cells << bits) + 2

    def forward(self, observations: Tensor) -> Tensor:
        bits, parts = self._config.comms_size, self._config.schedule.slices
        field, gun, comm, role, turn = (
            observations[:, parts[name]] for name in ("field", "gun", "comm", "role", "turn")
        )
        check_unscaled(role)
        together = (gun[:, :, None] * one_hot(as_integers(comm), 2**bits)[:, None]).flatten(1)
        hers = torch.cat([field - 0.5, comm, turn], dim=1) * role[:, :1]
        return torch.cat([hers, self._loudness * together, role], dim=1)


def _products(config: GameConfig) -> int:
    questions = 2**config.question_size if config.question_size else 0
    return config.cells * (config.comms_size + questions)


def check_space(space: gymnasium.spaces.Box, config: GameConfig) -> None:
    """Raise ValueError unless these are the game's flat observations."""
    if space.shape != (size := (config.schedule.size,)):
        raise BadValueError(
            f"these inputs are for observations of shape {size}, got {space.shape}; give "
            "the policy the same game keywords as the environment, and use no wrapper that changes "
            "the shape, such as VecFrameStack"
        )


def check_unscaled(role: Tensor) -> None:
    """Raise ValueError if a wrapper has normalised the roles (B, 2). No space would show that."""
    if not torch.equal(role, role * role):
        raise BadValueError(
            "this policy needs the game's own observations of 0 and 1, but these are normalised or "
            "scaled; give VecNormalize norm_obs=False"
        )
