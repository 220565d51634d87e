import copy
import pickle

import numpy as np
import pytest

from qsb_pettingzoo.scenarios.board import Entity, Gridworld


class Floor(Entity):
    passable = True

    def __init__(self):
        self.marks = []


class Rock(Entity):
    pass


@pytest.fixture
def board():
    return Gridworld(2, 3, 2, Floor())


@pytest.fixture
def rock(board):
    rock = Rock()
    board.add((0, 1, 1), rock)
    return rock


def snapshot(board):
    return [(entity, entity.location) for entity in board.world.flat]


def assert_locations_are_true(board):
    for location, entity in np.ndenumerate(board.world):
        assert entity.location == location


def test_entity_defaults():
    class Boulder(Rock):
        pass

    class Named(Entity):
        kind = "reef"

    kinds = [cls().kind for cls in (Entity, Rock, Boulder, Named)]
    assert kinds == ["Entity", "Rock", "Boulder", "reef"]
    assert (Rock().passable, Floor().passable, Rock().location) == (False, True, None)


def test_a_new_board_holds_deep_copies_of_the_default(board):
    assert (board.height, board.width, board.layers) == board.world.shape == (2, 3, 2)
    assert (board.turn, board.total_reward) == (0, 0.0)
    board.observe((0, 0, 0)).marks.append(1)
    assert sum(len(entity.marks) for entity in board.world.flat) == 1
    assert (board.default_entity.marks, board.default_entity.location) == ([], None)
    assert_locations_are_true(board)


def test_create_world_starts_again(board, rock):
    board.turn, board.total_reward = 3, 1.5
    board.create_world()
    assert (board.turn, board.total_reward, rock.location) == (0, 0.0, None)
    assert len(board.get_entities_of_kind("Floor")) == 12


def test_add_replaces_even_what_is_not_passable(board, rock):
    other = Rock()
    board.add(np.array([0, 1, 1]), other)
    assert board.observe([0, 1, 1]) is other
    assert (repr(other), rock.location) == ("Rock at (0, 1, 1)", None)


def test_remove_returns_the_entity(board, rock):
    assert board.remove((0, 1, 1)) is rock
    assert (rock.location, board.observe((0, 1, 1)).kind) == (None, "Floor")


def test_move_needs_a_passable_cell(board, rock):
    floor = board.observe((1, 2, 0))
    assert board.move(rock, (1, 2, 0)) is True
    assert (rock.location, floor.location) == ((1, 2, 0), None)
    assert board.observe((0, 1, 1)).kind == "Floor"
    board.add((0, 0, 0), Rock())
    before = snapshot(board)
    assert board.move(rock, (0, 0, 0)) is False
    assert board.move(rock, (1, 2, 0)) is True
    assert snapshot(board) == before


def test_entities_of_a_kind_come_in_order(board, rock):
    first = Rock()
    board.add((0, 0, 1), first)
    assert board.get_entities_of_kind("Rock") == [first, rock]
    assert board.get_entities_of_kind("Whale") == []
    with pytest.raises(TypeError, match="kind"):
        board.get_entities_of_kind(Rock)


OUTSIDE = [(-1, 0, 0), (0, -1, 0), (0, 0, -1), (2, 0, 0), (0, 3, 0), (0, 0, 2), (0, 0), (0,) * 4]
MALFORMED = [(0.0, 0, 0), (True, 0, 0), "abc", 0, None]


@pytest.mark.parametrize("location", OUTSIDE + MALFORMED, ids=repr)
def test_a_bad_location_changes_nothing(board, rock, location):
    error = IndexError if any(location is outside for outside in OUTSIDE) else TypeError
    before = snapshot(board)
    assert board.valid_location(location) is False
    assert board.valid_location((1, 2, 1)) is True
    for call in (
        lambda: board.add(location, rock),
        lambda: board.remove(location),
        lambda: board.move(rock, location),
        lambda: board.observe(location),
    ):
        with pytest.raises(error, match="location"):
            call()
    assert snapshot(board) == before


def test_an_entity_is_on_one_board_at_most(board, rock):
    other = Gridworld(2, 3, 2, Floor())
    with pytest.raises(ValueError, match="another board"):
        other.add((0, 0, 0), rock)
    for stranger in (rock, Rock()):
        with pytest.raises(ValueError, match="not on this board"):
            other.move(stranger, (0, 0, 0))
    other.add((0, 0, 0), copy.deepcopy(rock))
    other.add((1, 0, 0), board.remove(rock.location))
    assert len(other.get_entities_of_kind("Rock")) == 2


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_board_is_independent(board, clone):
    entity = Entity()
    board.add((0, 0, 0), entity)
    twin, twin_entity = clone((board, entity))
    assert twin.move(twin_entity, (1, 1, 1))
    assert entity.location == (0, 0, 0)
    assert_locations_are_true(twin)


def test_random_edits_never_leave_a_stale_location(board):
    rng = np.random.default_rng(0)
    known = [Rock(), Rock(), Rock(), board.default_entity, *board.world.flat]
    for _ in range(500):
        entity = known[rng.integers(len(known))]
        location = rng.integers(board.world.shape)
        edit = rng.integers(3)
        if edit == 0:
            board.remove(location)
        elif edit == 1 and entity.location is not None:
            board.move(entity, location)
        else:
            board.add(location, entity)
        assert_locations_are_true(board)
        assert all(e.location is None or board.world[e.location] is e for e in known)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((0, 1, 1, Floor()), ValueError, "height"),
        ((1, 1.5, 1, Floor()), TypeError, "width"),
        ((1, 1, -1, Floor()), ValueError, "layers"),
        ((1, 1, 1, Floor), TypeError, "default_entity"),
        ((10**5, 10**5, 1, Floor()), ValueError, "limit"),
    ],
)
def test_a_bad_board_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        Gridworld(*arguments)
