"""How a backbone wants its frames, or its sound."""

from dataclasses import dataclass, replace
from typing import Literal, Self

Triple = tuple[float, float, float]
Interpolation = Literal["bilinear", "bicubic", "lanczos", "nearest", "linear"]


@dataclass(frozen=True)
class View:
    """A resize, to a short side or to (height, width), and then a square centre crop.

    `linear` is OpenCV's, with no antialiasing. The other interpolations are Pillow's.
    """

    resize: int | tuple[int, int]
    crop: int
    interpolation: Interpolation = "bilinear"

    def at_size(self, size: int) -> Self:
        """The same part of the frame at another input size."""
        scale = size / self.crop
        if isinstance(self.resize, int):
            return replace(self, resize=round(self.resize * scale), crop=size)
        height, width = self.resize
        return replace(self, resize=(round(height * scale), round(width * scale)), crop=size)

    def resized(self, height: int, width: int) -> tuple[int, int]:
        if not isinstance(self.resize, int):
            return self.resize
        short = min(height, width)
        return self.resize * height // short, self.resize * width // short

    def box(self, height: int, width: int) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the crop, in the pixels of the whole frame."""
        rows, columns = self.resized(height, width)
        top, left = round((rows - self.crop) / 2), round((columns - self.crop) / 2)
        right, bottom = left + self.crop, top + self.crop
        return (
            left * width / columns,
            top * height / rows,
            right * width / columns,
            bottom * height / rows,
        )


@dataclass(frozen=True)
class Preprocess:
    """`mean` and `std` are on the 0-1 scale, in the order of the channels that are fed."""

    view: View
    mean: Triple = (0.485, 0.456, 0.406)
    std: Triple = (0.229, 0.224, 0.225)
    bgr: bool = False
    window: int = 1  # frames in one input: above 1 for a video network
    stride: int = 1  # distance between those frames
    window_fps: float | None = None  # in place of `stride`: how many of them make a second


@dataclass(frozen=True)
class SoundWindow:
    """What a network hears around each sampled time, where it hears each on its own."""

    rate: int  # samples in a second
    least_seconds: float = 1.0  # to which a shorter segment is widened
