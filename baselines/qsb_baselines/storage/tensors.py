"""Tensors and notes in a safetensors file, which holds no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from qsb_baselines.storage.run_folder import FORMAT, check_format, damage_named
from qsb_pettingzoo.support.files import write_file


def save_tensors(path: Path, tensors: Mapping[str, Tensor], **notes: Any) -> None:
    """Write tensors, with notes that JSON can hold."""
    apart = {name: tensor.detach().clone().contiguous() for name, tensor in tensors.items()}
    metadata = {"qsb": json.dumps({"format": FORMAT} | notes)}
    write_file(path, safetensors.torch.save(apart, metadata))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read the tensors and notes back."""
    with damage_named(path, safetensors.SafetensorError):
        with safetensors.safe_open(path, "pt") as file:
            notes = json.loads(file.metadata()["qsb"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        version = notes["format"]
    check_format(path, version)
    return tensors, notes
