"""`qsb play`."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qsb_pettingzoo.envs.gym import Seats
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.render.scene import (
    Scene,
    box_lines,
    draw_text,
    field_lines,
    gun_lines,
    labelled,
    question_lines,
)
from qsb_pettingzoo.settings.command import GameCommand
from qsb_pettingzoo.strategies.catalog import STRATEGIES
from qsb_pettingzoo.support.checks import BadValueError, check_int, checked_seed, counted

_PROMPTS = {
    "ask": "Your question",
    "measure": "Box settings",
    "send": "Your message",
    "shoot": "Fire (1) or hold (0)",
}


@dataclass(frozen=True, kw_only=True)
class PlayCommand(GameCommand):
    """Play as Alice or Bob in the terminal, beside a scripted partner."""

    role: Literal["alice", "bob"] = "bob"
    """Whom you play."""
    partner: str = "majority"
    """The strategy that plays the other."""
    games: int = 5
    """How many games to play; q stops sooner."""
    seed: int | None = None
    """Decides the games."""

    def run(self) -> int:
        config = self.game()
        count = check_int("games", self.games, 1)
        if config.qubits:
            raise BadValueError(
                "play takes bits, but with --pairs a move is a vector; try --boxes 1, or qsb render"
            )
        seats = Seats(ALICE if self.role == "alice" else BOB, self.partner, config)
        match = Match(config)
        rng = np.random.default_rng(checked_seed(self.seed))
        idea = (STRATEGIES[self.partner].__doc__ or "").splitlines()[0]
        print(f"{describe_game(config)}\nYou are {self.role.title()}. # is an enemy, + the gun.")
        print(f"Your partner plays {self.partner}. {idea}")
        if convention := getattr(seats.policy, "convention", None):
            print(convention)
        wins = played = 0
        while played < count:
            print(f"\nGame {played + 1} of {count}")
            match.deal(rng)
            if not _play_game(match, seats):
                break
            print(f"\n{draw_text(Scene(match))}")
            wins += match.win
            played += 1
        print(f"\nYou won {wins} of {played}.")
        return 0


def _play_game(match: Match, seats: Seats) -> bool:
    """Play to the end, or return False if the person leaves."""
    seats.play_partner(match)
    while not match.over:
        print("\n".join(_own_view(match)))
        bits = _read_bits(_PROMPTS[match.turn.kind], match.turn.width)
        if bits is None:
            return False
        match.play_checked(bits)
        seats.play_partner(match)
    return True


def _own_view(match: Match) -> list[str]:
    scene = Scene(match)
    agent = match.turn.agent
    lines = field_lines(scene) if agent == ALICE else gun_lines(scene)
    lines += question_lines(scene, agent)
    label, message = ("sent", scene.sent) if agent == ALICE else ("received", scene.received)
    if message:
        lines.append(labelled(label, message))
    return lines + box_lines(scene, agent)


def _read_bits(prompt: str, width: int) -> list[int] | None:
    while True:
        try:
            answer = input(f"{prompt}, {counted(width, 'bit')}: ")
        except EOFError:
            return None
        digits = re.sub(r"[\s,]", "", answer).lower()
        if digits in ("q", "quit"):
            return None
        if len(digits) == width and set(digits) <= {"0", "1"}:
            return [int(digit) for digit in digits]
        print(f"Type {width} of 0 and 1, such as {'1'.ljust(width, '0')}, or q to stop.")
