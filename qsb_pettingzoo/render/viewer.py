"""The three render modes. Pillow and pygame load only when a mode needs them."""

import warnings
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Numbers
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.render.scene import Scene, draw_text
from qsb_pettingzoo.support.checks import one_of, require_extra

RENDER_MODES = ("ansi", "rgb_array", "human")
FRAMES_PER_SECOND = 2
_NEEDS = {"rgb_array": ["PIL"], "human": ["PIL", "pygame"]}


class Viewer:
    """Draws a match in one mode. It holds no pygame object, so it can be copied and pickled."""

    def __init__(self, mode: str | None) -> None:
        one_of("render_mode", mode, (None, *RENDER_MODES))
        require_extra("render", *_NEEDS.get(mode or "", []))
        self.mode = mode
        self._shown: Any = None  # the frame in the window

    def render(self, match: Match) -> str | Numbers | None:
        """Return text or an image, or show the image in a window for half a second."""
        if self.mode is None:  # stock environments warn, and trainers call this regardless
            warnings.warn(f"render() needs a render_mode, one of {RENDER_MODES}", stacklevel=3)
            return None
        scene = Scene(match)
        if self.mode == "ansi":
            return draw_text(scene)
        from qsb_pettingzoo.render.image import draw_image

        frame = draw_image(scene)
        if self.mode == "rgb_array":
            return frame
        self._show(frame)
        return None

    def close(self) -> None:
        """Close the window, if one was opened."""
        if self._shown is not None:
            import pygame

            pygame.display.quit()
            self._shown = None

    def _show(self, frame: Numbers) -> None:
        import pygame

        pygame.display.init()
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        window = pygame.display.get_surface()
        if window is None or window.get_size() != picture.get_size():
            window = pygame.display.set_mode(picture.get_size())
            pygame.display.set_caption("QSeaBattle")
        window.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        if not np.array_equal(frame, self._shown):  # a repeat of the last frame needs no pause
            pygame.time.wait(1000 // FRAMES_PER_SECOND)
        self._shown = frame
