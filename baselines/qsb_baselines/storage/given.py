"""What a run's learner was given, which every table of its score shows."""

from typing import Any


def given(result: dict[str, Any]) -> str:
    """Any prior, teacher and restarts, from the options in a result."""
    options = result["options"]
    parts = {
        f"prior: {options.get('prior')}": options.get("prior", "none") != "none",
        f"teacher: {options.get('imitate')}": options.get("imitate"),
        "scripted starts": options.get("scripted"),
        f"{options.get('restarts')} restarts": options.get("restarts") not in (None, 1),
    }
    return "; ".join(part for part, applies in parts.items() if applies)


def describe_learning(result: dict[str, Any]) -> str:
    """What the learner may see, and what it was given."""
    return "; ".join(filter(None, [f"learns from {result['learns_from']}", given(result)]))
