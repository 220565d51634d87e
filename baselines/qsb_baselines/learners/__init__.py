"""The learners. A new built-in one is a module here, and its line in `BUILT_IN`."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qsb_baselines.learners.base import Learner

BUILT_IN = {
    "ppo": "sb3:Ppo",
    "a2c": "sb3:A2c",
    "dqn": "sb3:Dqn",
    "ippo": "ippo:Ippo",
    "mappo": "mappo:Mappo",
    "gumbel": "gumbel:Gumbel",
    "dru": "dru:Dru",
    "codebook": "codebook:CodebookSearch",
    "reinforce": "reinforce:Reinforce",
    "born": "born:BornRule",
    "seesaw": "seesaw:Seesaw",
}


def built_in(name: str) -> type["Learner"]:
    """Import one of the learners in `BUILT_IN`."""
    learner: type[Learner] = pkgutil.resolve_name(f"{__name__}.{BUILT_IN[name]}")
    return learner
