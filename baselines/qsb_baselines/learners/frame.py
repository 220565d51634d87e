"""What training asks of a learner, and the frame over which the built-in ones are written."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic.fields import FieldInfo
from torch import Tensor, nn

from qsb_baselines.learners.options import Options as BaseOptions
from qsb_baselines.learners.options import Values, defaults
from qsb_baselines.learners.seeds import STAGE, isolated, seed_for, seed_globally
from qsb_baselines.learners.source import Source
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.game.arrays import Numbers
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.settings.values import respelled, typed
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, unknown
from qsb_pettingzoo.theory.tasks import BUDGETS, TRACKS, Task

Players = tuple[Mapping[str, Any], Values]  # These are arrays, and notes on how to play them.


class Learner(ABC):
    """A method of training, at work on one game. Its docstring's first line is its summary.

    Attributes:
        source: The code to watch, if `version` cannot be trusted to change with its results.
        has_checkpoints: Whether a run can go on from `state`, with the options that it began with.
        usual_settings: Whether it needs torch's usual settings, and not the caller's.
        steps: The length of the whole run, in `unit`.
        games: All that were played or dealt, for whatever purpose.
        counted: Those of them that the engines saw, if that may be fewer.
    """

    name: ClassVar[str]
    version: ClassVar[int | str] = 1  # It changes whenever the results do.
    label: ClassVar[str | None]
    learns_from: ClassVar[str]
    coupling: ClassVar[str]
    division: ClassVar[str]
    prior: ClassVar[str | None] = None
    plays: ClassVar[tuple[str, ...]] = TRACKS
    source: ClassVar[Source | None] = None
    has_checkpoints: ClassVar[bool] = False
    usual_settings: ClassVar[bool] = False
    option_fields: ClassVar[dict[str, FieldInfo]]

    config: GameConfig
    steps: int | None
    unit = "games"
    games = 0
    counted: int | None = None

    @abstractmethod
    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        """Build the model; raise ValueError at once for a game that it cannot learn."""

    @classmethod
    def typed_options(cls, given: Mapping[str, Any] | None) -> Values:
        """Check a caller's options, and return them with this learner's names and types."""
        if not isinstance(given, Mapping | None):
            raise BadTypeError(f"options must be a dict by name, got {given!r}")
        options = {}
        with errors_named(cls.name):
            for name, value in respelled(given or {}, cls.option_fields).items():
                if name not in cls.option_fields:
                    raise BadValueError(unknown("option", name, cls.option_fields))
                field = cls.option_fields[name]
                asks_for_default = value is None and (field.is_required() or field.default is None)
                if not asks_for_default:
                    options[name] = typed(name, value, field.rebuild_annotation())
        return options

    @classmethod
    def can_play(cls, task: Task) -> bool:
        """Whether it enters a task of the benchmark."""
        return task.track in cls.plays

    @classmethod
    def fit_budget(cls, config: GameConfig, budget: str, given: Values) -> tuple[int, Values]:
        """The steps and options that make the most of a budget; 0 steps for its own length."""
        options = defaults(cls, config, given, cls.facts(config, given), budget)
        return int(options.pop("share", 1) * BUDGETS[budget]), options

    @staticmethod
    def facts(config: GameConfig, given: Values) -> dict[str, bool]:
        """What its rules in defaults.toml ask, beyond what all rules may."""
        return {}

    def declared(self, chosen: Values) -> Values:
        """What a run stores of its method, if the caller chose these options.

        Its "given" has, by a short name, the words for each thing that the method was given.
        """
        options = self.resolved_options()
        given = {f"prior: {self.prior}": f"built in: {self.prior}"} if self.prior else {}
        given |= self.given()
        if teacher := options.get("imitate"):
            given[f"teacher: {teacher}"] = f"teacher: {teacher}"
        restarts = options.get("restarts")
        return {
            "label": self.label,
            "learns_from": self.learns_from,
            "coupling": self.coupling,
            "division": self.division_with(chosen),
            "prior": self.prior,
            "given": given,
            "tries": restarts if isinstance(restarts, int) else 1,
            "source_hash": self.source and self.source.hash,
            "unit": self.unit,
        }

    def division_with(self, chosen: Values) -> str:
        """The division of this run, if that depends on its options or its game."""
        return self.division

    def given(self) -> dict[str, str]:
        """What its own options build in."""
        return {}

    def state(self) -> dict[str, Tensor]:
        """Return all that the rest of the run depends on, as named tensors."""
        raise NotImplementedError

    def restore(self, state: Mapping[str, Tensor], points: int) -> int:
        """Go on from the `state` at so many points of the curve, and return the steps by then."""
        raise NotImplementedError

    @abstractmethod
    def players(self) -> Players | None:
        """What a run folder stores of the players as they are now, if anything."""

    @abstractmethod
    def resolved_options(self) -> Values:
        """Every option, with the value that it has in this run."""

    @abstractmethod
    def points(self, first: int, seed: int) -> Generator[int]:
        """Train, and yield the steps so far at each point of the curve from number `first` on."""

    @abstractmethod
    def policy(self) -> GamePolicy:
        """Return the players as they are now."""


class Team(nn.Module, ABC):
    """The deterministic players that a built-in learner stores.

    A team is rebuilt as `cls(config, **team.arguments)` and then given its `state_dict`, so both
    are part of the run folder's format, and so is its `kind`.
    """

    kinds: ClassVar[dict[str, type["Team"]]] = {}
    kind: ClassVar[str]
    arguments: dict[str, Any]
    symbol_bits: int | None = None  # Alice chooses so many bits at a time, if that is known.

    def __init_subclass__(cls) -> None:
        cls.kinds[cls.kind] = cls

    @abstractmethod
    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        """Map flat observations (B, D), all on `turn`, to bits (B, W) or operators (B, A)."""

    def with_restarts(self, other: Self, restarts: Tensor) -> Self:
        """Take the weights of some of another team's restarts, which lie along the first axis."""
        self.load_state_dict({key: value[restarts] for key, value in other.state_dict().items()})
        return self


class TeamPolicy(GamePolicy):
    """Plays a copy of a team in float64, where rounding does not decide near ties."""

    def __init__(self, config: GameConfig, team: Team) -> None:
        super().__init__(config)
        self._team = copy.deepcopy(team).double().eval()
        if team.symbol_bits:
            self.symbol_bits = team.symbol_bits

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        with torch.no_grad(), torch.device("cpu"):
            moves = self._team(turn, torch.from_numpy(seen.observations.astype(np.float64)))
        return np.asarray(moves[:, : turn.width].numpy())


class StagedLearner(Learner):
    """A built-in learner. Its training is cut into stages, with a checkpoint after each.

    A stage depends only on `state()` and its own seed, so a resumed run ends exactly as an
    uninterrupted one does. The global generators are seeded before `__init__` and each stage.
    """

    has_checkpoints = True
    usual_settings = True
    Options: ClassVar[type[BaseOptions]]
    tuned_for_large: ClassVar[bool] = False  # If not, it plays that track only when asked to.
    steps: int

    def __init_subclass__(cls) -> None:
        cls.option_fields = cls.Options.model_fields

    @classmethod
    def can_play(cls, task: Task) -> bool:
        if task.track == "large" and not cls.tuned_for_large:
            return False
        try:
            with isolated(0):
                steps, options = cls.fit_budget(task.config, "full", {})
                cls(task.config, options, steps)
        except BadValueError:
            return False
        return True

    @classmethod
    def resolve(cls, config: GameConfig, given: Values, **formulas: Any) -> Values:
        """Options by the learner's formulas, then by defaults.toml, and last as given."""
        return formulas | defaults(cls, config, given, cls.facts(config, given)) | given

    def set_up(
        self,
        config: GameConfig,
        options: BaseOptions,
        steps: int,
        per_update: int,
        equal: bool = False,
    ) -> None:
        """Round `steps` up to whole updates, and share those out among the stages.

        With `equal`, the run is lengthened until all stages have as many updates.
        """
        self.config = config
        self.options = options
        self.updates = -(-steps // per_update)
        options.stages = min(options.stages, self.updates)
        if equal:
            self.updates += -self.updates % options.stages
        self.steps = self.updates * per_update
        self.leaders: dict[str, Tensor] = {}  # The best restarts go into the checkpoint too.

    @abstractmethod
    def train_stage(self, stage: int, seed: int) -> None:
        """Run the stage with this number, drawing everything from `seed`."""

    @abstractmethod
    def team(self) -> Team:
        """Return the players as they would be stored now."""

    def updates_after(self, stages: int) -> int:
        """The updates that the first `stages` stages make."""
        return self.updates * stages // self.options.stages

    def steps_after(self, stages: int) -> int:
        """The steps that the first `stages` stages consume."""
        return self.updates_after(stages) * (self.steps // self.updates)

    def countdown(self, stage: int) -> Iterator[float]:
        """For each update of a stage, the share of the run that is still to come."""
        for update in range(self.updates_after(stage), self.updates_after(stage + 1)):
            yield 1 - update / self.updates

    def optimize(self, model: nn.Module, beta2: float = 0.999) -> None:
        """Name what Adam is to train."""
        self.model = model
        self.optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, beta2), fused=True)

    def state(self) -> dict[str, Tensor]:
        state = self.model.state_dict(prefix="model/")
        for index, moments in self.optimizer.state_dict()["state"].items():
            state |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        return state | self.leaders

    def restore(self, state: Mapping[str, Tensor], points: int) -> int:
        self.load_state(state)
        self.games = 0
        return self.steps_after(points - 1)

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        """Continue from what `state` returned."""
        self.model.load_state_dict({key: state[f"model/{key}"] for key in self.model.state_dict()})
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            if key.startswith("optimizer/"):
                _, index, name = key.split("/")
                moments.setdefault(int(index), {})[name] = value
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.leaders = {name: state[name] for name in self.leaders}

    def resolved_options(self) -> Values:
        return dict(self.options)

    def points(self, first: int, seed: int) -> Generator[int]:
        for done in range(first, self.options.stages + 1):
            if done:
                own = seed_for(seed, STAGE, done)
                seed_globally(own)
                self.train_stage(done - 1, own)
            yield self.steps_after(done)

    def players(self) -> Players:
        team = self.team()
        return team.state_dict(), {"kind": team.kind, "arguments": team.arguments}

    def policy(self) -> GamePolicy:
        return TeamPolicy(self.config, self.team())


def step(optimizer: torch.optim.Optimizer, rate: float, option: str = "learning_rate") -> None:
    """Take one step on the gradients that have been gathered, and clear them."""
    optimizer.param_groups[0]["lr"] = rate
    optimizer.step()
    optimizer.zero_grad()
    check_finite(optimizer.param_groups[0]["params"], option)


def check_finite(tensors: Iterable[Tensor], option: str = "learning_rate") -> None:
    """Raise ValueError, which names the option to lower, unless every number is finite."""
    # A sum is finite only if all of its terms are, and is far quicker than a test of each.
    if not all(math.isfinite(tensor.detach().sum()) for tensor in tensors):
        raise BadValueError(
            f"training diverged, and its numbers are no longer finite; try a lower {option}"
        )


def refuse_questions(config: GameConfig, what: str) -> None:
    """Raise ValueError if Bob asks a question in this game."""
    if config.question_size:
        raise BadValueError(
            f"{what} does not apply to a game with a question, got question_size="
            f"{config.question_size}; ippo, mappo and ppo learn it from scratch"
        )
