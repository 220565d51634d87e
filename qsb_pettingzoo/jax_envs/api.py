"""The public functions. JAX is optional and slow to load, so the work is imported late."""

from typing import TYPE_CHECKING, Unpack

from qsb_pettingzoo.game.config import GameConfig, GameKeywords
from qsb_pettingzoo.support.checks import require_extra

if TYPE_CHECKING:
    from qsb_pettingzoo.jax_envs.game import JaxGame
    from qsb_pettingzoo.jax_envs.marl import QSeaBattleMarl


def jax_env(**game: Unpack[GameKeywords]) -> "JaxGame":
    """Make one game as pure functions, for you to `jit`, `vmap` and `scan`; needs the jax extra.

    The keywords are static, so equal games share their compiled code. Probabilities have 24 binary
    digits, with or without jax_enable_x64, and the guns' probabilities are equal to within N parts
    in 2**32. To draw a state, pass its observations' field and gun to `reset` of an `env` that
    renders.

    Args:
        **game: The keywords of `GameConfig`.

    Raises:
        ValueError: The game has `spaces="role"`, fields that cannot be listed, or a reward model
            other than the three hazards. Your own Python cannot be traced.
    """
    require_extra("jax", "jax")
    from qsb_pettingzoo.jax_envs.game import JaxGame

    return JaxGame(GameConfig(**game))


def jaxmarl_env(**game: Unpack[GameKeywords]) -> "QSeaBattleMarl":
    """Make a JaxMARL `MultiAgentEnv` with one tick a turn; needs the jaxmarl extra.

    Both agents act on every tick, and only the mover's action counts.

    Args:
        **game: The keywords of `GameConfig`.

    Raises:
        ValueError: As for `jax_env`.
    """
    require_extra("jaxmarl", "jaxmarl")
    from qsb_pettingzoo.jax_envs.marl import QSeaBattleMarl

    return QSeaBattleMarl(jax_env(**game))
