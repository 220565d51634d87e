"""Named arrays and notes in a safetensors file, which holds no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from qsb_baselines.runs.damage import check_stamp, damage_named, stamped
from qsb_baselines.runs.upgrade import current_notes
from qsb_pettingzoo.support.files import write_file

Arrays = dict[str, NDArray[Any]]


def save_arrays(path: Path, arrays: Mapping[str, Any], **notes: Any) -> str:
    """Write arrays or tensors with notes that JSON can hold, and return the checksum."""
    whole = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    notes = stamped(notes, *_contents(whole))
    write_file(path, safetensors.numpy.save(whole, {"qsb": json.dumps(notes)}))
    return str(notes["checksum"])


def load_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """Read the arrays and notes back; ValueError if the file is missing or damaged."""
    # safetensors cannot open a path that is not UTF-8, so it gets the bytes. It then returns no
    # notes, so they are read from the header, whose length is in the first eight bytes.
    with damage_named(path, safetensors.SafetensorError):
        data = path.read_bytes()
        arrays = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        notes = json.loads(header["__metadata__"]["qsb"])
    check_stamp(path, notes, *_contents(arrays))
    with damage_named(path):
        return arrays, current_notes(notes)


def _contents(arrays: Arrays) -> list[bytes]:
    return [
        f"{name}{array.dtype}{array.shape}".encode() + array.tobytes()
        for name, array in sorted(arrays.items())
    ]
