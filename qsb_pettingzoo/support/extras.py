"""Imports that need one of the package's extras."""

import importlib.util

from qsb_pettingzoo.support.refusals import MissingExtraError


def require_extra(extra: str, *modules: str) -> None:
    """Raise ModuleNotFoundError, naming the extra to install, unless all the modules are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f"this needs the {extra!r} extra ({module} is missing): "
                f'run pip install ".[{extra}]" in the qsb-pettingzoo folder',
                name=module,
            )
