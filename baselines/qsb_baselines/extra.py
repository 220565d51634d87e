"""The check for this package's extra."""

from qsb_pettingzoo.support.checks import require_extra

_MODULES = (
    "torch",
    "stable_baselines3",
    "sb3_contrib",
    "supersuit",
    "safetensors",
    "matplotlib",
    "pandas",
    "tomli_w",
    "filelock",
    "loky",
    "cloudpickle",
    "pylatexenc",
)


def require_baselines() -> None:
    """Raise ModuleNotFoundError, saying what to install, unless the extra is there."""
    require_extra("baselines", *_MODULES)
