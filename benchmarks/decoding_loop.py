"""`python decoding_loop.py CLIP...`: 25 frames of each clip as extraction gets them, on one core.

It prints the seconds and a checksum of the pixels. It uses only what the first release has too.
"""

import hashlib
import os
import sys
import time
from pathlib import Path

from vidcap.catalog.preprocess import View
from vidcap.media.jobs import FrameRequest, Job, Windows
from vidcap.media.pool import Part, decode


def main(clips: list[Path]) -> None:
    # Extraction has a worker on every core, so decord's second thread finds none that is idle.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    request = FrameRequest((25,), View(256, 224))
    # The first clip goes twice, so that the worker's start is not timed.
    jobs = [(clip, Job(clip, (request,))) for clip in (clips[0], *clips)]
    pixels, times = hashlib.sha256(), []
    for event in decode(jobs, workers=1):
        if isinstance(event, Part) and isinstance(event.answer, Windows):
            pixels.update(event.answer.pixels.tobytes())
            times.append(time.perf_counter())
    print(times[-1] - times[0], pixels.hexdigest())


if __name__ == "__main__":
    main([Path(clip) for clip in sys.argv[1:]])
