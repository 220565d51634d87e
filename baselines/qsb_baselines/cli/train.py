"""`qsb-baselines train`."""

import contextlib
import itertools
import shlex
import sys
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro

from qsb_baselines.extra import require_baselines
from qsb_baselines.learners import BUILT_IN
from qsb_baselines.runs.given import describe_learning
from qsb_baselines.runs.job import GAME_KEYS, Job
from qsb_baselines.runs.spellings import (
    OPTION_KEYS,
    check_option_tables,
    is_users,
    learner_name,
    own_options,
    shared_options,
)
from qsb_pettingzoo.evaluation.reports import describe_precision
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.settings.flags import GameFlags
from qsb_pettingzoo.settings.values import plain_keys, read_float, typed_values
from qsb_pettingzoo.support.extras import require_extra
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.support.terminal import print_json, print_table

if TYPE_CHECKING:
    from qsb_baselines.runs.folder import StoredRun

_RUNS = Path("runs")
_JOB_KEYS = *GAME_KEYS, "algo", "seed", "steps"
Switch = tyro.conf.FlagCreatePairsOff[bool]


@dataclass(frozen=True, kw_only=True)
class TrainCommand(GameFlags):
    """Train a learner, and score it against the limits of the game."""

    algo: str = "ppo"
    """A name from `qsb-baselines learners`, or your own as my_module:my_learner."""
    seed: int = 0
    """The same seed gives the same result."""
    steps: int | None = None
    """The length of the run, rounded up to whole updates; by default the learner's own."""
    options: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME=VALUE ...")] = ()
    """The learner's options, such as ent_coef=0.01; `qsb-baselines learners NAME` lists them."""
    vec: Literal["supersuit", "native"] | None = None
    """Where ppo, a2c and dqn get their games: through SuperSuit, or from the batch engine."""
    learning_rate: float | None = None
    """Short for --options learning_rate=VALUE."""
    restarts: int | None = None
    """Train this many times and keep the best; short for --options restarts=VALUE."""
    imitate: str | None = None
    """First copy this scripted strategy; short for --options imitate=NAME."""
    pad: Switch = False
    """With boxes, reinforce's players both XOR an outcome into the message; the default."""
    no_pad: Switch = False
    """With boxes, reinforce searches over random XORs. For neither, give --options prior=none."""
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
    # A file's options, and a resumed run's, are kept apart so that flags override them one by one.
    file_options: tyro.conf.Suppress[Any] = None
    stored_options: tyro.conf.Suppress[Any] = None

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that a config file gives."""
        table = plain_keys(table)
        options = {key: table.pop(key) for key in OPTION_KEYS if key in table}
        return typed_values(table, cls) | {"file_options": options}

    def defaults(self) -> dict[str, Any]:
        """With --resume, the folder and its settings, so that no flag needs repeating."""
        if not self.resume:
            return {}
        require_baselines()
        from qsb_baselines.runs.recording import job_to_resume

        job = job_to_resume(out := self.out or _latest_unfinished())
        if is_users(job.algo) and learner_name(self.algo) != job.algo:
            raise BadValueError(
                f"{out} is a run of {job.algo}, which is imported only if you name it: add "
                f"--algo {job.algo}"
            )
        stored = {key: getattr(job, key) for key in _JOB_KEYS}
        return stored | {"out": out, "stored_options": job.options}

    def job(self, names: Collection[str] = ()) -> Job:
        """What the flags, the file and any resumed run ask for."""
        job, file = Job(**{key: getattr(self, key) for key in _JOB_KEYS}), self.file_options or {}
        if self.pad and self.no_pad:
            raise BadValueError("give either --pad or --no-pad, not both")
        flags = {key: getattr(self, key) for key in OPTION_KEYS}
        flags["pad"] = self.pad if self.pad or self.no_pad else None
        flags["options"] = assignments(self.options)
        check_option_tables(file, list(dict.fromkeys([job.algo, *BUILT_IN])))
        from_file = shared_options(job.algo, file, names) | own_options(job.algo, file, names)
        options = (self.stored_options or {}) | from_file | shared_options(job.algo, flags, names)
        return replace(job, options=options)

    def run(self) -> int:
        self.job().training_game()  # A bad flag is refused before the slow imports.
        require_baselines()
        if self.tensorboard:
            require_extra("tensorboard", "tensorboard")
        from qsb_baselines.learners.find import find_learner, option_names
        from qsb_baselines.runs.progress import progress, tensorboard
        from qsb_baselines.runs.recording import Recording
        from qsb_baselines.runs.sweep_folder import folder_name

        learner = find_learner(self.algo)
        training = Recording(learner, job := self.job(option_names(learner)))
        out = self.out or _new_folder(f"{folder_name(self.algo).lower()}-seed{self.seed}")
        with contextlib.ExitStack() as stack:
            stack.enter_context(_advice(out, job))
            stack.enter_context(contextlib.redirect_stdout(sys.stderr))  # A learner may print.
            listeners = [stack.enter_context(progress())]
            if self.tensorboard:
                listeners.append(stack.enter_context(tensorboard(out / "tensorboard")))
            run = training.run_into(out, *listeners, resume=self.resume)
        if self.json:
            print_json(run.result | {"folder": str(out)})
        else:
            _print_summary(run)
        return 0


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
def _advice(out: Path, job: Job) -> Iterator[None]:
    """After Ctrl-C, say how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        words = ["--resume", "--out", str(out), *["--algo", job.algo] * is_users(job.algo)]
        again = f"continue with: qsb-baselines train {shlex.join(words)}"
        raise KeyboardInterrupt(*[again] * (out / "config.toml").exists()) from None


def _print_summary(run: "StoredRun") -> None:
    from qsb_baselines.runs.limits import main_limits
    from qsb_baselines.runs.scores import score_in

    config, result, score = run.job.training_game(), run.result, score_in(run.result)
    rows = [(f"learned ({result['algo']})", score.win_rate, describe_precision(score))]
    rows.append(("untrained", result["untrained"], describe_learning(result)))
    rows += main_limits(config).values()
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
            (folder := _RUNS / next(names)).mkdir()
            return folder


def _latest_unfinished() -> Path:
    folders = [config.parent for config in _RUNS.glob("*/config.toml")]
    unfinished = [folder for folder in folders if not (folder / "result.json").exists()]
    if not unfinished:
        raise BadValueError(
            f"there is no unfinished run under {_RUNS}/ to resume; name one with --out"
        )
    return max(unfinished, key=lambda folder: folder.stat().st_mtime)
