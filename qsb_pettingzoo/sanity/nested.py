"""The probe for wrong flattening."""

from typing import Any

import numpy as np
from gymnasium import spaces

from qsb_pettingzoo.game.turns import AGENTS
from qsb_pettingzoo.sanity.probe import Probe

_IMAGE_SHAPE = (2, 2)
_FLAT_LENGTH = 3  # Odd, so that its entries of −1 and 1 never sum to 0.
_MARGIN = 0.5  # Image sums nearer to 0 would test precision, not flattening.


def make_spaces() -> Probe:
    """Each agent says of an `image` and of a `flat` vector whether its sum is positive.

    An observation is {"role": (2,) float32, "signs": {"flat": (3,) int8, "image": (2, 2)
    float32}} and an action is {"flat": 0 or 1, "image": 0 or 1}. The agents get different
    observations, and the team scores 1 only if all four answers are right.
    """
    return Spaces()


class Spaces(Probe):
    def __init__(self) -> None:
        signs = spaces.Dict(
            flat=spaces.Box(-1, 1, (_FLAT_LENGTH,), np.int8),
            image=spaces.Box(-1, 1, _IMAGE_SHAPE, np.float32),
        )
        observations = spaces.Dict(role=spaces.Box(0, 1, (len(AGENTS),), np.float32), signs=signs)
        actions = spaces.Dict({part: spaces.Discrete(2) for part in signs})
        super().__init__("spaces", 1, observations, actions)

    def _deal(self) -> None:
        self._signs = {agent: self._draw() for agent in AGENTS}

    def _draw(self) -> dict[str, Any]:
        image = np.zeros(_IMAGE_SHAPE)
        while abs(image.sum()) < _MARGIN:
            image = self.np_random.uniform(-1, 1, _IMAGE_SHAPE)
        flat = np.where(self.np_random.random(_FLAT_LENGTH) < 0.5, -1, 1)
        return {"flat": flat.astype(np.int8), "image": image.astype(np.float32)}

    def _movers(self) -> tuple[str, ...]:
        return AGENTS

    def _play(self, moves: dict[str, Any]) -> float:
        self._score = all(
            moves[agent][part] == (values.sum() > 0)
            for agent in AGENTS
            for part, values in self._signs[agent].items()
        )
        return self._score

    def _observe(self, agent: str) -> dict[str, Any]:
        return {
            "role": np.array([agent == other for other in AGENTS], np.float32),
            "signs": {part: values.copy() for part, values in self._signs[agent].items()},
        }
