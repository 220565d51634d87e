import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import ConstantHazard, Gridworld, Gun, Hazard, Ship, Water


@pytest.fixture
def world():
    world = Gridworld(2, 3, 3, Water())
    for place, entity in {
        (0, 1, 0): Ship,
        (1, 2, 0): Ship,
        (1, 2, 1): Hazard,
        (1, 2, 2): Gun,
    }.items():
        world.add(place, entity())
    return world


def test_a_board_deals_its_position_and_comes_back(world):
    env = qsb.env(field_size=2, field_width=3, reward_model=ConstantHazard(world, 0, 0.25))
    env.reset(options={"board": world})
    assert env.observe(qsb.ALICE)[:6].tolist() == [0, 1, 0, 0, 0, 1]
    assert [entity.kind for entity in env.unwrapped.board().world.flat] == [
        entity.kind for entity in world.world.flat
    ]
    for action in (0, 1):
        env.step(action)
    assert (env.rewards[qsb.BOB], env.infos[qsb.BOB]) == (0.75, {"win": 1})


@pytest.mark.parametrize("model", [None, ConstantHazard([(0, 0)])])
def test_a_hazard_that_the_reward_model_lacks_is_refused(world, model):
    env = qsb.env(field_size=2, field_width=3, reward_model=model)
    with pytest.raises(ValueError, match=r"\(1, 2\)"):
        env.reset(options={"board": world})
    world.remove((1, 2, 1))
    env.reset(options={"board": world})
    assert env.observe(qsb.ALICE)[:6].tolist() == [0, 1, 0, 0, 0, 1]


def test_boards_that_describe_no_position(world):
    with pytest.raises(ValueError, match="4 × 4.*2 × 3"):
        qsb.env().reset(options={"board": world})
    env = qsb.env(field_size=2, field_width=3, reward_model=ConstantHazard(world))
    with pytest.raises(ValueError, match="not both"):
        env.reset(options={"board": world, "gun": 0})
    world.add((0, 0, 2), Gun())
    with pytest.raises(ValueError, match="one Gun"):
        env.reset(options={"board": world})
