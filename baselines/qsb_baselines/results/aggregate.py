"""Sum up runs over their seeds: their scores, and what their learner was given.

Both intervals take a task's scores to be roughly normal.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit  # This is Student's quantile; scipy.stats takes a second to load.

from qsb_baselines.results.frame import plain_text

DIVISIONS = "general", "shaped", "wired", "unstated"  # Each says less for learning than the last.
RANKED = DIVISIONS[:2]

Row = dict[str, Any]
Interval = tuple[float, float] | tuple[None, None]


def summarize(runs: pd.DataFrame, column: str = "win_rate") -> Row:
    """What some runs declare and were given, and the IQM of a column with its 95% interval."""
    scores = runs[column].to_numpy(float)
    untrained = runs["untrained"].to_numpy(float)
    low, high = iqm_interval(scores)
    if low is not None and column == "win_rate":
        low, high = np.clip([low, high], 0, 1).tolist()
    declared = {key: ", ".join(runs[key].unique()) for key in ("learns_from", "coupling")}
    return declared | {
        "division": max(runs["division"], key=DIVISIONS.index),
        "label": runs["label"].iloc[0],
        "version": runs["version"].tolist()[0],
        "given": "; ".join(given_to(runs)),
        "seeds": len(scores),
        "iqm": float(interquartile_mean(scores)),
        "low": low,
        "high": high,
        "untrained": None if np.isnan(untrained).any() else float(interquartile_mean(untrained)),
        "games": None if runs["games"].hasnans else int(runs["games"].max()),
        "exact": bool(runs["exact"].all()),
    }


def interquartile_mean(scores: Any) -> Any:
    """The mean along axis 0, without the lowest and highest quarter, each rounded down."""
    return _middle_half(scores).mean(axis=0)


def _middle_half(scores: Any) -> Any:
    cut = len(scores) // 4
    return np.sort(scores, axis=0)[cut : len(scores) - cut]


def iqm_interval(scores: Any) -> Interval:
    """The 95% interval of the IQM, with Yuen's standard error; None for a single score."""
    if len(scores) < 2:
        return None, None
    # SciPy's trimmed_mean_ci covers only 92% with four or eight seeds.
    kept = _middle_half(scores)
    squares = len(scores) * np.clip(scores, kept.min(), kept.max()).var()
    error = np.sqrt(squares / (len(kept) * (len(kept) - 1)))
    margin = stdtrit(len(kept) - 1, 0.975) * error
    return float(kept.mean() - margin), float(kept.mean() + margin)


def mean_interval(samples: Sequence[Any]) -> Interval:
    """Welch's 95% interval of the mean of the samples' means; None if one has a single score."""
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return None, None
    mean = np.mean([np.mean(sample) for sample in samples])
    variances = np.array([np.var(sample, ddof=1) for sample in samples]) / sizes
    margin = 0.0
    if variances.any():
        freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
        margin = stdtrit(freedom, 0.975) * np.sqrt(variances.sum()) / len(samples)
    return float(mean - margin), float(mean + margin)


def given_to(runs: pd.DataFrame) -> dict[str, str]:
    """By a short name, the words for all that any of some runs was given, with its most tries."""
    given = {name: words for own in runs["given"] for name, words in own.items()}
    tries = runs["tries"]
    if tries.max() > 1:
        words = f"{'up to ' if tries.nunique() > 1 else ''}{tries.max()} restarts"
        given[words] = words
    return given


def describe_learning(result: Mapping[str, Any]) -> str:
    """What a run's learner may see, and what it was given."""
    given = given_to(pd.DataFrame([result]))
    return plain_text("; ".join([f"learns from {result['learns_from']}", *given]))
