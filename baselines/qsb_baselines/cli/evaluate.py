"""`qsb-baselines evaluate`."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from qsb_pettingzoo import GameConfig, best_reply, communication, evaluate, limits
from qsb_pettingzoo.evaluation.reports import Communication, Evaluation, describe_precision
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.turns import AGENTS
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.render.scene import NAMES
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.terminal import note, print_json, print_table

_METRICS = {
    "scrambled_win_rate": "win rate with the message scrambled",
    "information_sum": "information-causality sum (bits)",
    "topographic_similarity": "topographic similarity",
    "positional_disentanglement": "positional disentanglement",
}


@dataclass(frozen=True, kw_only=True)
class EvaluateCommand:
    """Show what a run learned: its score, where it loses, the gap to each limit, and its code."""

    folder: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DIR")]
    """The run folder."""
    channel_noise: float | None = None
    """Score under this noise, in place of the run's."""
    question_noise: float | None = None
    """Score with this noise on Bob's bits, in place of the run's."""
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
        conditions = "channel_noise", "question_noise", "p_high", "visibility"
        changes = {name: vars(self)[name] for name in conditions if vars(self)[name] is not None}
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
        replies = _best_replies(policy, config) if score.exact else {}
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
            report.update(limits=asdict(limits(config=config)), best_reply=replies)
            report["communication"] = None
            if talk:
                by_turn = {"by_turn": list(map(asdict, talk.by_turn))}
                report["communication"] = score_notes(talk) | by_turn
            print_json(report)
            return 0
        _print_score(score, replies, config, result)
        if talk:
            _print_communication(talk)
        if saved:
            print(f"Saved {saved}")
        if not finished:
            print("This run is unfinished: these are the players of its last point.")
        return 0


def _best_replies(policy: Policy, config: GameConfig) -> dict[str, float]:
    """By agent, the win rate if that one alone replied best. Sharing leaves it unknown."""
    if config.shared:
        return {}
    replies = {agent: best_reply(policy, agent, config=config) for agent in AGENTS}
    return {agent: evaluate(reply).win_rate for agent, reply in replies.items()}


def _print_score(
    score: Evaluation, replies: dict[str, float], config: GameConfig, result: dict[str, Any] | None
) -> None:
    from qsb_baselines.results.aggregate import describe_learning
    from qsb_baselines.runs.limits import all_limits

    rows = [("learned", score.win_rate, "", describe_precision(score))]
    if result:
        rows.append(("untrained", result["untrained"], "", describe_learning(result)))
    others = [(f"if {NAMES[agent]} replied best", at, "exact") for agent, at in replies.items()]
    for label, rate, standing in [*others, *all_limits(config).values()]:
        rows.append((label, rate, f"{round(score.win_rate - rate, 6) + 0:+.6f}", standing))
    print_table(describe_game(config), ["", "win rate", "gap", ""], rows)
    if config.reward_model:
        how = "exact" if score.reward_exact else "sampled"
        print(f"Mean reward {score.mean_reward:.6f} ({how})")


def _print_communication(talk: Communication) -> None:
    shown = ("{:.6f}" if talk.exact else "{:.2f}").format
    measures = "entropy", "signalling", "listening"
    turns = [
        (f"{number}. {NAMES[turn.agent]}", *(shown(vars(turn)[name]) for name in measures))
        for number, turn in enumerate(talk.by_turn, start=1)
    ]
    title = f"Communication in bits ({'exact' if talk.exact else 'sampled'})"
    print_table(title, ["turn", *measures], turns)
    values = {label: vars(talk)[name] for name, label in _METRICS.items()}
    rows = [(label, shown(value)) for label, value in values.items() if value is not None]
    print_table("Other measures", ["", "value"], rows)
