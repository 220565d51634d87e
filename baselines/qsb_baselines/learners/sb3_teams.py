"""An SB3 actor as stored players."""

import torch
from stable_baselines3.common.torch_layers import create_mlp
from torch import Tensor, nn

from qsb_baselines.adapters.features import Bob, Products, extractor
from qsb_baselines.learners.frame import Team
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.envs.base import flat_space
from qsb_pettingzoo.game.turns import Turn


class MlpTeam(Team):
    """One network for both players, and the likeliest action."""

    kind = "mlp"

    def __init__(
        self,
        config: GameConfig,
        hidden: int,
        relu: bool,
        per_bit: bool,
        layers: int = 1,
        products: float | None = None,
    ) -> None:
        """`products` is the loudness of Bob's crossed inputs, if he has them."""
        super().__init__()
        self.arguments = {"hidden": hidden, "relu": relu, "per_bit": per_bit, "layers": layers}
        self._width = config.schedule.width
        self._per_bit = per_bit
        self.symbol_bits = 1 if per_bit else config.comms_size
        size = config.schedule.size
        outputs = 2 * self._width if per_bit else 2**self._width
        self.inputs: nn.Module = nn.Identity()
        if products:
            self.arguments["products"] = products
            self.inputs = Products(flat_space(size), config, products)
            size = Products.size(config)
        activation = nn.ReLU if relu else nn.Tanh
        self.layers = nn.Sequential(*create_mlp(size, outputs, [hidden] * layers, activation))

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        scores: Tensor = self.layers(self.inputs(observations))
        if self._per_bit:
            return scores.reshape(-1, self._width, 2).argmax(dim=2)
        best = scores.argmax(dim=1, keepdim=True)
        bits: Tensor = best >> torch.arange(self._width) & 1
        return bits


class MeasuringTeam(Team):
    """One network for both players of a game with qubits, and the mean of its actions."""

    kind = "measuring mlp"

    def __init__(
        self, config: GameConfig, hidden: int, layers: int, loudness: float, bob: Bob = "crossed"
    ) -> None:
        super().__init__()
        self.arguments = {"hidden": hidden, "layers": layers, "loudness": loudness, "bob": bob}
        self.inputs = extractor(config, bob)(flat_space(config.schedule.size), config, loudness)
        size = self.inputs.features_dim
        self.layers = nn.Sequential(*create_mlp(size, config.born.size, [hidden] * layers, nn.Tanh))

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        actions: Tensor = self.layers(self.inputs(observations))
        return actions.clamp(-1, 1)  # SB3 does this too, to fit the action space.
