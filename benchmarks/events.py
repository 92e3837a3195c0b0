"""How well the default event finder serves short and long events, and how long it takes.

    python -m benchmarks.events FOLDER_OF_REAL_DATA

Five MSR-VTT clips' features are joined into each video: whole, or 3 to 5 seconds of each.
"""

import random
import sys
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import read_msrvtt_800
from vidcap.backbones.resolve import recover
from vidcap.captioning.events import EventFinder
from vidcap.extraction.extractor import Extractor, Video
from vidcap.media.jobs import Features
from vidcap.scoring.dense import Event, mean_f1

_CLIPS, _CLIPS_IN_A_VIDEO = 100, 5
_SHORT_SHARES = {"short": 1.0, "mixed": 0.5, "long": 0.0}


def _video(rows: np.ndarray) -> Features:
    return Features(rows, np.arange(0.5, len(rows), dtype=np.float64), (0.0, float(len(rows))))


def _f1(finder: EventFinder, clips: Sequence[np.ndarray], short_share: float) -> float:
    chance, found, true = random.Random(0), {}, {}

    def part(rows: np.ndarray) -> np.ndarray:
        length = chance.randint(3, 5) if chance.random() < short_share else len(rows)
        return rows[chance.randint(0, len(rows) - length) :][:length]

    parts = [part(rows) for rows in chance.sample(clips, len(clips))]
    for first in range(0, len(parts), _CLIPS_IN_A_VIDEO):
        joined = parts[first : first + _CLIPS_IN_A_VIDEO]
        joins = np.cumsum([0, *map(len, joined)]).tolist()
        true[str(first)] = [Event(start, end, "") for start, end in pairwise(joins)]
        spans = finder.spans(_video(np.concatenate(joined)))
        found[str(first)] = [Event(*span, "") for span in spans]
    return 100 * mean_f1(found, true)


def main(real: Path) -> None:
    default, dataset = EventFinder.default(), read_msrvtt_800(real)
    fixed = [
        EventFinder(recipe=default.recipe, penalty=penalty, shortest=shortest)
        for penalty, shortest in ((0.5, 3), (1, 5))
    ]
    files = [real / f"msrvtt_800/videos/{clip.id}.mp4" for clip in dataset.split("val")[:_CLIPS]]
    extracted = Extractor([recover(default.recipe, [])]).run(Video(f.name, f) for f in files)
    by_name = {clip.video.name: clip.features[0].values for clip in extracted}
    clips = [by_name[file.name] for file in files]
    for finder in (default, *fixed):
        scores = [f"{kind} {_f1(finder, clips, s):.0f}" for kind, s in _SHORT_SHARES.items()]
        print(f"penalty {finder.penalty}, shortest {finder.shortest:g}: F1", *scores)
    for hours in (1, 2, 4):
        still = clips[0][0] + np.random.default_rng(0).uniform(0, 0.01, (3600 * hours, 512))
        start = time.process_time()
        default.spans(_video(still))
        print(f"{hours} h with no change: {time.process_time() - start:.1f} processor seconds")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
