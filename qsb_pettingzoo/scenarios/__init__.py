"""Boards, fleets and hazards: the game beyond independent cells and a 0/1 reward."""

from qsb_pettingzoo.game.rewards import RewardModel
from qsb_pettingzoo.scenarios.board import Entity, Gridworld, Gun, Hazard, Ship, Water
from qsb_pettingzoo.scenarios.field_set import FieldSet
from qsb_pettingzoo.scenarios.fleet import Fleet
from qsb_pettingzoo.scenarios.hazards import (
    ConstantHazard,
    DistanceDecayedHazard,
    ZeroMeanHazardShock,
)

__all__ = [
    "ConstantHazard",
    "DistanceDecayedHazard",
    "Entity",
    "FieldSet",
    "Fleet",
    "Gridworld",
    "Gun",
    "Hazard",
    "RewardModel",
    "Ship",
    "Water",
    "ZeroMeanHazardShock",
]
