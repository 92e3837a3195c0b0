"""A folder of numbered pictures, read as a video without sound."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from vidcap.media.finding import frame_number, frame_series
from vidcap.media.jobs import BadVideo
from vidcap.media.probe import MAX_SIDE, check_size
from vidcap.support.errors import some


def numbered_pictures(folder: Path) -> list[Path]:
    """The folder's one series of frames, in order."""
    series = frame_series(folder)
    if not series:
        raise BadVideo("it is a folder with no numbered frames, such as 0001.jpg")
    if len(series) > 1:
        raise BadVideo(f"it holds several series of frames ({some(series)}): part them")
    (files,) = series.values()
    _check_whole(files)
    return files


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


def upright_picture(file: Path) -> Image.Image:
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
