"""Learners for QSeaBattle. Everything here needs the `baselines` extra."""

import importlib
from typing import TYPE_CHECKING, Any

from qsb_baselines.extra import require_baselines as _require_baselines

if TYPE_CHECKING:
    from qsb_baselines.adapters.features import sb3_policy_kwargs
    from qsb_baselines.adapters.vec_envs import native_vec_env, supersuit_vec_env
    from qsb_baselines.learners.talk_policy import TalkPolicy
    from qsb_baselines.learners.users import learner
    from qsb_baselines.results.report import report
    from qsb_baselines.results.submissions import leaderboard
    from qsb_baselines.runs.folder import load_weights
    from qsb_baselines.runs.recording import load_policy
    from qsb_baselines.runs.train import train
    from qsb_baselines.sweeps.benchmark import benchmark
    from qsb_baselines.sweeps.sweep import sweep

__all__ = [
    "TalkPolicy",
    "benchmark",
    "leaderboard",
    "learner",
    "load_policy",
    "load_weights",
    "native_vec_env",
    "report",
    "sb3_policy_kwargs",
    "supersuit_vec_env",
    "sweep",
    "train",
]
_HOMES = {
    "TalkPolicy": "learners.talk_policy",
    "benchmark": "sweeps.benchmark",
    "leaderboard": "results.submissions",
    "learner": "learners.users",
    "load_policy": "runs.recording",
    "load_weights": "runs.folder",
    "native_vec_env": "adapters.vec_envs",
    "report": "results.report",
    "sb3_policy_kwargs": "adapters.features",
    "supersuit_vec_env": "adapters.vec_envs",
    "sweep": "sweeps.sweep",
    "train": "runs.train",
}


def __getattr__(name: str) -> Any:
    # Imported late, so that the command can start, and name the extra, without torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _require_baselines()
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
