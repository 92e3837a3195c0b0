"""The synthetic data set: MP4 files in which look, motion and sound each decide some words."""

import re
from dataclasses import asdict
from itertools import product
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidcap.datasets import demo_scenes as scenes
from vidcap.support.csv_text import to_csv
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json, replacing, write_json, write_text
from vidcap.support.progress import progress

TRUTH = ".truth.json"  # each clip's facts, and where its object is in each frame

_REVISION = 1  # raised when the clips change
_WORDINGS = (
    "a {colour} {shape} moves {motion} with a {sound}",
    "a {colour} {shape} is sliding {motion} to a {sound}",
    "the {colour} {shape} goes {motion} and there is a {sound}",
    "a {colour} {shape} moves {motion} while a {sound} plays",
    "a {sound} is heard as a {colour} {shape} drifts {motion}",
)


def ensure_demo(root: Path, clips: int, hard: bool) -> None:
    """Generate the data set in `root`, unless it is there. Edits to its captions are kept."""
    settings = {"revision": _REVISION, "clips": clips, "hard": hard}
    if (root / TRUTH).exists():
        if read_json(root / TRUTH)["settings"] == settings and (root / "captions.csv").exists():
            return
    elif any(root.glob("*")):
        raise VidcapError(f"{root} holds other files: give the demo data a folder of its own")
    write_json(root / TRUTH, {"settings": None})  # claims the folder, should this be interrupted
    every = list(product(scenes.COLOURS, scenes.SHAPES, scenes.MOTIONS, scenes.SOUNDS))
    order = np.random.default_rng(0).permutation(len(every))
    rows, truth = [["video", "caption", "split"]], {}
    with progress("generating synthetic clips", clips) as advance:
        for number in range(clips):
            # The split follows the combination, so that no test combination is seen in training.
            place = number % len(every)
            split = {7: "val", 8: "test", 9: "test"}.get(place % 10, "train")
            facts, id = scenes.Facts(*every[order[place]]), f"clip{number:04d}"
            random = np.random.default_rng(number)
            frames, boxes = scenes.draw_frames(facts, hard, random)
            _write_mp4(
                root / "videos" / f"{id}.mp4", frames, scenes.make_sound(facts, hard, random)
            )
            rows += [[id, _caption(wording, facts), split] for wording in _WORDINGS]
            truth[id] = asdict(facts) | {"boxes": boxes}
            advance(1)
    write_text(root / "captions.csv", to_csv(rows))
    write_json(root / TRUTH, {"settings": settings, "clips": truth})


def _caption(wording: str, facts: scenes.Facts) -> str:
    return re.sub(r"\ba (?=[aeiou])", "an ", wording.format(**asdict(facts)))


def _write_mp4(path: Path, frames: list[Image.Image], wave: NDArray[np.float32]) -> None:
    with replacing(path) as temporary, av.open(str(temporary), "w", "mp4") as file:
        options = {"crf": "20", "preset": "veryfast", "threads": "1"}
        picture = file.add_stream("libx264", rate=scenes.FRAME_RATE, options=options)
        picture.width = picture.height = scenes.SIDE
        sound = file.add_stream("aac", rate=scenes.SAMPLE_RATE, layout="mono")
        for frame in frames:
            file.mux(picture.encode(av.VideoFrame.from_ndarray(np.asarray(frame), format="rgb24")))
        samples = av.AudioFrame.from_ndarray(wave[None], format="fltp", layout="mono")
        samples.sample_rate, samples.pts = scenes.SAMPLE_RATE, 0
        file.mux([*sound.encode(samples), *sound.encode(None), *picture.encode(None)])
