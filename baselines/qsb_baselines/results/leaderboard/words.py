"""The words and numbers that all tables and the figure have in common."""

import string
from dataclasses import dataclass

from qsb_baselines.results.leaderboard.ranking import OVER_BUDGET, Entry, Track
from qsb_baselines.results.leaderboard.rows import BUDGETS
from qsb_baselines.runs.given import given_in_words
from qsb_pettingzoo.theory.tasks import every_task


@dataclass(frozen=True)
class Footnotes:
    """The remarks on a track's entries. Each stands once, under a letter."""

    letters: dict[str, str]  # by remark

    @classmethod
    def of(cls, track: Track) -> "Footnotes":
        texts = dict.fromkeys(text for entry in track.entries for text in remarks(entry))
        alphabet = string.ascii_lowercase
        return cls({text: alphabet[at % 26] * (1 + at // 26) for at, text in enumerate(texts)})

    def marks(self, entry: Entry) -> str:
        """The letters of an entry's remarks."""
        own = remarks(entry)
        return ",".join(letter for text, letter in self.letters.items() if text in own)


def remarks(entry: Entry) -> list[str]:
    """What a reader must know beside a score: what was given, and any rule that was broken."""
    about, found = entry.about, given_in_words(entry.given, entry.track == "dialogue")
    if not (about["counted"] or entry.is_reference):
        found.append("games as reported by the method, not counted by the benchmark")
    if entry.is_reference:
        found.append("knows the model, so it has no budget and no rank")
    for shortfall in entry.shortfalls:
        games = f", with {about['games']:,} games" if shortfall == OVER_BUDGET else ""
        found.append(shortfall if entry.is_reference else f"not ranked: {shortfall}{games}")
    return found


def title(track: Track) -> str:
    """The track and the budget."""
    return f"{track.name.capitalize()} track, {BUDGETS[track.budget]:,} games a run"


def trial_notice(track: Track) -> str:
    """A sentence that marks a trial as one; or else nothing."""
    return f"Trial, not a benchmark result: {track.trial}." if track.trial else ""


def scale(track: Track) -> str:
    """What the scores 0 and 1 stand for."""
    if track.name == "dialogue":
        return "0 is the best play without the question, and 1 is the proven optimum"
    return "0 is the best play without a message, and 1 is the best known"


def marked_name(entry: Entry) -> str:
    """An entry's label, marked if it is not a stored one."""
    return str(entry.about["label"]) + ("" if entry.about["stored"] else " (yours)")


def task_label(name: str) -> list[str]:
    """A task in up to three short lines: the field, the message, and what else sets it apart."""
    config = every_task()[name].config
    lines = ["{}×{}".format(*config.layout.shape), _counted(config.comms_size, "bit", "bits")]
    if config.question_size:
        lines.append(f"asks {config.question_size}")
    if config.channel_noise:
        lines.append("noisy")
    if config.enemy_probability != 0.5:
        lines.append("biased")
    if config.boxes:
        lines.append(_counted(config.boxes.count, "box", "boxes"))
    if config.qubits:
        lines.append(_counted(config.qubits.pairs, "pair", "pairs"))
    return lines


def number(score: float | None, places: int = 3) -> str:
    """A score as text, or a dash if there is none."""
    # Adding 0 turns -0.0 into 0.0.
    return "-" if score is None else f"{round(score, places) + 0:.{places}f}"


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"
