"""QSeaBattle for PettingZoo: Alice sees a field and sends a few bits; Bob decides on a shot."""

from qsb_pettingzoo import qsb_v0
from qsb_pettingzoo.batch.env import batch_env
from qsb_pettingzoo.envs.gym import register_ids as _register_ids
from qsb_pettingzoo.evaluation.api import best_reply, communication, cross_play, evaluate
from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.core import GameEnv
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.policy import policy, recurrent, stochastic
from qsb_pettingzoo.game.qubits import SharedQubits
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.jax_envs.api import jax_env, jaxmarl_env
from qsb_pettingzoo.protocols.api import protocol
from qsb_pettingzoo.qsb_v0 import env, parallel_env, raw_env
from qsb_pettingzoo.strategies.catalog import strategy
from qsb_pettingzoo.theory.limits import limits
from qsb_pettingzoo.theory.tasks import tasks

__version__ = "0.5.0"
__all__ = [
    "ALICE",
    "BOB",
    "GameConfig",
    "GameEnv",
    "GameLayout",
    "SharedBoxes",
    "SharedQubits",
    "batch_env",
    "best_reply",
    "communication",
    "cross_play",
    "env",
    "evaluate",
    "jax_env",
    "jaxmarl_env",
    "limits",
    "parallel_env",
    "policy",
    "protocol",
    "qsb_v0",
    "raw_env",
    "recurrent",
    "stochastic",
    "strategy",
    "tasks",
]

_register_ids()
