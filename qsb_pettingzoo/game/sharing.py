"""Lets configs that version 0.3.0 pickled be read. SB3 saves one with each model.

They hold cached objects of these four classes, each from a module of its own under this one's
name. `GameConfig.__setstate__` throws those away, so it is enough that the names exist.
"""

import sys
from types import SimpleNamespace

Nothing = Dialogue = Boxes = Qubits = SimpleNamespace

for _module in ("nothing", "dialogue", "boxes", "qubits"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]
