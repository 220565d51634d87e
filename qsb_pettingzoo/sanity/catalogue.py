"""The probes by name."""

from collections.abc import Callable

from qsb_pettingzoo.sanity.bandit import make_bandit
from qsb_pettingzoo.sanity.memory import make_memory
from qsb_pettingzoo.sanity.multiagent import make_multiagent
from qsb_pettingzoo.sanity.nested import make_spaces
from qsb_pettingzoo.sanity.password import make_password
from qsb_pettingzoo.sanity.probe import Probe
from qsb_pettingzoo.sanity.squared import make_squared
from qsb_pettingzoo.sanity.stochastic import make_stochastic
from qsb_pettingzoo.support.checks import unknown
from qsb_pettingzoo.support.refusals import BadValueError

FACTORIES: dict[str, Callable[..., Probe]] = {
    "bandit": make_bandit,
    "multiagent": make_multiagent,
    "spaces": make_spaces,
    "password": make_password,
    "memory": make_memory,
    "stochastic": make_stochastic,
    "squared": make_squared,
}


def env_creator(name: str = "squared") -> Callable[..., Probe]:
    """Return the function `make_<name>`, which makes that probe as a `ParallelEnv`.

    The names are bandit, multiagent, spaces, password, memory, stochastic and squared. Any
    other raises ValueError.
    """
    if not isinstance(name, str) or name not in FACTORIES:
        raise BadValueError(unknown("probe", name, FACTORIES))
    return FACTORIES[name]
