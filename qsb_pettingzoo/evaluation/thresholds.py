"""Every threshold of size and effort: what is exact, how much is sampled, and in what chunks.

Effort is counted in the floats of the observations that a policy must read.
"""

from collections.abc import Iterator

from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.scenarios.named import Pieces

# The check of determinism.
CALLS = 256  # So many small calls miss a draw with probability 0.05 twice in a million times.
REPEATS = 2048  # Of each turn in a table, so many rows are asked again.

# Exact scores.
_MOST_ROWS = 2**20  # of either player
_MOST_EXACT_FLOATS = 2**27  # likewise
_MOST_ENTRIES = 2**22  # in Bob's table

# Tables with a probability for every transcript: those of stochastic policies, and for metrics by
# turn.
_MOST_PROBS = 2**24
_MOST_PROBS_FLOATS = 2**30
_MOST_SUMMED_BITS = 10  # in one turn

# Sampled scores.
MOST_CELLS_FOR_EVERY_GUN = 1024
REWARD_DRAWS = 200_000  # for the mean of a reward model that does not state it
_DEFAULT_FLOATS = 2**28  # when the caller names no number of games
_MOST_FLOATS = 3 * _DEFAULT_FLOATS  # that the fewest games, or Bob's table, may take
_FEWEST_GAMES = 100
_MOST_GAMES = 10**6

# The points of a learning curve.
_QUICK_ROWS = 2**18
QUICK_FLOATS = 2**25 + 2**20  # room for 16 messages on 32 × 32

# Cross-play.
MOST_RELABELLED_BITS = 10
_MOST_CROSS_PLAY_BYTES = 2**30
_CROSS_PLAY_CELLS = 2**24  # in all sampled fields
_CROSS_PLAY_ASKS = 2**20  # of a random Bob

# Communication metrics.
MOST_SAMPLED_BITS = 8  # with more, a sample cannot fill the table of messages, and would mislead
FEWEST_METRIC_FIELDS = 5000  # with fewer, noise alone could break information causality
MOST_METRIC_FIELDS = 200_000
LANGUAGE_CELLS = 2**23  # in all sampled fields
SITUATIONS = 128  # At least so many situations are put to a player again and again.
ASKS = 2048  # Alice is asked so often in each of those situations.
REPLAYS = 2**18  # Bob is asked so often in all.
MOST_SWAPS = 2**25  # With qubits, exact metrics swap one message for another at most so often.

# Chunks. The first is an eighth of the 256 MB that evaluation may use; the rest is for a shuffled
# copy and for the policy's own.
_CHUNK_BYTES = 2**25
_CHUNK_GAMES = 2**13
_CACHED_BYTES = 2**22  # a long list of situations goes faster in parts that stay in the cache
CHUNK_FLOATS = 2**20


def branch_count(config: GameConfig, agent: str) -> int:
    """How many ways a player's history can go on one input, up to their last turn."""
    schedule = config.schedule
    last = schedule.turns_of(agent)[-1].index
    bits = sum(span.stop - span.start for span in schedule.received(agent, last))
    return 1 << min(bits, 64)  # More are too many for any table.


def hidden_entries(config: GameConfig) -> int:
    """The length of the axis that the resource adds to the tables."""
    if config.boxes:
        return int((2 * max(config.boxes.settings)) ** min(config.boxes.count, 64))
    return config.born.size if config.qubits else 1


def entries(config: GameConfig) -> int:
    """The entries in a table, for one field or gun."""
    return hidden_entries(config) << min(config.comms_size + config.question_size, 64)


def field_count(config: GameConfig) -> int:
    """How many fields the game can deal. It is 2**64 if they are more, or cannot be listed."""
    if config.fields is None:
        return 1 << min(config.cells, 64)
    listed = listed_fields(config)
    return len(listed[0]) if listed else 2**64


def most_in_a_talk_table(config: GameConfig) -> int:
    """For how many fields or guns the probability of every transcript can be worked out."""
    return min(_MOST_PROBS, _MOST_PROBS_FLOATS // config.schedule.size) // entries(config)


def affords_sums(config: GameConfig, agent: str) -> bool:
    """Whether a player's table can hold the probabilities of a stochastic policy."""
    inputs = field_count(config) if agent == ALICE else config.cells
    is_narrow = not config.shared and config.schedule.width <= _MOST_SUMMED_BITS
    return is_narrow and inputs <= most_in_a_talk_table(config)


def exact_rows(config: GameConfig) -> int | None:
    """The longer player's rows in an exact score, or None if the game is too large for one."""
    cells = config.cells
    rows = max(field_count(config) * branch_count(config, ALICE), _bobs_rows(config))
    fits = rows <= _MOST_ROWS and rows * _row_floats(config) <= _MOST_EXACT_FLOATS
    return rows if fits and cells * entries(config) <= _MOST_ENTRIES else None


def checked_games(config: GameConfig, rows: int) -> int:
    """The games that give each player so many rows, or else as many as the check can afford."""
    fewest_turns = min(len(config.schedule.turns_of(agent)) for agent in (ALICE, BOB))
    affordable = _DEFAULT_FLOATS // (2 * _floats_per_field(config, False, False))
    return max(3, min(-(-rows // fewest_turns), affordable))


def is_quickly_exact(config: GameConfig) -> bool:
    """Whether an exact score takes only a fraction of a second."""
    rows = exact_rows(config)
    return bool(rows and rows <= _QUICK_ROWS and rows * _row_floats(config) <= QUICK_FLOATS)


def default_games(config: GameConfig, every_gun: bool, deterministic: bool = True) -> int:
    """As many games as take a few seconds: a million on small fields, and at least 100."""
    affordable = _DEFAULT_FLOATS // _floats_per_field(config, every_gun, deterministic)
    return max(_FEWEST_GAMES, min(_MOST_GAMES, affordable))


def affords_every_gun(config: GameConfig) -> bool:
    """Whether the default number of fields takes a few seconds against every gun."""
    if isinstance(config.fields, Pieces):  # A talk succeeds or fails by field, so many are needed.
        return False
    return _FEWEST_GAMES * _floats_per_field(config, True, True) <= _MOST_FLOATS


def bob_replies_once(config: GameConfig) -> bool:
    """Whether his only move depends on the gun and the message alone."""
    return len(config.schedule.turns_of(BOB)) == 1 and not config.boxes


def remembers_bob(config: GameConfig) -> bool:
    """Whether a sampled score may keep a table of a deterministic Bob, and not ask him again."""
    floats = _bobs_rows(config) * max(1, _state_floats(config))
    return bob_replies_once(config) and floats <= _MOST_ENTRIES


def affords_cross_play_tables(config: GameConfig, policies: int) -> bool:
    """Whether the tables of so many policies fit, and their messages can be relabelled."""
    size = config.cells * entries(config)
    fits = size <= _MOST_ENTRIES and 16 * size * (policies + 4) <= _MOST_CROSS_PLAY_BYTES
    return fits and config.comms_size <= MOST_RELABELLED_BITS


def cross_play_fields(config: GameConfig) -> int:
    """The fields to sample, when the caller names no number."""
    affordable = min(_CROSS_PLAY_CELLS // config.cells, _MOST_ROWS >> config.question_size)
    return max(1000, min(2**18, affordable))


def cross_play_asks(config: GameConfig) -> int:
    """How many tables of a random Bob are averaged."""
    return min(1024, -(-_CROSS_PLAY_ASKS // _bobs_rows(config)))


def games_in_a_chunk(config: GameConfig) -> int:
    """How many games are played at a time."""
    return max(3, min(_CHUNK_GAMES, _CHUNK_BYTES // bytes_per_game(config)))


def situations_in_a_chunk(config: GameConfig) -> int:
    """How many listed situations are put to a policy at a time."""
    return min(games_in_a_chunk(config), max(3, _CACHED_BYTES // bytes_per_game(config)))


def table_chunks(count: int, config: GameConfig, summed: bool = False) -> Iterator[slice]:
    """Cut fields or guns into parts whose tables, and probabilities by gun, take little memory."""
    each = max(config.cells, 2 * branch_count(config, ALICE) * max(1, _state_floats(config)))
    if summed:
        each = max(each, config.cells * entries(config) // 8)
    step = max(1, CHUNK_FLOATS // each)
    return (slice(start, start + step) for start in range(0, count, step))


def _bobs_rows(config: GameConfig) -> int:
    return config.cells * branch_count(config, BOB)


def _state_floats(config: GameConfig) -> int:
    return config.born.floats if config.qubits else 0


def _slowdown(config: GameConfig) -> int:
    """How many times slower a number is to work on if it is part of a matrix."""
    return 4 if config.qubits and not config.born.closed_form else 1


def _row_floats(config: GameConfig) -> int:
    return _slowdown(config) * max(config.schedule.size, _state_floats(config))


def _floats_per_field(config: GameConfig, every_gun: bool, deterministic: bool) -> int:
    """The effort of one more field."""
    schedule = config.schedule
    size = schedule.size + 4 * _slowdown(config) * _state_floats(config)
    turns = len(schedule.turns)
    if not every_gun:
        return turns * size
    once = schedule.before_bob
    if deterministic and remembers_bob(config) and _bobs_rows(config) * size <= _MOST_FLOATS:
        return once * size
    return (once + (turns - once) * config.cells) * size
