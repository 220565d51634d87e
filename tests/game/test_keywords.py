import inspect
from dataclasses import fields
from typing import Unpack

import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.envs.gym import QSeaBattleGymEnv
from qsb_pettingzoo.envs.vector import QSeaBattleVectorEnv
from qsb_pettingzoo.game.config import GameKeywords

NAMES = "GameConfig env raw_env parallel_env batch_env strategy evaluate communication"


def test_the_type_lists_the_keywords_of_the_config():
    own = {field.name for field in fields(qsb.GameConfig)}
    assert GameKeywords.__optional_keys__ == own | {"layout", "config", "task"}


@pytest.mark.parametrize(
    "maker",
    [*(getattr(qsb, name) for name in NAMES.split()), QSeaBattleGymEnv, QSeaBattleVectorEnv],
)
def test_editors_can_complete_the_keywords(maker):
    function = maker.__init__ if isinstance(maker, type) else maker
    assert inspect.signature(function).parameters["game"].annotation == Unpack[GameKeywords]
