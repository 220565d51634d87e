"""What a run's learner was given, which every table of its score shows."""

import re
from collections.abc import Iterable
from typing import Any


def given(result: dict[str, Any]) -> str:
    """Any prior, teacher and restarts, and any inputs that make Bob attend to the gun."""
    options = result["options"]
    parts = {
        f"prior: {result.get('prior')}": result.get("prior"),
        f"Bob: {options.get('bob')}": options.get("bob", "plain") != "plain",
        f"prior: {options.get('prior')}": options.get("prior", "none") != "none",
        f"teacher: {options.get('imitate')}": options.get("imitate"),
        "scripted starts": options.get("scripted"),
        f"{options.get('restarts')} restarts": options.get("restarts") not in (None, 1),
    }
    return "; ".join(part for part, applies in parts.items() if applies)


def merged_given(texts: Iterable[str]) -> str:
    """All that `given` said of several runs, with the most restarts that any had."""
    runs = [text.split("; ") for text in texts]
    found = [re.fullmatch(r"(\d+) restarts", run[-1]) for run in runs]
    counts = {int(match[1]) if match else 1 for match in found}
    parts = [
        part
        for run, match in zip(runs, found, strict=True)
        for part in run[: -1 if match else None]
    ]
    restarts = f"{'up to ' * (len(counts) > 1)}{max(counts)} restarts" * (max(counts) > 1)
    return "; ".join(filter(None, [*dict.fromkeys(parts), restarts]))


def describe_learning(result: dict[str, Any]) -> str:
    """What the learner may see, and what it was given."""
    return "; ".join(filter(None, [f"learns from {result['learns_from']}", given(result)]))
