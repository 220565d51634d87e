"""`qsb-baselines learners`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from qsb_baselines.extra import require_baselines
from qsb_baselines.learners import BUILT_IN
from qsb_baselines.runs.job import as_stored
from qsb_pettingzoo.support.terminal import print_json, print_table

if TYPE_CHECKING:
    from qsb_baselines.learners.base import Learner


@dataclass(frozen=True, kw_only=True)
class LearnersCommand:
    """List the learners, or the options of one."""

    name: Annotated[str | None, tyro.conf.Positional, tyro.conf.arg(metavar="[NAME]")] = None
    """A built-in learner, or your own as my_module:my_learner."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.learners.find import find_learner

        listed = [_about(find_learner(name)) for name in ([self.name] if self.name else BUILT_IN)]
        if self.json:
            print_json(listed[0] if self.name else listed)
        elif self.name:
            title = "{name}, version {version}, learns from {learns_from}. {summary}"
            rows = [(o["name"], _shown(o["default"]), o["meaning"]) for o in listed[0]["options"]]
            print_table(title.format(**listed[0]), ["option", "default", "meaning"], rows)
        else:
            keys = "name", "version", "learns_from", "summary"
            rows = [tuple(about[key] for key in keys) for about in listed]
            print_table("Learners", ["", "version", "learns from", ""], rows)
            print("'qsb-baselines learners NAME' lists the options of one.")
        return 0


def _about(learner: type["Learner"]) -> dict[str, Any]:
    about = {key: getattr(learner, key) for key in ("name", "version", "learns_from")}
    about["summary"] = (learner.__doc__ or "").strip().partition("\n")[0]
    return about | {"options": as_stored(learner.Options.described())}


def _shown(default: Any) -> str | None:
    return None if default is None else str(default)
