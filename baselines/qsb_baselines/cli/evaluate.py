"""`qsb-baselines evaluate`."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from qsb_baselines.extra import require_baselines
from qsb_baselines.runs.given import describe_learning
from qsb_pettingzoo import GameConfig, communication, evaluate, limits
from qsb_pettingzoo.evaluation.reports import Communication, Evaluation, describe_precision
from qsb_pettingzoo.render.labels import describe_game, limit_rows
from qsb_pettingzoo.support.refusals import BadValueError, refusal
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
        require_baselines()
        from qsb_baselines.runs.code_picture import (
            can_draw_dialogue,
            save_code_picture,
            save_dialogue_picture,
        )
        from qsb_baselines.runs.folder import RunFolder
        from qsb_baselines.runs.players import load_policy
        from qsb_baselines.runs.scores import as_result

        folder = RunFolder(self.folder)
        changes = {name: getattr(self, name) for name in ("channel_noise", "p_high", "visibility")}
        changes = {name: value for name, value in changes.items() if value is not None}
        config = replace(folder.read_job(), **changes).training_game()
        policy = load_policy(self.folder)
        score = evaluate(policy, self.games, self.seed, config=config)
        result = folder.read_result() if folder.result.exists() else None
        if result and result["exact"] and score.exact and not changes:
            _check_unchanged(score, result, folder.weights)
        try:
            talk = communication(policy, games=self.games, seed=self.seed, config=config)
        except ValueError as error:
            if refusal(error) is None:
                raise
            talk = None
            note(f"No metrics{'' if config.question_size else ' or picture'}: {error}")
        variant = "".join(f"-{name}-{value:g}" for name, value in changes.items())
        picture, saved = self.picture or self.folder / f"code{variant}.png", None
        if talk or can_draw_dialogue(config):
            try:
                if talk:
                    save_code_picture(picture, policy, config, talk.cell_information)
                else:
                    save_dialogue_picture(picture, policy, config)
                saved = str(picture)
            except OSError as error:
                if self.picture:
                    raise
                note(f"No picture: {picture}: {error.strerror}; --picture names another place")
        finished = result is not None
        if self.json:
            report = {"finished": finished, "limits": asdict(limits(config=config))}
            shown = {"communication": asdict(talk) if talk else None, "picture": saved}
            print_json(as_result(score) | report | shown)
            return 0
        _print_score(score, config, None if changes else result)
        if talk:
            _print_communication(talk)
        if saved:
            print(f"Saved {saved}")
        if not finished:
            print("This run is unfinished: these are the players of its last point.")
        return 0


def _check_unchanged(score: Evaluation, result: dict[str, Any], weights: Path) -> None:
    """In weights that have no checksum, only a changed score can show damage."""
    if not result["checksums"]["weights"] and abs(score.win_rate - result["win_rate"]) > 1e-9:
        raise BadValueError(
            f"{weights} is damaged: its players win {score.win_rate:.6f}, but won "
            f"{result['win_rate']:.6f} when they were stored"
        )


def _print_score(score: Evaluation, config: GameConfig, result: dict[str, Any] | None) -> None:
    rows: list[tuple[Any, ...]] = [("learned", score.win_rate, "", describe_precision(score))]
    if result and result["untrained"] is not None:
        rows.append(("untrained", result["untrained"], "", describe_learning(result)))
    for label, rate, standing in limit_rows(limits(config=config)).values():
        if rate is not None:
            rows.append((label, rate, f"{round(score.win_rate - rate, 6) + 0:+.6f}", standing))
    print_table(describe_game(config), ["", "win rate", "gap", ""], rows)
    if config.reward_model:
        print(
            f"Mean reward {score.mean_reward:.6f} ({'exact' if score.reward_exact else 'sampled'})"
        )


def _print_communication(talk: Communication) -> None:
    rows = [
        (label, f"{getattr(talk, name):.{6 if talk.exact else 2}f}")
        for name, label in _METRICS.items()
        if getattr(talk, name) is not None
    ]
    print_table(f"Communication ({'exact' if talk.exact else 'sampled'})", ["", "value"], rows)
