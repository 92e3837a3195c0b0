"""The report's copy of a whole clip: from its packets, beside encoding it. In processor seconds."""

import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import Row, real_data
from vidcap.media.jobs import Job, PreviewRequest
from vidcap.media.read_video import read_video

_CLIPS = 12
_FOLDERS = {"MSR-VTT": "msrvtt", "MSR-VTT-800": "msrvtt_800", "MSVD": "msvd"}


def rows(times: int) -> Iterator[Row]:
    for name, folder in _FOLDERS.items():
        every = sorted((real_data() / folder / "videos").iterdir())
        clips = every[:: max(1, len(every) // (_CLIPS * times))][: _CLIPS * times]
        with patch("vidcap.media.read_video.remux", return_value=False):
            encoding, encoded_size = _cost_of_a_clip(clips)
        copying, copied_size = _cost_of_a_clip(clips)
        yield Row(
            f"A clip for the report, of {len(clips)} from {name}",
            f"encoding: {encoding:.2f} s, {encoded_size:.2f} MB",
            f"{copying:.3f} s, {copied_size:.2f} MB",
            f"{encoding / copying:.0f}x",
        )


def _cost_of_a_clip(clips: list[Path]) -> tuple[float, float]:
    """The mean processor seconds and megabytes."""
    start, size = time.process_time(), 0
    for clip in clips:
        request = PreviewRequest(Path("preview.mp4"), side=480)
        list(read_video(Job(clip, (request,), "pyav")))
        size += request.target.stat().st_size
    return (time.process_time() - start) / len(clips), size / 1e6 / len(clips)
