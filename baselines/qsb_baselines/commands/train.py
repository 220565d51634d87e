"""`qsb-baselines train`."""

import contextlib
import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qsb_baselines.extra import require_baselines
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.evaluation.reports import Evaluation, describe_precision
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.support.extras import require_extra
from qsb_pettingzoo.support.terminal import print_json, print_table, progress_bar

_RUNS = Path("runs")


@dataclass(frozen=True, kw_only=True)
class TrainCommand(TrainSettings):
    """Train a learner, and score it against the limits of the game."""

    out: Path | None = None
    """The run folder; by default a new one under runs/."""
    config: Path | None = None
    """A TOML file with defaults for these flags, such as a run's config.toml."""
    resume: bool = False
    """Continue the run in --out, or else the latest unfinished one under runs/."""
    tensorboard: bool = False
    """Also log the learning curve for TensorBoard, in the run folder."""
    json: bool = False
    """Print only JSON."""

    def defaults(self) -> dict[str, Any]:
        """With --resume, the folder and its settings, so that no flag needs repeating."""
        if not self.resume:
            return {}
        require_baselines()
        from qsb_baselines.storage.run_folder import RunFolder

        folder = RunFolder(self.out or _latest_unfinished())
        return {"out": folder.path} | (vars(folder.read_settings()) if folder.holds_a_run() else {})

    def run(self) -> int:
        self.training_game()  # a bad flag is refused before the slow imports
        require_baselines()
        if self.tensorboard:
            require_extra("tensorboard", "tensorboard")
        out = self.out or _new_folder(f"{self.algo}-seed{self.seed}")
        try:
            result = self._train(out)
        except KeyboardInterrupt:
            again = f"qsb-baselines train --resume --out {shlex.quote(str(out))}"
            advice = [f"continue with: {again}"] if (out / "config.toml").exists() else []
            raise KeyboardInterrupt(*advice) from None
        if self.json:
            print_json(result | {"folder": str(out)})
        else:
            self._print_summary(result, out)
        return 0

    def _train(self, out: Path) -> dict[str, Any]:
        from qsb_baselines.storage.run_folder import Metrics
        from qsb_baselines.training.loop import train

        bar = progress_bar()
        task = bar.add_task(self.algo)
        with contextlib.ExitStack() as stack:

            def on_stage(metrics: Metrics, stages: int) -> None:
                if not bar.live.is_started:  # only now, so that a refusal is a line by itself
                    stack.enter_context(bar)
                label = f"{self.algo}: win rate {metrics[-1]['win_rate']:.4f}"
                bar.update(task, description=label, completed=len(metrics) - 1, total=stages)
                if self.tensorboard:
                    _log_point(out / "tensorboard", metrics[-1])

            return train(self, out, self.resume, on_stage)

    def _print_summary(self, result: dict[str, Any], out: Path) -> None:
        from qsb_baselines.plots.curves import main_limits

        config = self.training_game()
        score = Evaluation(**{name: result[name] for name in Evaluation.__dataclass_fields__})
        rows = [(f"learned ({self.algo})", score.win_rate, describe_precision(score))]
        print_table(
            describe_game(config), ["", "win rate", ""], [*rows, *main_limits(config).values()]
        )
        if config.reward_model:
            print(f"Mean reward {score.mean_reward:.6f}")
        print(f"Saved to {out}; the learning curve is {out / 'curve.png'}")


def _new_folder(name: str) -> Path:
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(_RUNS / each for each in names if not (_RUNS / each).exists())


def _latest_unfinished() -> Path:
    folders = [config.parent for config in _RUNS.glob("*/config.toml")]
    unfinished = [folder for folder in folders if not (folder / "result.json").exists()]
    if not unfinished:
        raise ValueError(
            f"there is no unfinished run under {_RUNS}/ to resume; name one with --out"
        )
    return max(unfinished, key=lambda folder: folder.stat().st_mtime)


def _log_point(folder: Path, point: dict[str, float]) -> None:
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder)) as writer:
        for name in ("win_rate", "mean_reward"):
            writer.add_scalar(name, point[name], point["step"])
