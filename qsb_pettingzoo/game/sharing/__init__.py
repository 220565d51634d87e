"""What links the players beside the message. A new kind is a module here, and a line in `KINDS`."""

from types import NoneType

from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.qubits import SharedQubits
from qsb_pettingzoo.game.sharing.base import Sharing
from qsb_pettingzoo.game.sharing.boxes import Boxes
from qsb_pettingzoo.game.sharing.dialogue import Dialogue
from qsb_pettingzoo.game.sharing.nothing import Nothing
from qsb_pettingzoo.game.sharing.qubits import Qubits
from qsb_pettingzoo.support.refusals import BadTypeError

__all__ = ["Boxes", "Dialogue", "Nothing", "Qubits", "Sharing", "kind_of"]

KINDS: dict[type, type[Sharing]] = {SharedBoxes: Boxes, SharedQubits: Qubits, NoneType: Nothing}


def kind_of(shared: object) -> type[Sharing]:
    """The class that plays a value of the keyword `shared`; TypeError if there is none."""
    for described_by, kind in KINDS.items():
        if isinstance(shared, described_by):
            return kind
    names = ", ".join(each.__name__ for each in KINDS if each is not NoneType)
    raise BadTypeError(f"shared must be {names} or None, got {shared!r}")
