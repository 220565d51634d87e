"""A scene as a picture, whose size stays the same through a game."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from qsb_pettingzoo.game.arrays import Floats, Integers, Numbers
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.render.scene import Scene
from qsb_pettingzoo.support.checks import counted

Colour = tuple[int, int, int]
_SCALE = 2  # Pillow does not antialias shapes, so draw large and shrink
NIGHT = (13, 23, 40)
PANEL = (30, 45, 70)
SEA = (33, 78, 125)
INK = (238, 243, 250)
FAINT = (146, 163, 189)
ENEMY = (244, 190, 84)
SIGNAL = (102, 208, 240)
DANGER = (240, 92, 92)
WIN = (88, 208, 140)
QUANTUM = (190, 156, 250)
QUESTION = (250, 160, 200)

WIDTH = 880
MARGIN = 32
GRID = 256
GRID_TOP = 76
_LEFT = {ALICE: MARGIN, BOB: WIDTH - MARGIN - GRID}
_MOST_CHIPS = 16
_SMALLEST_TILE = 12


class Canvas:
    """A picture whose coordinates are pixels of the finished image."""

    def __init__(self, height: int) -> None:
        self._image = Image.new("RGB", (WIDTH * _SCALE, height * _SCALE), NIGHT)
        self._draw = ImageDraw.Draw(self._image)

    def box(
        self, x: float, y: float, width: float, height: float, colour: Colour, radius: float
    ) -> None:
        """Fill a rounded rectangle from its top left corner."""
        corners = _scaled(x, y, x + width, y + height)
        self._draw.rounded_rectangle(corners, radius * _SCALE, fill=colour)

    def ring(self, x: float, y: float, radius: float, colour: Colour, width: float) -> None:
        """Outline a circle around a centre."""
        corners = _scaled(x - radius, y - radius, x + radius, y + radius)
        self._draw.ellipse(corners, outline=colour, width=round(width * _SCALE))

    def line(self, colour: Colour, width: float, *points: float) -> None:
        """Join the points x, y, x, y, ..."""
        self._draw.line(_scaled(*points), fill=colour, width=round(width * _SCALE), joint="curve")

    def polygon(self, colour: Colour, *points: float) -> None:
        """Fill the shape through the points x, y, x, y, ..."""
        self._draw.polygon(_scaled(*points), fill=colour)

    def text(self, x: float, y: float, words: str, size: float, colour: Colour) -> None:
        """Write words around a centre."""
        font = _font(round(size * _SCALE))
        self._draw.text((x * _SCALE, y * _SCALE), words, colour, font, anchor="mm")

    def pixels(self, x: float, y: float, width: float, height: float, colours: Numbers) -> None:
        """Stretch a (rows, cols, 3) array over a rectangle."""
        left, top, across, down = _scaled(x, y, max(width, 1), max(height, 1))
        stretched = Image.fromarray(colours).resize((across, down), Image.Resampling.BOX)
        self._image.paste(stretched, (left, top))

    def finish(self) -> Numbers:
        """Return the (height, width, 3) image."""
        return np.array(self._image.reduce(_SCALE))


def _scaled(*values: float) -> list[int]:
    return [round(value * _SCALE) for value in values]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def draw_image(scene: Scene) -> Numbers:
    """Return Alice's field, the channel, Bob's gun and the verdict as (height, width, 3)."""
    config = scene.config
    height = 496 if config.question_size or config.shared else 416
    canvas = Canvas(height)
    zones = "; hazards are red" if scene.exposure.any() else ""
    _heading(canvas, _LEFT[ALICE] + GRID / 2, "Alice", "sees the field")
    _heading(canvas, _LEFT[BOB] + GRID / 2, "Bob", f"sees the gun{zones}")
    _grid(canvas, _LEFT[ALICE], scene.field, np.broadcast_to(SEA, (*scene.field.shape, 3)))
    _bobs_grid(canvas, scene)
    _channel(canvas, scene)
    if config.question_size:
        _question(canvas, scene)
    if config.boxes:
        _boxes(canvas, scene)
    if config.qubits:
        _qubits(canvas, scene, config.qubits.pairs)
    colour = FAINT if scene.win is None else WIN if scene.win else DANGER
    canvas.box(MARGIN, height - 64, WIDTH - 2 * MARGIN, 44, PANEL, 10)
    canvas.text(WIDTH / 2, height - 42, scene.caption, 20, colour)
    return canvas.finish()


def _heading(canvas: Canvas, middle: float, name: str, remark: str) -> None:
    canvas.text(middle, 32, name, 24, INK)
    canvas.text(middle, 57, remark, 14, FAINT)


def _grid(
    canvas: Canvas, left: float, enemies: Integers, water: Floats
) -> tuple[float, float, float]:
    """Draw a grid centred in its square, and return its corner and the size of a cell."""
    rows, cols = enemies.shape
    size = min(GRID / max(rows, cols), 96)
    left = left + (GRID - cols * size) / 2
    top = GRID_TOP + (GRID - rows * size) / 2
    if size < _SMALLEST_TILE:
        colours = np.where(enemies[..., None], ENEMY, water).astype(np.uint8)
        canvas.pixels(left, top, cols * size, rows * size, colours)
        return left, top, size
    for row, col in np.ndindex(rows, cols):
        x = left + col * size
        y = top + row * size
        gap = size / 24
        red, green, blue = map(int, water[row, col])
        canvas.box(x + gap, y + gap, size - 2 * gap, size - 2 * gap, (red, green, blue), size / 8)
        if enemies[row, col]:
            _ship(canvas, x, y, size)
    return left, top, size


def _ship(canvas: Canvas, x: float, y: float, size: float) -> None:
    hull = [(0.16, 0.56), (0.86, 0.56), (0.72, 0.76), (0.26, 0.76)]
    bridge = [(0.32, 0.52), (0.32, 0.40), (0.43, 0.40), (0.43, 0.24), (0.54, 0.24), (0.54, 0.40)]
    for outline in (hull, [*bridge, (0.62, 0.40), (0.68, 0.52)]):
        canvas.polygon(ENEMY, *(np.array(outline) * size + (x, y)).ravel())


def _bobs_grid(canvas: Canvas, scene: Scene) -> None:
    """Bob's grid is dark, but for the target once he has decided."""
    water = np.full((*scene.field.shape, 3), PANEL, float)
    revealed = np.zeros_like(scene.field)
    if scene.win is not None:
        water[scene.gun] = SEA
        revealed[scene.gun] = scene.field[scene.gun]
    water += 0.45 * scene.exposure[..., None] * (DANGER - water)
    left, top, size = _grid(canvas, _LEFT[BOB], revealed, water)
    x = left + (scene.gun[1] + 0.5) * size
    y = top + (scene.gun[0] + 0.5) * size
    colour = INK if scene.win is None else WIN if scene.win else DANGER
    radius = max(0.43 * size, 9)
    stroke = max(size / 22, 1.5)
    canvas.ring(x, y, radius, colour, stroke)
    for across, down in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        ends = np.outer((0.72 * radius, 1.25 * radius), (across, down)) + np.array((x, y))
        canvas.line(colour, stroke, *ends.ravel())


def _channel(canvas: Canvas, scene: Scene) -> None:
    middle = WIDTH / 2
    bits = scene.config.comms_size
    sent_y = GRID_TOP + 64
    received_y = GRID_TOP + 192
    flips = [a != b for a, b in zip(scene.sent, scene.received, strict=False)]
    _heading(canvas, middle, "Channel", counted(bits, "bit") + _cut(bits))
    canvas.text(middle, sent_y - 40, "sent", 15, FAINT)
    canvas.text(middle, received_y + 40, "received", 15, FAINT)
    if any(flips):
        canvas.text(middle, received_y + 59, f"{sum(flips)} flipped", 14, DANGER)
    colours = [DANGER if flip else SIGNAL for flip in flips]
    _chips(canvas, middle, sent_y, bits, scene.sent, [SIGNAL] * len(scene.sent), 44)
    places, size = _chips(canvas, middle, received_y, bits, scene.received, colours, 44)
    top = sent_y + size / 2 + 6
    bottom = received_y - size / 2 - 6
    for place, x in enumerate(places):
        colour = colours[place] if place < len(colours) else PANEL
        kink = size / 4 * (colour == DANGER)
        half = (top + bottom) / 2
        bolt = (x, half - 14, x + kink, half - 6, x - kink, half + 6, x, half + 14)
        canvas.line(colour, 2, x, top, *bolt, x, bottom - 6)
        canvas.polygon(colour, x - 4.5, bottom - 9, x + 4.5, bottom - 9, x, bottom)
    _arrow(canvas, _LEFT[ALICE] + GRID + 10, places[0] - size / 2 - 8, sent_y)
    _arrow(canvas, places[-1] + size / 2 + 8, _LEFT[BOB] - 10, received_y)


def _arrow(canvas: Canvas, start: float, end: float, y: float) -> None:
    canvas.line(FAINT, 2, start, y, end - 6, y)
    canvas.polygon(FAINT, end - 9, y - 5, end - 9, y + 5, end, y)


def _question(canvas: Canvas, scene: Scene) -> None:
    """The question as it arrived, on a line from beneath Bob's grid to beneath Alice's."""
    top = GRID_TOP + GRID + 10
    y = GRID_TOP + GRID + 52
    bits = scene.config.question_size
    arrived = scene.question[ALICE]
    flips = [a != b for a, b in zip(arrived, scene.question[BOB], strict=True)]
    flipped = f", {sum(flips)} flipped" if any(flips) else ""
    canvas.text(WIDTH / 2, y - 32, f"Bob's question{_cut(bits)}{flipped}", 15, QUESTION)
    colours = [DANGER if flip else QUESTION for flip in flips]
    places, size = _chips(canvas, WIDTH / 2, y, bits, arrived, colours, 34)
    hers, his = (left + GRID / 2 for left in _LEFT.values())
    colour = QUESTION if arrived else PANEL
    canvas.line(colour, 2, his, top, his, y, places[-1] + size / 2 + 8, y)
    canvas.line(colour, 2, places[0] - size / 2 - 8, y, hers, y, hers, top + 6)
    canvas.polygon(colour, hers - 5, top + 9, hers + 5, top + 9, hers, top)


def _boxes(canvas: Canvas, scene: Scene) -> None:
    boxes = scene.config.schedule.boxes
    top = GRID_TOP + GRID + 30
    for y, name, values in (
        (top, "settings", scene.settings),
        (top + 36, "outcomes", scene.outcomes),
    ):
        canvas.text(WIDTH / 2, y, f"box {name}{_cut(boxes)}", 15, QUANTUM)
        for agent, left in _LEFT.items():
            row = values[agent]
            _chips(canvas, left + GRID / 2, y, boxes, row, [QUANTUM] * len(row), 30)


def _qubits(canvas: Canvas, scene: Scene, pairs: int) -> None:
    """The link between the players' qubits, and each one's last two moves."""
    y = GRID_TOP + GRID + 48
    middle = WIDTH / 2
    canvas.text(middle, y - 22, counted(pairs, "entangled pair"), 15, QUANTUM)
    along = np.linspace(-48, 48, 97)
    wave = np.stack([middle + along, y + 6 + 5 * np.sin(along * np.pi / 12)], axis=1)
    canvas.line(QUANTUM, 2, *wave.ravel())
    for side, (agent, left) in zip((-1, 1), _LEFT.items(), strict=True):
        canvas.ring(middle + 58 * side, y + 6, 10, QUANTUM, 2.5)
        moves = scene.measurements[agent][-2:]
        for line, move in enumerate(moves):
            size = min(15, 560 / len(move))
            canvas.text(left + GRID / 2, y + 24 * line - 12 * (len(moves) - 1), move, size, QUANTUM)


def _cut(slots: int) -> str:
    return f" (first {_MOST_CHIPS} shown)" if slots > _MOST_CHIPS else ""


def _chips(
    canvas: Canvas,
    middle: float,
    y: float,
    slots: int,
    values: list[int],
    colours: list[Colour],
    largest: float,
) -> tuple[list[float], float]:
    """Draw a centred row of slots with the values known so far; return their centres and size."""
    shown = min(slots, _MOST_CHIPS)
    pitch = min(largest + 6, 244 / shown)
    size = pitch * 0.88
    places = [middle + (slot - (shown - 1) / 2) * pitch for slot in range(shown)]
    for slot, x in enumerate(places):
        lit = slot < len(values) and values[slot]
        canvas.box(
            x - size / 2, y - size / 2, size, size, colours[slot] if lit else PANEL, size / 5
        )
        if slot < len(values):
            digits = max(0.62 * size, 11)
            canvas.text(x, y, str(values[slot]), digits, NIGHT if lit else colours[slot])
    return places, size
