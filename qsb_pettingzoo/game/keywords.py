"""The game keywords as a type, so that editors complete and check them."""

from typing import TYPE_CHECKING, Literal, TypedDict

from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.fields import FieldGenerator
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.qubits import SharedQubits
from qsb_pettingzoo.game.rewards import RewardModel

if TYPE_CHECKING:
    from qsb_pettingzoo.game.config import GameConfig


class GameKeywords(TypedDict, total=False):
    """For `**game: Unpack[GameKeywords]`. `GameConfig` says what each means."""

    field_size: int
    field_width: int | None
    comms_size: int
    enemy_probability: float
    channel_noise: float
    question_size: int
    layout: GameLayout | None
    shared: SharedBoxes | SharedQubits | None
    fields: FieldGenerator | None
    reward_model: RewardModel | None
    spaces: Literal["uniform", "role"]
    actions: Literal["discrete", "bits"]
    config: "GameConfig | None"
