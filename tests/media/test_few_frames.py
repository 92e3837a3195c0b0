"""Taking few frames gives the very pixels of reading every frame."""

import numpy as np
import pytest

from support.videos import ffmpeg
from vidcap import read_frames

ENCODINGS = {
    "pyramid.mp4": "-x264-params bframes=5:b-adapt=0:b-pyramid=normal",
    "open.mkv": "-x264-params bframes=3:b-adapt=0:open-gop=1:keyint=12",
    "interlaced.mov": "-flags +ildct -x264-params bframes=3:b-adapt=0",
    "bt709.mp4": "-colorspace bt709 -x264-params bframes=3:b-adapt=0",
    "bt2020.mp4": "-colorspace bt2020nc -x264-params bframes=3:b-adapt=0",
    "fcc.avi": "-colorspace fcc",
    "240m.avi": "-colorspace smpte240m",
    "bt709.avi": "-colorspace bt709",
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_few_frames_equal_those_of_a_full_reading(name, needs_ffmpeg):
    source = ["-f", "lavfi", "-i", "testsrc2=s=192x96:r=25:d=3", "-pix_fmt", "yuv420p"]
    ffmpeg("", *source, "-c:v", "libx264", *ENCODINGS[name].split(), name)
    every, few = read_frames(name, 1000), read_frames(name, 7)
    assert len(every.pixels) == 75 and np.array_equal(few.pixels, every.pixels[few.indices])
    assert np.array_equal(read_frames(name, 1000, decoder="pyav").pixels, every.pixels)
