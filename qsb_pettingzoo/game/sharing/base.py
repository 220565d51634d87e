"""What the rest of the package asks of a kind of sharing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Array
from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.moves import BitMoves, Moves
from qsb_pettingzoo.game.turns import Shown, Turn

State = Any  # an array or nested tuples of them, whose shapes stay the same through a game
Results = dict[str, Array]  # bits by the part of the observation that records them, or "shot"
Numbers = NDArray[np.integer[Any]]
Answers = tuple[NDArray[Any], NDArray[np.uint32]]  # the last moves (B, width), and settings (B, K)


class Examiner(Protocol):
    """Asks a policy what it would do."""

    def answers(self, turns: Sequence[Turn], **parts: NDArray[Any]) -> Answers:
        """Put some turns of one player to the policy, given these parts of the observations."""


class Sharing(ABC):
    """What the players of one game share: its turns, its draws, its law and its tables.

    The law is `deal` and `play`, written as `game/arrays.py` says.

    The tables give exact scores. Beside the message, one of H hidden entries links the players.
    Alice has a table by field, message and entry, and Bob one by gun, message and entry. Their
    product, summed over messages and entries, is the chance that he fires.

    Attributes:
        track: Its name in the benchmark.
        moves: The kind of move that the players make.
        reported: What a player's info holds once the game is over.
        turns: All turns, in order.
        shown_at_deal: Where both observations record the results of `deal`.
        draws: The uniform draws that a game takes. `deal` takes the first `coins` of them.
        question_bits: k, the length of a question from Bob.
        boxes, coins, setting_bits: The outcomes that each player sees, how many of those come with
            the deal, and the bits in a setting.
        hidden: H.
        alice_runs, bob_runs: The histories that a table covers for each field, and for each gun
            and message. The policy is asked about each.
        floats: The real numbers in the state of one game.
        working_floats: The same with the copies that a move makes.
        slowdown: How many times slower work on those numbers is than in a closed form.
    """

    track: ClassVar[str]
    moves: ClassVar[type[Moves]] = BitMoves
    reported: ClassVar[tuple[str, ...]] = ("win",)

    turns: tuple[Turn, ...]
    shown_at_deal: Shown = ()
    draws = question_bits = boxes = coins = floats = working_floats = 0
    setting_bits = hidden = alice_runs = bob_runs = slowdown = 1

    def __init__(self, layout: GameLayout, shared: Any) -> None:
        self.layout, self.shared = layout, shared

    def describe(self) -> list[str]:
        """Words for it in the one-line name of a game."""
        return []

    def meaning(self) -> object:
        """Whatever beside the turns must stay the same for a policy's actions to mean the same."""
        return None

    def deal(self, draws: Array) -> tuple[State, Results]:
        """The state at the start, and what both players see of it, for draws (..., coins)."""
        return (), {}

    @abstractmethod
    def play(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        """The next state and the results of a move (..., turn.width), for the turn's draws."""

    @abstractmethod
    def alice_table(
        self, examiner: Examiner, fields: Bits, rng: np.random.Generator | None = None
    ) -> Any:
        """Her table (F, 2**m · H) for fields (F, N), as a dense or a sparse array.

        With `rng` it may rest on one sampled history for each field, and be right on average.
        """

    @abstractmethod
    def bob_table(self, examiner: Examiner, guns: Numbers, messages: Numbers) -> NDArray[Any]:
        """His table (G, M, H) for each of some guns (G,) with each of some messages (M,)."""

    def always_fires(self) -> NDArray[np.float64]:
        """A row (H,) of the table of a Bob who always fires."""
        return np.ones(self.hidden)

    def draw_shots(
        self, state: State, table: NDArray[Any], messages: Numbers, rng: np.random.Generator
    ) -> Bits:
        """Bob's shots (B, N) at every gun from his whole table, for received messages (B,).

        Only a kind in which his shot is his one turn, and he sees no outcomes, needs this.
        """
        raise NotImplementedError


def sparse_table(places: Numbers, value: float, width: int) -> Any:
    """A table (F, width) that has `value` at the places (F, R) of each row, and else 0."""
    from scipy.sparse import csr_array  # SciPy is slow to import

    starts = np.arange(len(places) + 1) * places.shape[1]
    return csr_array((np.full(places.size, value), places.ravel(), starts), (len(places), width))
