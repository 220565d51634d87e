"""What a picture shows, apart from how it is drawn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.bits import from_bits
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.game.rewards import positions
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB
from qsb_pettingzoo.render.operators import describe_action
from qsb_pettingzoo.scenarios.hazards import HazardModel

NAMES = {ALICE: "Alice", BOB: "Bob"}


@dataclass(frozen=True)
class Scene:
    """One moment of a game, as a spectator sees it."""

    field: NDArray[np.int_]
    gun: tuple[int, int]
    exposure: Floats  # for each cell, the chance that a hazard acts on a shot there
    panels: list[str]  # the parts of the history that the game has, and "qubits" if it has any
    question_bits: int
    question: list[int]  # empty until it has been asked
    bits: int
    sent: list[int]  # so far
    received: list[int]  # empty until all have arrived
    boxes: int
    settings: dict[str, list[int]]  # by agent, for the boxes measured so far; coins have none
    outcomes: dict[str, list[int]]
    pairs: int  # of qubits
    measurements: dict[str, list[str]]  # by agent, what each move on the qubits was
    win: bool | None  # None until Bob shoots
    caption: str


def scene_of(match: Match) -> Scene:
    """Take a snapshot of a match that has been dealt."""
    field, gun = match.position()
    schedule = match.schedule
    model = match.config.reward_model
    exposure = np.zeros(field.size)
    if isinstance(model, HazardModel):
        exposure = model.exposure(positions(np.arange(field.size), match.config.layout.shape))

    def seen(agent: str, name: str) -> NDArray[np.int64]:
        place = schedule.seen(agent, match.played).get(name, slice(0))
        return match.observe(agent)[place].astype(np.int64)

    settings = {
        agent: from_bits(seen(agent, "settings").reshape(-1, schedule.setting_bits)).tolist()
        for agent in AGENTS
    }
    qubits = match.config.qubits
    panels: list[str] = [
        part for part in ("comm", "question", "outcomes") if part in schedule.parts(None)
    ]
    if qubits:
        panels.append("qubits")
    return Scene(
        field=field,
        gun=gun,
        exposure=exposure.reshape(field.shape),
        panels=panels,
        question_bits=match.config.question_size,
        question=seen(BOB, "question").tolist(),
        bits=match.config.comms_size,
        sent=seen(ALICE, "comm").tolist(),
        received=seen(BOB, "comm").tolist(),
        boxes=schedule.boxes,
        settings=settings,
        outcomes={agent: seen(agent, "outcomes").tolist() for agent in AGENTS},
        pairs=qubits.pairs if qubits else 0,
        measurements=_measurements(match) if qubits else {},
        win=bool(match.win) if match.over else None,
        caption=_caption(match, bool(field[gun])),
    )


def _measurements(match: Match) -> dict[str, list[str]]:
    measurements: dict[str, list[str]] = {agent: [] for agent in AGENTS}
    for turn, action in zip(match.schedule.turns, match.moves, strict=False):
        words = describe_action(action, match.config.born, most=3)
        if turn.agent == BOB and "Y" in words:
            words += ", transposed"
        measurements[turn.agent].append(words)
    return measurements


def _caption(match: Match, enemy: bool) -> str:
    if not match.over:
        verb = "measure" if match.turn.draws else match.turn.kind.replace("shoot", "decide")
        return f"{NAMES[match.turn.agent]} to {verb}"
    verdict = "Win" if match.win else "Loss"
    shot = "fires at" if match.shot else "holds fire over"
    target = "an enemy" if enemy else "open water"
    return f"{verdict}: Bob {shot} {target}. Reward {match.reward:g}"
