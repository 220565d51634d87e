"""The learners. A new built-in one is a module here, and its line in `BUILT_IN`."""

import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from qsb_pettingzoo.settings.values import plain
from qsb_pettingzoo.support.checks import BadValueError, unknown

if TYPE_CHECKING:
    from qsb_baselines.learners.frame import Learner
    from qsb_baselines.learners.users import Function

BUILT_IN = {
    "ppo": "sb3:Ppo",
    "a2c": "sb3:A2c",
    "dqn": "sb3:Dqn",
    "ippo": "ippo:Ippo",
    "mappo": "mappo:Mappo",
    "marginal": "marginal:Marginal",
    "gumbel": "gumbel:Gumbel",
    "dru": "dru:Dru",
    "codebook": "codebook:CodebookSearch",
    "reinforce": "reinforce:Reinforce",
    "born": "born:BornRule",
    "seesaw": "seesaw:Seesaw",
}


def find_learner(algo: "str | Function", beside: Sequence[Path] = ()) -> "type[Learner]":
    """A built-in learner, a user's function, or "module:function" from here or from `beside`."""
    from qsb_baselines.learners.users import imported, learner_of  # This loads torch.

    if not isinstance(algo, str):
        return learner_of(algo)
    if ":" in algo:
        name = algo.strip()
        return learner_of(imported(name, [Path(), *beside]), name)
    name = plain(algo)
    if name == "dial":
        raise BadValueError(
            "no learner is called 'dial': Foerster et al.'s DIAL is 'dru', and the search for "
            "codewords that knows the game's payoffs is 'codebook'"
        )
    if name not in BUILT_IN:
        raise BadValueError(unknown("learner", algo, [*BUILT_IN, "my_module:my_learner"]))
    learner: type[Learner] = pkgutil.resolve_name(f"{__name__}.{BUILT_IN[name]}")
    return learner


def importable(algo: str) -> "type[Learner] | None":
    """The learner that a folder names, unless it is a user's, which only the user may import."""
    return find_learner(algo) if algo in BUILT_IN else None
