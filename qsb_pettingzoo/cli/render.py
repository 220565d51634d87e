"""`qsb render`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qsb_pettingzoo.envs.aec import env
from qsb_pettingzoo.game.player import Player
from qsb_pettingzoo.game.turns import AGENTS
from qsb_pettingzoo.settings.command import GameCommand
from qsb_pettingzoo.strategies.catalog import strategy
from qsb_pettingzoo.support.checks import BadValueError, check_int, checked_seed
from qsb_pettingzoo.support.files import replacing

_TURN_MS = 900
_VERDICT_MS = 2200
_MOST_GAMES = 50


@dataclass(frozen=True, kw_only=True)
class RenderCommand(GameCommand):
    """Draw a strategy at play: a finished game as a PNG, or every turn as a GIF."""

    out: Path = Path("game.png")
    """A .png or .gif file."""
    strategy: str = "majority"
    """The strategy that plays both."""
    games: int = 1
    """Games to play, up to 50; a PNG shows the last."""
    seed: int = 0
    """Decides the games."""

    def run(self) -> int:
        kind = self.out.suffix.lower()
        count = check_int("games", self.games, 1, _MOST_GAMES)
        if kind not in (".png", ".gif"):
            raise BadValueError(f"out must end in .png or .gif, got {self.out}")
        config = self.game()
        rng = np.random.default_rng(checked_seed(self.seed))
        game = env("rgb_array", config=config, spaces="uniform")
        game.np_random = rng
        policy = strategy(self.strategy, config=config)
        players = {agent: Player(policy, agent, config, rng.spawn(1)[0]) for agent in AGENTS}
        from PIL import Image  # `env` has checked that it is there

        frames = []
        durations = []
        for _ in range(count):
            game.reset()
            for turn in config.turns:
                frames.append(Image.fromarray(game.render()))
                game.step(players[turn.agent](game.observe(turn.agent)[None], turn)[0])
            frames.append(Image.fromarray(game.render()))
            durations += [_TURN_MS] * len(config.turns) + [_VERDICT_MS]
        with replacing(self.out) as stream:
            if kind == ".png":
                frames[-1].save(stream, "PNG")
            else:
                first, *rest = frames
                first.save(
                    stream, "GIF", save_all=True, append_images=rest, duration=durations, loop=0
                )
        print(f"Saved {self.out}")
        return 0
