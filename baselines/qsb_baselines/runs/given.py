"""What a run's learner was given, which every table of its score shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qsb_baselines.runs.spellings import is_users

# What the values of the built-in learners' options mean, for a reader who does not know them.
_PRIORS = {
    "pad": "both players XOR a box's outcome into the message",
    "search": "Bob's shot starts as a random XOR of the message and the boxes' outcomes",
}
_BOBS = {
    "per_cell": "the gun chooses among Bob's outputs",
    "crossed": "Bob's inputs include products of gun and message",
}
_BOBS_WHO_ASK = {
    "per_cell": "the gun chooses among Bob's outputs, and any question among Alice's",
    "crossed": "the inputs include products of gun and message, and of question and field",
}


@dataclass(frozen=True)
class Given:
    """What helps a learner, besides what it learns from. Each default means no such help."""

    prior: str = ""
    bob: str = ""  # the inputs or outputs that make Bob attend to the gun
    teacher: str = ""
    scripted: bool = False  # whether it also starts from the scripted strategies
    restarts: int = 1

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> "Given":
        """Read it from a run's result."""
        options = result["options"]
        if is_users(result["algo"]):  # Only the options that have a flag surely mean what ours do.
            options = {name: options.get(name) for name in ("imitate", "restarts")}
        prior, bob = options.get("prior", "none"), options.get("bob", "plain")
        restarts = options.get("restarts")
        return cls(
            prior=result["prior"] or ("" if prior == "none" else prior),
            bob="" if bob == "plain" else bob,
            teacher=str(options.get("imitate") or ""),
            scripted=bool(options.get("scripted")),
            restarts=restarts if isinstance(restarts, int) else 1,
        )


def describe_given(runs: Sequence[Given]) -> str:
    """All that any of some runs was given, with the most restarts that one had."""
    parts = [
        *(f"prior: {run.prior}" for run in runs if run.prior),
        *(f"Bob: {run.bob}" for run in runs if run.bob),
        *(f"teacher: {run.teacher}" for run in runs if run.teacher),
        *("scripted starts" for run in runs if run.scripted),
    ]
    return joined(*dict.fromkeys(parts), _restarts(runs))


def given_in_words(runs: Sequence[Given], dialogue: bool) -> list[str]:
    """The parts of `describe_given`, as a paper would say them."""
    bobs = _BOBS_WHO_ASK if dialogue else _BOBS
    parts = [
        *(f"built in: {_PRIORS.get(run.prior, run.prior)}" for run in runs if run.prior),
        *(f"built in: {bobs.get(run.bob, run.bob)}" for run in runs if run.bob),
        *(
            f"first copies the {run.teacher.replace('_', ' ')} strategy"
            for run in runs
            if run.teacher
        ),
        *("also starts from the scripted strategies" for run in runs if run.scripted),
    ]
    if restarts := _restarts(runs):
        parts.append(f"the best of {restarts}")
    return list(dict.fromkeys(parts))


def _restarts(runs: Sequence[Given]) -> str:
    counts = {run.restarts for run in runs}
    return "" if counts == {1} else f"{'up to ' if len(counts) > 1 else ''}{max(counts)} restarts"


def describe_learning(result: Mapping[str, Any]) -> str:
    """What a run's learner may see, and what it was given."""
    return joined(f"learns from {result['learns_from']}", describe_given([Given.of(result)]))


def joined(*parts: str) -> str:
    """The parts that are not empty, with semicolons between them."""
    return "; ".join(filter(None, parts))
