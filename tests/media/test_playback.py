"""Sound, time and shape as players have them: in features, and in the copies for web pages."""

from pathlib import Path

import numpy as np
import pytest

from support.videos import ffmpeg
from vidcap.media.jobs import Job, SoundRequest, WaveformRequest
from vidcap.media.read_video import read_video

pytestmark = pytest.mark.usefixtures("needs_ffmpeg")

PICTURE = "-f lavfi -i testsrc2=size=96x64:rate=10:duration={}"
NOISE = "-f lavfi -i anoisesrc=d=1:r=22050:a=0.3:seed=1"


def answers(name, *requests):
    by_place = dict(read_video(Job(Path(name), requests, "pyav"), lambda: None))
    return [by_place[place] for place in range(len(requests))]


@pytest.mark.parametrize(
    ("channels", "codec"),
    [
        ("stereo|FL=c0|FR=c0", "flac"),
        ("stereo|FL=c0|FR=c0", "pcm_s16le"),  # Matroska does not name the channels of PCM
        ("5.1|FC=c0", "flac"),
        ("5.1|FC=c0", "pcm_s16le"),
        ("5.1(side)|FL=c0|FR=c0|LFE=c0", "flac"),
        ("7.1|FC=c0", "flac"),
        ("hexadecagonal|" + "|".join(f"c{n}=c0" for n in range(16)), "pcm_s16le"),
    ],
)
def test_copies_of_a_sound_in_more_channels_have_its_features(channels, codec):
    ffmpeg(f"{PICTURE.format(1)} {NOISE} -c:v mpeg4 -c:a pcm_s16le mono.mkv")
    ffmpeg(f"-i mono.mkv -c:v copy -af pan={channels} -c:a {codec} copy.mkv")
    (cepstra, segments), (its_cepstra, its_segments) = (
        answers(name, SoundRequest(2), WaveformRequest(1)) for name in ("mono.mkv", "copy.mkv")
    )
    assert np.abs(its_segments.waves[0] - segments.waves[0]).max() < 1e-4
    assert its_cepstra.values == pytest.approx(cepstra.values, abs=0.01)
