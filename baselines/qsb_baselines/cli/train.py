"""`qsb-baselines train` and `qsb-baselines learners`."""

import contextlib
import itertools
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from qsb_baselines.runs import upgrade
from qsb_baselines.runs.job import Settings, as_stored, short_name, split_options
from qsb_pettingzoo.evaluation.reports import describe_precision
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.settings.flags import GameFlags
from qsb_pettingzoo.settings.values import field_types, read_float, typed_values
from qsb_pettingzoo.support.checks import BadValueError, require_extra
from qsb_pettingzoo.support.terminal import print_json, print_table, quoted

if TYPE_CHECKING:
    from qsb_baselines.runs.folder import StoredRun
    from qsb_baselines.runs.training import OnPoint, Training

Assignments = Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME=VALUE ...")]

_RUNS = Path("runs")
_SETTINGS = [key for key in field_types(Settings) if key != "options"]


@dataclass(frozen=True, kw_only=True)
class TrainCommand(GameFlags):
    """Train a learner, and score it against the limits of the game."""

    algo: str = "ppo"
    """A name from `qsb-baselines learners`, or your own as my_module:my_learner."""
    seed: int = 0
    """The same seed gives the same result."""
    steps: int | None = None
    """The length of the run, rounded up to whole updates; by default the learner's own."""
    options: Assignments = ()
    """The learner's options, such as ent_coef=0.01; `qsb-baselines learners NAME` lists them."""
    out: Path | None = None
    """The run folder; by default a new one under runs/."""
    config: Path | None = None
    """A TOML file with defaults for these flags, such as a run's config.toml."""
    task: str | None = None
    """A task of the benchmark, such as 4x4-2bit, in place of the game's flags."""
    resume: bool = False
    """Continue the run in --out, or else the latest unfinished one under runs/."""
    tensorboard: bool = False
    """Also log the learning curve for TensorBoard, in the run folder."""
    json: bool = False
    """Print only JSON."""
    # These are kept apart, since only the learner can read its options.
    file: tyro.conf.Suppress[Any] = None
    stored_options: tyro.conf.Suppress[Any] = None

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that a config file gives."""
        flags = {
            key: value for key, value in upgrade.config_file(table).items() if key != "options"
        }
        return typed_values(flags, cls) | {"file": table}

    def defaults(self) -> dict[str, Any]:
        """With --resume, the folder and its settings, so that no flag needs repeating."""
        if not self.resume:
            return {}
        from qsb_baselines.runs.recording import settings_to_resume

        out = self.out or _latest_unfinished()
        settings = settings_to_resume(out, self.algo.strip())
        stored = {key: getattr(settings, key) for key in _SETTINGS}
        return stored | {"out": out, "stored_options": settings.options}

    def run(self) -> int:
        flags = {key: getattr(self, key) for key in _SETTINGS}
        _ = Settings(**flags).training_game  # A bad flag is refused before the slow imports.
        from qsb_baselines.learners import BUILT_IN, find_learner
        from qsb_baselines.runs.recording import Recording, resumed
        from qsb_baselines.runs.training import progress

        if self.tensorboard:
            require_extra("tensorboard", "tensorboard")
        kind = find_learner(self.algo)
        tables = upgrade.config_file(self.file or {}, kind.option_fields)["options"]
        options = dict(self.stored_options or {})
        for given in (
            *split_options(tables, kind.name, [kind.name, *BUILT_IN]),
            assignments(self.options),
        ):
            options |= kind.typed_options(given)
        asked = Settings(**flags, options=options)
        training = (
            resumed(self.out, kind, asked) if self.out and self.resume else Recording(kind, asked)
        )
        out = self.out or _new_folder(f"{short_name(kind.name).lower()}-seed{self.seed}")
        with contextlib.ExitStack() as stack:
            stack.enter_context(_advice(out, kind.name))
            stack.enter_context(contextlib.redirect_stdout(sys.stderr))  # A learner may print.
            listeners = [stack.enter_context(progress())]
            if self.tensorboard:
                listeners.append(_tensorboard(out / "tensorboard", stack))
            run = training.run_into(out, *listeners, resume=self.resume)
        if self.json:
            print_json(run.result | {"folder": str(out)})
        else:
            _print_summary(run)
        return 0


@dataclass(frozen=True, kw_only=True)
class LearnersCommand:
    """List the learners, or the options of one."""

    name: Annotated[str | None, tyro.conf.Positional, tyro.conf.arg(metavar="[NAME]")] = None
    """A built-in learner, or your own as my_module:my_learner."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        from qsb_baselines.learners import BUILT_IN, find_learner

        listed = [_about(find_learner(name)) for name in ([self.name] if self.name else BUILT_IN)]
        if self.json:
            print_json(listed[0] if self.name else listed)
        elif self.name:
            title = "{name}, version {version}, learns from {learns_from}. {summary}"
            rows = [
                (name, None if default is None else str(default), meaning)
                for name, default, meaning in map(dict.values, listed[0]["options"])
            ]
            print_table(title.format(**listed[0]), ["option", "default", "meaning"], rows)
        else:
            lines = [list(about.values())[:-1] for about in listed]
            print_table("Learners", ["", "version", "learns from", ""], lines)
            print("'qsb-baselines learners NAME' lists the options of one.")
        return 0


def _about(learner: Any) -> dict[str, Any]:
    about = {key: getattr(learner, key) for key in ("name", "version", "learns_from")}
    about["summary"] = (learner.__doc__ or "").strip().partition("\n")[0]
    about["options"] = [
        {
            "name": name,
            "default": None if field.is_required() else as_stored(field.default),
            "meaning": " ".join((field.description or "").split()),
        }
        for name, field in learner.option_fields.items()
    ]
    return about


def assignments(words: tuple[str, ...]) -> dict[str, Any]:
    """Read NAME=VALUE as a line of a config file, where text needs no quotes."""
    options: dict[str, Any] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not (name and equals) or name in options:
            raise BadValueError(f"options must be NAME=VALUE, each name once, got {word!r}")
        try:
            options[name] = tomllib.loads(f"value = {text}", parse_float=read_float)["value"]
        except tomllib.TOMLDecodeError:
            options[name] = text
    return options


@contextlib.contextmanager
def _advice(out: Path, algo: str) -> Iterator[None]:
    """After Ctrl-C, say how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        if not (out / "config.toml").exists():
            raise
        line = f"qsb-baselines train --resume --out {quoted(out)} --algo {quoted(algo)}"
        raise KeyboardInterrupt(f"continue with: {line}") from None


def _tensorboard(folder: Path, stack: contextlib.ExitStack) -> "OnPoint":
    """A listener that logs the curve. It writes nothing before the first point."""
    from torch.utils.tensorboard import SummaryWriter

    writer = cache(lambda: stack.enter_context(SummaryWriter(str(folder))))

    def log(training: "Training") -> None:
        point = training.metrics[-1]
        for name in ("win_rate", "mean_reward"):
            writer().add_scalar(name, point[name], point["step"])
        writer().flush()

    return log


def _print_summary(run: "StoredRun") -> None:
    from qsb_baselines.results.aggregate import describe_learning
    from qsb_baselines.runs.folder import stored_score
    from qsb_baselines.runs.limits import main_limits

    config = run.job.settings.training_game
    result = run.result
    score = stored_score(result, config)
    learner = f"learned ({result['algo']}, version {result['version']})"
    rows = [
        (learner, score.win_rate, describe_precision(score)),
        ("untrained", result["untrained"], describe_learning(result)),
        *main_limits(config).values(),
    ]
    print_table(describe_game(config), ["", "win rate", ""], rows)
    if config.reward_model:
        print(f"Mean reward {score.mean_reward:.6f}")
    print(f"Saved to {run.folder}; the learning curve is {run.folder / 'curve.png'}")


def _new_folder(name: str) -> Path:
    """Make a new folder under runs/. Commands that start together get one each."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    _RUNS.mkdir(exist_ok=True)
    while True:
        with contextlib.suppress(FileExistsError):
            folder = _RUNS / next(names)
            folder.mkdir()
            return folder


def _latest_unfinished() -> Path:
    folders = [config.parent for config in _RUNS.glob("*/config.toml")]
    unfinished = [folder for folder in folders if not (folder / "result.json").exists()]
    if not unfinished:
        raise BadValueError(
            f"there is no unfinished run under {_RUNS}/ to resume; name one with --out"
        )
    return max(unfinished, key=lambda folder: folder.stat().st_mtime)
