"""A folder of numbered pictures, read as a video without sound."""

from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from vidcap.media.finding import NOMINAL_RATE, frame_number, frame_series
from vidcap.media.gathering import NumberedFrames
from vidcap.media.jobs import BadVideo, Pixels, Playback
from vidcap.media.probe import MAX_SIDE, Timeline, check_size
from vidcap.support.errors import some


class FrameFolder:
    def __init__(self, folder: Path, frame_rate: float | None) -> None:
        series = frame_series(folder)
        if not series:
            raise BadVideo("it is a folder with no numbered frames, such as 0001.jpg")
        if len(series) > 1:
            raise BadVideo(f"it holds several series of frames ({some(series)}): part them")
        (self._files,) = series.values()
        _check_whole(self._files)
        count, rate = len(self._files), frame_rate or NOMINAL_RATE
        self.timeline = Timeline(np.arange(count) / rate, count / rate)
        self.playback = Playback(0.0, _upright(self._files[0]).size, has_sound=False)

    def frames(self) -> NumberedFrames:
        return enumerate(partial(self._pixels, file) for file in self._files)

    def _pixels(self, file: Path) -> Pixels:
        """The picture at the first frame's size, as in a video whose size changes."""
        return np.asarray(_upright(file).resize(self.playback.size))


def _check_whole(files: list[Path]) -> None:
    """Refuse a folder that has lost most frames. Every fifth, or an irregular choice, is whole."""
    numbers = sorted({*map(frame_number, files)})
    steps = sorted(later - number for number, later in pairwise(numbers))
    for step, times in Counter(steps).most_common(1):
        expected = (numbers[-1] - numbers[0]) // step + 1
        if (step == 1 or times > 2) and 2 * len(numbers) < expected:
            raise BadVideo(
                f"most of its frames are missing: {len(numbers)} of {expected} are there, from "
                f"{files[0].name} to {files[-1].name}. If none is lost, number them in a row"
            )


def _upright(file: Path) -> Image.Image:
    try:
        with Image.open(file) as picture:
            check_size(*picture.size)
            if picture.mode.startswith("I"):  # converting would clip 16-bit greys to white
                return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)).convert("RGB")
            return ImageOps.exif_transpose(picture).convert("RGB")
    except Image.DecompressionBombError:
        raise BadVideo(f"its frame {file.name} is past the limit of {MAX_SIDE} pixels") from None
    except (OSError, SyntaxError, ValueError) as error:  # as Pillow reports damage
        raise BadVideo(f"its frame {file.name} cannot be read: {error}") from None
