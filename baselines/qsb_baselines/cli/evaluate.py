"""`qsb-baselines evaluate`."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from qsb_pettingzoo import GameConfig, communication, evaluate, limits
from qsb_pettingzoo.evaluation.reports import Communication, Evaluation, describe_precision
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.terminal import note, print_json, print_table

_METRICS = {
    "entropy": "message entropy (bits)",
    "signalling": "signalling (bits)",
    "listening": "listening (bits)",
    "scrambled_win_rate": "win rate with the message scrambled",
    "information_sum": "information-causality sum (bits)",
    "topographic_similarity": "topographic similarity",
    "positional_disentanglement": "positional disentanglement",
}


@dataclass(frozen=True, kw_only=True)
class EvaluateCommand:
    """Show what a run learned: its score, the gap to each limit, and its code."""

    folder: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DIR")]
    """The run folder."""
    channel_noise: float | None = None
    """Score under this noise, in place of the run's."""
    p_high: float | None = None
    """Score with PR boxes of this strength, in place of the run's boxes."""
    visibility: float | None = None
    """Score with qubits of this visibility, in place of the run's."""
    games: int | None = None
    """Sample this many fields, even where the score could be exact."""
    seed: int = 0
    """Decides the sampled games."""
    picture: Path | None = None
    """Where the picture of the code goes; by default code.png in the run folder."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        from qsb_baselines.runs.folder import RunFolder, score_notes
        from qsb_baselines.runs.pictures import save_code_picture
        from qsb_baselines.runs.recording import load_policy

        folder = RunFolder(self.folder)
        changes = {name: getattr(self, name) for name in ("channel_noise", "p_high", "visibility")}
        changes = {name: value for name, value in changes.items() if value is not None}
        config = replace(folder.read_settings(), **changes).training_game
        policy = load_policy(self.folder)
        score = evaluate(policy, self.games, self.seed, config=config)
        finished = folder.result.exists()
        result = folder.read_result() if finished and not changes else None
        if (
            result
            and result["exact"]
            and score.exact
            and abs(score.win_rate - result["win_rate"]) > 1e-6
        ):
            raise BadValueError(
                f"{folder.weights} is damaged: its players win {score.win_rate:.6f}, but won "
                f"{result['win_rate']:.6f} when they were stored"
            )
        talk = None
        try:
            talk = communication(policy, games=self.games, seed=self.seed, config=config)
        except BadValueError as error:
            note(f"No metrics: {error}")
        variant = "".join(f"-{name}-{value:g}" for name, value in changes.items())
        picture = self.picture or self.folder / f"code{variant}.png"
        saved = None
        try:
            if save_code_picture(picture, policy, config, talk.cell_information if talk else None):
                saved = str(picture)
        except OSError as error:
            if self.picture:
                raise
            note(f"No picture: {picture}: {error.strerror}; --picture names another place")
        if self.json:
            report = score_notes(score) | {"finished": finished, "picture": saved}
            report.update(
                limits=asdict(limits(config=config)), communication=talk and score_notes(talk)
            )
            print_json(report)
            return 0
        _print_score(score, config, result)
        if talk:
            _print_communication(talk)
        if saved:
            print(f"Saved {saved}")
        if not finished:
            print("This run is unfinished: these are the players of its last point.")
        return 0


def _print_score(score: Evaluation, config: GameConfig, result: dict[str, Any] | None) -> None:
    from qsb_baselines.results.aggregate import describe_learning
    from qsb_baselines.runs.limits import all_limits

    rows = [("learned", score.win_rate, "", describe_precision(score))]
    if result:
        rows.append(("untrained", result["untrained"], "", describe_learning(result)))
    for label, rate, standing in all_limits(config).values():
        rows.append((label, rate, f"{round(score.win_rate - rate, 6) + 0:+.6f}", standing))
    print_table(describe_game(config), ["", "win rate", "gap", ""], rows)
    if config.reward_model:
        how = "exact" if score.reward_exact else "sampled"
        print(f"Mean reward {score.mean_reward:.6f} ({how})")


def _print_communication(talk: Communication) -> None:
    rows = [
        (label, f"{getattr(talk, name):.{6 if talk.exact else 2}f}")
        for name, label in _METRICS.items()
        if getattr(talk, name) is not None
    ]
    print_table(f"Communication ({'exact' if talk.exact else 'sampled'})", ["", "value"], rows)
