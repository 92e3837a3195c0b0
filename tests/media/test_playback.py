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
    by_place = dict(read_video(Job(Path(name), requests, "pyav")))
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


def frame_checksums(name):
    """Each decoded frame's, with its time."""
    lines = ffmpeg(f"-i {name} -map 0:V:0 -enc_time_base 1:100 -f framecrc -").decode().splitlines()
    return [(int(line.split(",")[2]), line.split()[-1]) for line in lines if line[0] != "#"]


H264 = "-c:v libx264 -pix_fmt yuv420p -bf 3"
NOTE = "-bsf:v h264_metadata=sei_user_data=086f3693-b7b3-4f2c-9653-21492feee5b8+secret"


@pytest.mark.parametrize(
    ("name", "options", "sound"),
    [
        ("a.mp4", "-c:a aac", ("aac", 44100)),
        ("a.mp4", "-c:a libmp3lame -ac 2 -aspect 2:1", ("mp3", 44100)),
        ("a.mp4", "-c:a aac -output_ts_offset 5", ("aac", 44100)),
        ("a.mp4", "-c:a aac -ac 6", ("aac", 32000)),
        ("a.mp4", "-c:a ac3", ("aac", 32000)),
        ("a.mov", "-c:a pcm_s16le -pix_fmt yuvj420p", ("aac", 32000)),
        ("a.mkv", "-c:a aac -output_ts_offset 5", ("aac", 44100)),
        ("a.mkv", "-c:a libopus", ("aac", 32000)),
        ("a.avi", "-c:a pcm_s16le", ("aac", 32000)),
    ],
)
def test_a_whole_files_pictures_are_copied_and_its_sound_too_if_browsers_know_it(
    name, options, sound
):
    tone = "-f lavfi -i sine=d=4,volume=0:enable='not(between(t,1,2))'"
    ffmpeg(f"{PICTURE.format(3)} {tone} {H264} {NOTE} -metadata title=secret {options} {name}")
    picture, its_sound = preview(name)["streams"]
    checksums = [checksum for _, checksum in frame_checksums(name)]
    assert frame_checksums("preview.mp4") == list(zip(range(0, 300, 10), checksums, strict=True))
    assert (its_sound["codec_name"], int(its_sound["sample_rate"])) == sound
    assert picture["display_aspect_ratio"] == ("2:1" if "aspect" in options else "3:2")
    for stream in (picture, its_sound):
        assert (float(stream["start_time"]), float(stream["duration"])) == pytest.approx(
            (0, 3), abs=0.01
        )
    (segments,) = answers(name, WaveformRequest((30,)))
    loud = [at for at, wave in enumerate(segments.waves) if np.median(np.abs(wave)) > 0.02]
    assert loud_tenths("preview.mp4") == loud and len(loud) == 10
    assert b"secret" in Path(name).read_bytes()
    assert b"secret" not in Path("preview.mp4").read_bytes()


@pytest.mark.parametrize(
    ("sound", "loud"),
    [
        ("-itsoffset 2 -f lavfi -i sine=d=1", range(20, 30)),
        ("-f lavfi -i sine=d=4 -af aselect='not(between(t,1,3))'", [*range(10), *range(30, 40)]),
    ],
)
def test_beside_copied_pictures_late_or_broken_sound_keeps_its_time(sound, loud):
    ffmpeg(f"{PICTURE.format(4)} {sound} {H264} -c:a aac a.mkv")
    assert preview("a.mkv")["streams"][0]["has_b_frames"]
    assert loud_tenths("preview.mp4") == list(loud)


def test_cover_art_is_neither_taken_for_the_picture_nor_copied():
    ffmpeg("-f lavfi -i color=red:size=32x32 -frames:v 1 cover.png")
    art = "-map 0 -map 1 -c:v:0 png -disposition:v:0 attached_pic -c:v:1 libx264"
    ffmpeg(f"-i cover.png {PICTURE.format(1)} {art} -pix_fmt:v:1 yuv420p a.mp4")
    assert len(preview("a.mp4")["streams"]) == 1
    assert frame_checksums("preview.mp4") == frame_checksums("a.mp4")


@pytest.mark.parametrize(
    ("encoding", "remuxing", "shape", "frames"),
    [
        ("-pix_fmt yuv444p", "-i first.mp4", (96, 64), 20),
        ("-pix_fmt yuv420p10le", "-i first.mp4", (96, 64), 20),
        ("-qp 0", "-i first.mp4", (96, 64), 20),
        ("-flags +ildct", "-i first.mp4", (96, 64), 20),
        ("-color_trc arib-std-b67", "-i first.mp4", (96, 64), 20),
        ("-c:v mpeg4", "-i first.mp4", (96, 64), 20),
        ("-s 2000x100 -aspect 20", "-i first.mp4", (640, 32), 20),
        ("-s 640x480 -aspect 4:3 -vf noise=alls=99:allf=t -qp 1", "-i first.mp4", (640, 480), 20),
        ("", "-i first.mp4 -metadata:s:v rotate=90", (64, 96), 20),
        ("", "-i first.mp4 -aspect 3", (192, 64), 20),
        ("", "-ss 0.5 -i first.mp4", (96, 64), 15),  # an edit list hides the first five
        ("", "-i first.mp4 -bsf:v h264_metadata=crop_bottom=32", (96, 32), 20),
    ],
)
def test_what_browsers_would_show_otherwise_or_is_heavy_is_encoded(
    encoding, remuxing, shape, frames
):
    ffmpeg(f"{PICTURE.format(2)} {H264} -preset superfast {encoding} first.mp4")
    ffmpeg(f"{remuxing} -c copy a.mp4")
    (picture,) = preview("a.mp4")["streams"]
    kind = [picture[key] for key in ("codec_name", "profile", "pix_fmt", "has_b_frames")]
    assert kind == ["h264", "High", "yuv420p", 0] and "side_data_list" not in picture
    assert (picture["width"], picture["height"], int(picture["nb_frames"])) == (*shape, frames)


def test_a_preview_of_a_recording_whose_clock_starts_again_has_only_the_spans_frames():
    for colour in ("red", "blue"):
        ffmpeg(f"-f lavfi -i color={colour}:size=96x64:rate=10:duration=2 {colour}.ts")
    Path("a.ts").write_bytes(Path("red.ts").read_bytes() + Path("blue.ts").read_bytes())
    preview("a.ts", (2.5, 3.5))
    frames = ffmpeg_frames("preview.mp4", (64, 96, 3))
    assert frames.mean((1, 2)).argmax(1).tolist() == [2] * 10
