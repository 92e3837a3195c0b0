"""The pictures and sound of one synthetic clip."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

COLOURS = {
    "red": (225, 40, 40),
    "green": (40, 190, 60),
    "blue": (50, 90, 240),
    "yellow": (240, 220, 40),
    "purple": (165, 60, 215),
    "orange": (250, 140, 25),
}
SHAPES = ("circle", "square", "triangle", "cross")
MOTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
SOUNDS = ("beep", "hum", "hiss", "whistle")

SIDE, FRAMES, FRAME_RATE, SAMPLE_RATE = 128, 24, 12, 16_000

Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels
Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Facts:
    """What a clip's captions say."""

    colour: str
    shape: str
    motion: str
    sound: str


def draw_frames(
    facts: Facts, hard: bool, random: np.random.Generator
) -> tuple[list[Image.Image], list[Box | None]]:
    """The frames, and where the named object is in each.

    The named object moves among small grey shapes. In a hard clip it is smaller, is there for half
    of the time, and differs from its coloured distractors only by moving and by a white edge.
    """
    shade = random.integers(20, 70) + random.integers(0, 25, (8, 8, 3))
    ground = Image.fromarray(shade.astype(np.uint8)).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    for _ in range(4 if hard else 3):
        grey = int(random.integers(90, 150))
        colour = list(COLOURS.values())[random.integers(len(COLOURS))] if hard else (grey,) * 3
        box = _box(
            random.uniform(14, SIDE - 14, 2), random.uniform(*((12, 15) if hard else (6, 9)))
        )
        _draw(ground, SHAPES[random.integers(len(SHAPES))], box, colour, edge=False)
    radius = random.uniform(*((12, 15) if hard else (19, 24)))
    shown = FRAMES // 2 if hard else FRAMES
    first = int(random.integers(FRAMES - shown + 1))
    travel = np.array(MOTIONS[facts.motion]) * random.uniform(36, 52) * shown / FRAMES
    room = SIDE / 2 - radius - 4 - np.abs(travel) / 2
    middle = SIDE / 2 + random.uniform(-room, room)
    frames = [ground.copy() for _ in range(FRAMES)]
    boxes: list[Box | None] = [None] * FRAMES
    for step in range(shown):
        box = boxes[first + step] = _box(middle + travel * (step / (shown - 1) - 0.5), radius)
        _draw(frames[first + step], facts.shape, box, COLOURS[facts.colour], edge=hard)
    return frames, boxes


def make_sound(facts: Facts, hard: bool, random: np.random.Generator) -> NDArray[np.float32]:
    """The named sound over faint noise. In a hard clip it is short, and the noise is louder."""
    time = np.arange(FRAMES * SAMPLE_RATE // FRAME_RATE) / SAMPLE_RATE
    turn = 2 * np.pi * random.uniform(0.85, 1.15) * time
    wave = {
        "beep": np.sin(880 * turn) * (time * 4 % 1 < 0.5),
        "hum": sum(np.sin(110 * overtone * turn) / overtone for overtone in (1, 2, 3)) / 1.5,
        "hiss": np.diff(random.normal(0, 0.35, len(time) + 1)),
        "whistle": np.sin(2200 * turn + 60 * np.sin(3 * turn)),
    }[facts.sound]
    if hard:
        wave = wave * (np.abs(time - random.uniform(0.3, 1.7)) < 0.25)
    noise = random.normal(0, 0.08 if hard else 0.01, len(time))
    return np.asarray(wave * random.uniform(0.15, 0.4) + noise, dtype=np.float32)


def _box(centre: NDArray[np.float64], radius: float) -> Box:
    x, y = centre.tolist()
    return x - radius, y - radius, x + radius, y + radius


def _draw(image: Image.Image, shape: str, box: Box, colour: Colour, edge: bool) -> None:
    left, top, right, _ = box
    a, b = 1 / 3, 2 / 3
    corners = {
        "circle": [(0.5 + np.cos(t) / 2, 0.5 + np.sin(t) / 2) for t in np.arange(32) * np.pi / 16],
        "square": [(0.06, 0.06), (0.94, 0.06), (0.94, 0.94), (0.06, 0.94)],
        "triangle": [(0.5, 0), (1, 1), (0, 1)],
        "cross": [
            (a, 0), (b, 0), (b, a), (1, a), (1, b), (b, b),
            (b, 1), (a, 1), (a, b), (0, b), (0, a), (a, a),
        ],
    }[shape]  # fmt: skip
    points = [(left + x * (right - left), top + y * (right - left)) for x, y in corners]
    ImageDraw.Draw(image).polygon(points, colour, "white" if edge else None, width=2)
