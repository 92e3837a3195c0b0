"""Late sound, several tracks, a held last frame, rare colour tags and pixels of other shapes."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.videos import ffmpeg
from vidcap import read_frames
from vidcap.media.jobs import DurationRequest, Job, MfccRequest
from vidcap.media.pool import decode_one

pytestmark = pytest.mark.usefixtures("needs_ffmpeg")

PICTURE = ["-f", "lavfi", "-i", "testsrc2=s=192x96:r=10:d=4"]
H264 = ["-c:v", "libx264", "-pix_fmt", "yuv420p"]


def tone(seconds):
    return ["-f", "lavfi", "-i", f"sine=440:d={seconds}"]


def loud_quarters(name):
    (features,) = decode_one(Job(Path(name), (MfccRequest((4,)),)))
    return (features.values[:, 0] > -1250).tolist()  # the level, which is -1308 in silence


@pytest.mark.parametrize(
    ("sound", "right"),
    [
        (["-itsoffset", 2, *tone(2)], [False, False, True, True]),
        (tone(1), [True, False, False, False]),
        ([*tone(4), "-af", "aselect='not(between(t,1,3))'"], [True, False, False, True]),
    ],
)
def test_sound_stays_aligned_with_the_picture(sound, right):
    ffmpeg("", *PICTURE, *sound, *H264, "-c:a", "pcm_s16le", "a.mkv")
    assert loud_quarters("a.mkv") == right


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_default_tracks_are_taken(name):
    others = ["-f", "lavfi", "-i", "color=red:s=64x48:r=1:d=4", "-f", "lavfi", "-i", "anullsrc=d=4"]
    maps = "-map 0 -map 1 -map 2 -map 3 -disposition:0 0 -disposition:1 0"
    marks = f"{maps} -disposition:2 default -disposition:3 default".split()
    ffmpeg("", *others, *PICTURE, *tone(4), *marks, *H264, name)
    for span in ({}, {"start": 1, "end": 2}):
        assert read_frames(name, 2, **span).pixels.shape == (2, 96, 192, 3)
    assert loud_quarters(name) == [True] * 4


@pytest.mark.parametrize("name", ["held.gif", "held.mov"])
def test_a_held_last_frame_counts_for_its_whole_duration(name):
    ffmpeg("", "-f", "lavfi", "-i", "testsrc2=s=64x48:r=10:d=1", "-final_delay", 500, "held.gif")
    ffmpeg("", "-i", "held.gif", "-c", "copy", "held.mov")
    assert decode_one(Job(Path(name), (DurationRequest(),)))[0].duration == pytest.approx(5.9)
    assert read_frames(name, 8).indices.tolist() == [3, *[9] * 7]


def test_every_colour_matrix_is_read():
    """A matrix that FFmpeg cannot convert gives the pixels of the one that stands in for it."""
    ffmpeg("", *PICTURE, *H264, "-t", 0.3, "plain.mp4")
    pixels = {}
    for matrix in range(18):
        tag = f"h264_metadata=matrix_coefficients={matrix}"
        ffmpeg("", "-i", "plain.mp4", "-c", "copy", "-bsf:v", tag, f"{matrix}.mp4")
        pixels[matrix] = read_frames(f"{matrix}.mp4", 3).pixels
    for matrix in (2, 3, 6, *range(11, 18)):
        assert np.array_equal(pixels[matrix], pixels[5]), matrix
    assert np.array_equal(pixels[10], pixels[9]) and not np.array_equal(pixels[9], pixels[5])


TEN_BITS = "format=yuv420p10le"


@pytest.mark.parametrize(
    ("conversion", "tags"),
    [
        (f"t=arib-std-b67:p=bt2020:m=bt2020nc:npl=203,{TEN_BITS}", "arib-std-b67 bt2020 bt2020nc"),
        ("t=smpte2084:p=bt2020:m=bt2020nc:npl=203", "smpte2084 unknown bt2020nc"),
        ("m=ycgco", "bt709 bt709 ycgco"),
    ],
    ids=["HLG", "PQ in 8 bits with no primaries", "YCgCo"],
)
def test_hdr_and_ycgco_look_like_the_video_that_they_were_made_from(conversion, tags):
    """Read as they are stored, their mean errors are above 12."""

    def encode(name, source, filters, tags):
        curve, primaries, matrix = tags.split()
        stated = f"-color_trc {curve} -color_primaries {primaries} -colorspace {matrix}"
        ffmpeg(f"{source} -vf {filters} {stated} -c:v libx264 -crf 10 {name}")

    gradient = "-f lavfi -i gradients=s=320x180:r=5:d=0.4:c0=0x905030:c1=0x306080:seed=1"
    encode("plain.mp4", gradient, "scale=out_color_matrix=bt709,format=yuv420p", "bt709 " * 3)
    encode("other.mp4", "-i plain.mp4", f"zscale={conversion}", tags)
    plain, other = (read_frames(name, 2).pixels.astype(int) for name in ("plain.mp4", "other.mp4"))
    assert np.abs(other - plain).mean() < 6


def test_a_slow_start_does_not_count_against_a_file(tmp_path, monkeypatch):
    """Python's own start takes longer than the deadline."""
    Path("sitecustomize.py").write_text("import time; time.sleep(2.5)")
    ffmpeg("", *PICTURE, *tone(4), *H264, "a.mp4")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}", prepend=os.pathsep)
    monkeypatch.setenv("VIDCAP_DECODE_DEADLINE", "2")
    assert loud_quarters("a.mp4") == [True] * 4


SLOW_LIBROSA = """
import sys, time
sys.addaudithook(lambda event, args: event == "import" and args[0] == "numba" and time.sleep(2.5))
"""


def test_loading_librosa_does_not_count_as_a_hung_decoder(monkeypatch, tmp_path):
    Path("sitecustomize.py").write_text(SLOW_LIBROSA)
    ffmpeg("", *PICTURE, *tone(4), *H264, "a.mp4")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}", prepend=os.pathsep)
    monkeypatch.setenv("VIDCAP_DECODE_DEADLINE", "2")
    assert loud_quarters("a.mp4") == [True] * 4


@pytest.mark.parametrize(("last_two", "shown"), [((5000, 100), 8), ((2000, 2900), 9)])
def test_the_last_frame_after_a_held_one_keeps_its_own_duration(last_two, shown):
    first, *rest = (Image.new("L", (64, 48), 20 * number) for number in range(10))
    first.save("held.gif", save_all=True, append_images=rest, duration=[100] * 8 + [*last_two])
    assert read_frames("held.gif", 1).indices.tolist() == [shown]


@pytest.mark.parametrize(
    ("stored", "pixel_aspect", "name"),
    [("96:96", "2/1", "wide.mp4"), ("240:96", "4/5", "narrow.mkv"), ("144:96", "4/3", "dvd.ts")],
)
def test_pixels_that_are_not_square_get_the_shape_that_a_player_shows(stored, pixel_aspect, name):
    """In grey, since releases of FFmpeg differ by half a pixel in where they put the colours."""
    ffmpeg("", *PICTURE, "-vf", f"hue=s=0,scale={stored},setsar={pixel_aspect}", *H264, name)
    shown = ffmpeg("-i", name, "-vf", "scale=192:96", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    shown = np.frombuffer(shown, np.uint8).reshape(-1, 96, 192, 3)
    # These read every frame, skip some, and seek.
    for options in ({"count": 40}, {"count": 2}, {"count": 2, "start": 2, "end": 3}):
        frames = read_frames(name, **options)
        assert np.abs(frames.pixels.astype(int) - shown[frames.indices]).mean() < 1.5


@pytest.mark.parametrize("pixel_aspect", ["90/1", "ratio=121/120:max=200"])
def test_an_absurd_or_nearly_square_pixel_is_taken_for_square(pixel_aspect):
    ffmpeg("", *PICTURE, "-vf", f"setsar={pixel_aspect}", *H264, "a.mp4")
    assert read_frames("a.mp4", 1).pixels.shape == (1, 96, 192, 3)
