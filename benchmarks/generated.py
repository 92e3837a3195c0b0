"""Extraction, training and search on generated clips and captions, with random weights.

These are rows of the other groups, for a machine that has neither the real data nor a network.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np

from benchmarks import extraction, search, training
from benchmarks.common import Row
from benchmarks.synthetic import MA_LSTM, MA_LSTM_STREAMS, synthetic_job
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.support.files import write_text

_CAPTIONED_CLIPS, _CAPTIONS_PER_CLIP, _WORDS = 1200, 40, 2700  # about MSVD's training split


def rows(times: int) -> Iterator[Row]:
    _write_captions(Path("generated/msvd/sents_train_lc_nopunc.txt"))
    with patch.dict(os.environ, VIDCAP_REAL_DATA=str(Path("generated").absolute())):
        yield from _rows(times)


def _rows(times: int) -> Iterator[Row]:
    clips = [_write_clip(Path(f"clip{number}.mp4"), number) for number in range(4 * times)]
    for backbone, count in (("resnet18", 4), ("vgg16", 1)):
        feature = Feature(backbone=backbone, layer="map", frames=25, weights="random")
        yield extraction.row(resolve(feature), clips[: count * times])
    job = partial(synthetic_job, "mam_rnn", {}, [(160, 7, 7, 512)], 32)
    yield from training.compared("MAM-RNN at 160x49x512", job, 8, [(120, 20)], times)
    job = partial(synthetic_job, "ma_lstm", MA_LSTM, MA_LSTM_STREAMS, 64)
    batch = min(16 * times, 128)
    yield from training.compared("MA-LSTM at the paper's sizes", job, batch, [(batch, 8)], times)
    yield from search.rows(times)


def _write_captions(path: Path) -> None:
    """Words are drawn by Zipf's law, as in real captions."""
    random, weights = np.random.default_rng(0), 1 / np.arange(1, _WORDS + 1)
    lengths = random.integers(4, 11, (_CAPTIONED_CLIPS, _CAPTIONS_PER_CLIP))
    words = iter(random.choice(_WORDS, lengths.sum(), p=weights / weights.sum()))
    lines = [
        f"vid{clip}\t" + " ".join(f"word{next(words)}" for _ in range(length)) + "\n"
        for clip, caption_lengths in enumerate(lengths, 1)
        for length in caption_lengths
    ]
    write_text(path, "".join(lines))


def _write_clip(path: Path, seed: int) -> Path:
    """Eight seconds of a sliding pattern, in H.264 at 480x360."""
    blocks = np.random.default_rng(seed).integers(0, 255, (45, 40), np.uint8)
    pattern = blocks.repeat(12, 0).repeat(12, 1)  # the three planes, one above another
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=25, options={"preset": "veryfast"})
        stream.width, stream.height = 480, 360
        for number in range(200):
            frame = av.VideoFrame.from_ndarray(np.roll(pattern, 2 * number, 1), format="yuv420p")
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path
