"""Seven tiny games that tell a bug in training code from a hard game.

Each has the real game's parallel API, catches one fault, and puts a `score` from 0 to 1 in
both agents' last info. The idea and the parameters come from PufferLib's Ocean suite.
"""

from qsb_pettingzoo.sanity.catalogue import (
    env_creator,
    make_bandit,
    make_memory,
    make_multiagent,
    make_password,
    make_spaces,
    make_squared,
    make_stochastic,
)

__all__ = [
    "env_creator",
    "make_bandit",
    "make_memory",
    "make_multiagent",
    "make_password",
    "make_spaces",
    "make_squared",
    "make_stochastic",
]
