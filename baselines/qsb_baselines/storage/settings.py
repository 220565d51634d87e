"""Everything that decides a run's result: the flags of `train`, and the keys of its config file."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.settings.flags import GameSettings
from qsb_pettingzoo.strategies.catalog import strategy
from qsb_pettingzoo.support.checks import real, whole

_WIDEST_DISCRETE = 8  # a softmax over more than 256 actions learns too slowly


@dataclass(frozen=True, kw_only=True)
class TrainSettings(GameSettings):
    """A game, a learner and a seed."""

    algo: Literal["ppo", "a2c", "dqn", "dial", "reinforce", "seesaw"] = "ppo"
    """The learner."""
    vec: Literal["supersuit", "native"] = "supersuit"
    """How ppo, a2c and dqn get their games: through SuperSuit, or from the batch engine."""
    seed: int = 0
    """The same seed gives the same result."""
    steps: int | None = None
    """The length of the run, rounded up to whole updates; by default the learner's own."""
    learning_rate: float | None = None
    """By default the learner's own tuned one."""
    restarts: int | None = None
    """For dial, reinforce and seesaw: keep the best of this many; by default it suits the game."""
    pad: bool = True
    """For reinforce with boxes: both XOR an outcome into the message, a built-in prior."""
    imitate: str | None = None
    """Start a neural learner from this scripted strategy."""

    def training_game(self) -> GameConfig:
        """Check all settings, and return the game as learners see it, with uniform spaces."""
        whole("seed", self.seed, 0, 2**63 - 1)
        if self.steps is not None:
            whole("steps", self.steps, 1, 2**63 - 1)
        if self.restarts is not None:
            whole("restarts", self.restarts, 1, 2**63 - 1)
        if self.learning_rate is not None and real("learning_rate", self.learning_rate, 0, 10) == 0:
            raise ValueError(f"learning_rate must be above 0, got {self.learning_rate}")
        if self.restarts is not None and self.algo in ("ppo", "a2c", "dqn"):
            raise ValueError(f"restarts does not apply to {self.algo}; use several seeds")
        if not self.pad and self.algo != "reinforce":
            raise ValueError(f"pad applies to reinforce only, not to {self.algo}")
        config = GameConfig(config=self.game(_WIDEST_DISCRETE), spaces="uniform")
        if self.imitate is not None:
            strategy(self.imitate, config=config)
        return config

    def stored(self) -> "TrainSettings":
        """These settings alone, without what a command adds to them."""
        return TrainSettings(**{key.name: getattr(self, key.name) for key in fields(TrainSettings)})

    def without_seed(self) -> "TrainSettings":
        """What the runs of one setting have in common."""
        return replace(self.stored(), seed=0)

    def table(self) -> dict[str, Any]:
        """The settings as a TOML table, which has no way to say None."""
        return asdict(
            self.stored(), dict_factory=lambda items: {k: v for k, v in items if v is not None}
        )
