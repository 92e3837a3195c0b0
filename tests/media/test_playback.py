"""Sound, time and shape as players have them: in features, and in the copies for web pages."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.videos import ffmpeg, ffmpeg_frames
from vidcap.media.jobs import Job, MfccRequest, PreviewRequest, WaveformRequest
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
        answers(name, MfccRequest((2,)), WaveformRequest((1,))) for name in ("mono.mkv", "copy.mkv")
    )
    assert np.abs(its_segments.waves[0] - segments.waves[0]).max() < 1e-4
    assert its_cepstra.values == pytest.approx(cepstra.values, abs=0.01)


def preview(name, span=None):
    """What ffprobe says of it."""
    answers(name, PreviewRequest(Path("preview.mp4"), span))
    command = "ffprobe -v error -show_streams -show_format -show_chapters -of json preview.mp4"
    return json.loads(subprocess.check_output(command.split()))


def loud_tenths(name):
    """The tenths of a second in which ffmpeg plays sound."""
    raw = ffmpeg(f"-i {name} -af aresample=async=1:first_pts=0 -ac 1 -ar 8000 -f f32le -")
    wave = np.frombuffer(raw, "f4")
    tenths = wave[: len(wave) // 800 * 800].reshape(-1, 800)
    return np.flatnonzero(np.median(np.abs(tenths), 1) > 0.02).tolist()


@pytest.mark.parametrize(
    ("sound", "span", "loud"),
    [
        ("-itsoffset 2 -f lavfi -i sine=d=1", None, range(20, 30)),
        ("-itsoffset 2 -f lavfi -i sine=d=1", (1.5, 2.7), range(5, 12)),
        ("-f lavfi -i sine=d=4 -af aselect='not(between(t,1,3))'", (2, 4), range(10, 20)),
        ("-f lavfi -i sine=d=4", (3, 3.5), range(5)),
        ("-f lavfi -i sine=d=1", (3, 4), []),
    ],
)
def test_a_previews_sound_comes_when_it_does_in_the_file(sound, span, loud):
    ffmpeg(f"{PICTURE.format(4)} {sound} -c:v mpeg4 -g 5 -c:a pcm_s16le a.mkv")
    preview("a.mkv", span)
    assert loud_tenths("preview.mp4") == list(loud)


@pytest.mark.parametrize(("rotation", "shape"), [(0, 16 / 9), (90, 9 / 16)])
def test_a_preview_has_the_shape_that_players_show(rotation, shape):
    ffmpeg("-f lavfi -i testsrc2=size=720x576:duration=0.1 -aspect 16:9 -c:v mpeg4 pal.mp4")
    ffmpeg(f"-i pal.mp4 -c copy -metadata:s:v rotate={rotation} a.mp4")
    (picture,) = preview("a.mp4")["streams"]
    assert picture["width"] / picture["height"] == pytest.approx(shape, abs=0.01)
    assert picture.get("sample_aspect_ratio", "1:1") == "1:1"


@pytest.mark.parametrize("span", [None, (1.0, 1.05)])
def test_a_preview_holds_nothing_of_its_file_but_the_clip(span):
    Path("a.srt").write_text("1\n00:00:00,000 --> 00:00:02,000\nsecret\n")
    tags = "-metadata title=secret -metadata:s handler_name=secret -metadata location=+48.8+002.2/"
    tracks = "-map 0 -map 0 -map 1 -map 1 -map 2 -c:s mov_text -pix_fmt yuv420p"
    ffmpeg(f"{PICTURE.format(2)} -f lavfi -i sine=d=3 -i a.srt {tracks} {tags} a.mp4")
    probed = preview("a.mp4", span)
    assert [stream["codec_name"] for stream in probed["streams"]] == ["h264", "aac"]
    for stream in probed["streams"]:
        assert float(stream["duration"]) == pytest.approx(0.05 if span else 2, abs=0.002)
    assert "location" not in probed["format"]["tags"]
    assert b"secret" not in Path("preview.mp4").read_bytes()


def test_a_preview_of_a_recording_whose_clock_starts_again_has_only_the_spans_frames():
    for colour in ("red", "blue"):
        ffmpeg(f"-f lavfi -i color={colour}:size=96x64:rate=10:duration=2 {colour}.ts")
    Path("a.ts").write_bytes(Path("red.ts").read_bytes() + Path("blue.ts").read_bytes())
    preview("a.ts", (2.5, 3.5))
    frames = ffmpeg_frames("preview.mp4", (64, 96, 3))
    assert frames.mean((1, 2)).argmax(1).tolist() == [2] * 10
