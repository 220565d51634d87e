"""Learners for QSeaBattle. Everything here needs the `baselines` extra."""

import importlib
from typing import TYPE_CHECKING, Any

from qsb_baselines.extra import require_baselines as _require_baselines

if TYPE_CHECKING:
    from qsb_baselines.adapters.native_env import native_vec_env
    from qsb_baselines.adapters.supersuit_env import supersuit_vec_env
    from qsb_baselines.training.policy import load_policy

__all__ = ["load_policy", "native_vec_env", "supersuit_vec_env"]
_HOMES = {
    "load_policy": "training.policy",
    "native_vec_env": "adapters.native_env",
    "supersuit_vec_env": "adapters.supersuit_env",
}


def __getattr__(name: str) -> Any:
    # Imported late, so that the command can start, and name the extra, without torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _require_baselines()
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
