"""What cameras and recorders write: leaps, bare streams, crops, HDR and miswired sound."""

import struct
from pathlib import Path

import numpy as np
import pytest

from support.videos import ffmpeg, ffmpeg_frames
from vidcap import VidcapError, read_frames
from vidcap.media.finding import named_videos
from vidcap.media.jobs import DurationRequest, Job, WaveformRequest
from vidcap.media.pool import decode_one

pytestmark = pytest.mark.usefixtures("needs_ffmpeg")

PICTURE = "-f lavfi -i testsrc2=s=96x64:r=10:d=4"
H264 = "-c:v libx264 -pix_fmt yuv420p"


def duration(name):
    return decode_one(Job(Path(name), (DurationRequest(),)))[0].duration


def waves(name, count):
    return decode_one(Job(Path(name), (WaveformRequest((count,)),)))[0].waves


def pitches(name, count):
    """Of each equal part, to the nearest 100 hertz. Silence has 0."""
    peaks = (np.abs(np.fft.rfft(wave)).argmax() * 16_000 / len(wave) for wave in waves(name, count))
    return [round(peak, -2) for peak in peaks]


def recording(colour, pitch, seconds, start, format):
    picture = f"-f lavfi -i color={colour}:s=96x64:r=25:d={seconds}"
    codecs = "-c:v mpeg2video -bf 2 -c:a mp2" if format == "vob" else f"{H264} -c:a aac"
    sound = f"-f lavfi -i sine={pitch}:d={seconds}"
    return ffmpeg(f"{picture} {sound} {codecs} -output_ts_offset {start} -f {format} -")


@pytest.mark.parametrize(
    ("format", "starts"),
    [
        ("mpegts", (0, 600, 620)),
        ("mpegts", (0, 0, 0)),
        ("mpegts", (30, 0, 50_000)),
        ("vob", (0, 600, 0)),
        ("flv", (0, 600, 0)),
    ],
)
def test_a_recording_is_played_on_where_its_timestamps_leap(format, starts):
    parts = zip(["red", "lime", "blue"], [300, 1000, 3000], [2, 4, 2], starts, strict=True)
    first, *rest = (recording(*part, format) for part in parts)
    header = 13 if format == "flv" else 0
    Path("a.rec").write_bytes(first + b"".join(part[header:] for part in rest))
    assert duration("a.rec") == pytest.approx(8, abs=0.1)
    assert read_frames("a.rec", 8).pixels[:, 0, 0].argmax(1).tolist() == [0, 0, 1, 1, 1, 1, 2, 2]
    assert read_frames("a.rec", 1, start=6.5, end=7).pixels[0, 0, 0].argmax() == 2
    assert pitches("a.rec", 8) == [300] * 2 + [1000] * 4 + [3000] * 2


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("while the sound goes on.ts", "-f lavfi -i sine=d=30 -vf select='not(between(t,2,28))'"),
        ("time lapse.ts", "-vf select='not(mod(n,149))'"),
        ("screen recording.mkv", "-vf select='not(between(t,2,28))'"),
    ],
)
def test_a_picture_that_is_held_is_no_leap(name, inputs):
    encoding = f"-fps_mode vfr {H264} -tune zerolatency"
    ffmpeg(f"-f lavfi -i testsrc2=s=96x64:r=10:d=30 {inputs} {encoding}", name)
    assert read_frames(name, 300).seconds[-1] == pytest.approx(29.9, abs=0.11)


@pytest.mark.parametrize("name", ["a.h264", "a.hevc", "a.m2v"])
def test_a_bare_stream_has_the_rate_that_it_states(name):
    ffmpeg(f"{PICTURE} {name}")
    assert duration(name) == pytest.approx(4)
    assert read_frames(name, 40, start=0.5, end=1.5).indices.tolist() == [*range(5, 15)]


def with_clean_aperture(path, width, height, right, down):
    """The box says how large the picture is, and how far its centre is moved."""
    data = bytearray(path.read_bytes())
    for box in b"moov trak mdia minf stbl stsd avc1".split():
        at = data.index(box, data.rindex(b"moov")) - 4
        (size,) = struct.unpack_from(">I", data, at)
        struct.pack_into(">I", data, at, size + 40)
    box = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, right, 1, down, 1)
    path.write_bytes(data[: at + size] + box + data[at + size :])


@pytest.mark.parametrize("turns", [0, 1])
def test_the_containers_crop_is_made_before_the_picture_is_turned(turns):
    ffmpeg(f"-f lavfi -i testsrc2=s=192x96:r=10:d=4 -vf hue=s=0 {H264} whole.mp4")
    ffmpeg(f"-i whole.mp4 -c copy -metadata:s:v rotate={90 * turns} a.mp4")
    with_clean_aperture(Path("a.mp4"), 160, 64, 8, -4)
    shown = np.rot90(ffmpeg_frames("whole.mp4", (96, 192, 3))[:, 12:76, 24:184], turns, (1, 2))
    for options in ({"count": 40}, {"count": 2}, {"count": 2, "start": 2, "end": 3}):
        frames = read_frames("a.mp4", **options)
        assert np.abs(frames.pixels.astype(int) - shown[frames.indices]).max() <= 2


def test_hdr10_keeps_its_brightness_and_its_highlights():
    nits = np.array([20, 100, 203, 400, 1000, 2000])
    light = (nits / 10_000) ** (2610 / 16384)  # SMPTE ST 2084
    signal = ((3424 + 2413 * 32 * light) / (4096 + 2392 * 32 * light)) ** (2523 / 32)
    luma = np.tile(np.repeat(np.round(64 + 876 * signal), 8), 32)
    np.append(luma, [512] * (luma.size // 2)).astype("<u2").tofile("a.yuv")
    tags = "-color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc"
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(40000000,50)"
    x265 = f"-c:v libx265 -x265-params lossless=1:master-display={display}"
    ffmpeg(f"-s 48x32 -pix_fmt yuv420p10le -i a.yuv {tags} {x265} a.mp4")
    greys = read_frames("a.mp4", 1).pixels[0, 0, 4::8, 1].astype(int)
    assert greys[0] == pytest.approx(255 * (20 / 203) ** (1 / 2.4), abs=2)
    assert (np.diff(greys) >= 4).all() and greys[-1] < 255


@pytest.mark.parametrize(
    ("channels", "codec"),
    [
        ("TONE|-TONE", "pcm_s16le"),
        ("TONE|-0.9*TONE", "aac"),
        ("TONE|TONE*sgn(2-t)", "pcm_s16le"),
        ("TONE|-TONE|0|0|0|0", "pcm_s16le"),
    ],
)
def test_channels_in_opposite_phase_are_as_loud_as_in_phase(channels, codec):
    sound = channels.replace("TONE", "0.4*sin(2*PI*500*t)")
    ffmpeg(f"{PICTURE} -f lavfi -i aevalsrc={sound}:d=4 {H264} -c:a {codec} a.mov")
    levels = [wave.std() for wave in waves("a.mov", 4)]
    assert levels == pytest.approx([0.4 / 2**0.5] * 4, rel=0.1)


@pytest.mark.parametrize("name", ["a.flv", "a.wmv", "a.mxf"])
def test_half_a_download_is_refused(name):
    ffmpeg(f"{PICTURE} -f lavfi -i sine=d=4:r={44_100 if 'flv' in name else 48_000} -r 25 {name}")
    assert duration(name) == pytest.approx(4, abs=0.1)
    Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size // 2])
    with pytest.raises(VidcapError, match="cut short"):
        read_frames(name)


def test_a_live_recording_that_was_stopped_is_read():
    whole = ffmpeg(f"{PICTURE} -f lavfi -i sine=d=4 -f flv -")
    Path("a.flv").write_bytes(whole[: len(whole) // 2])
    assert 1 < duration("a.flv") < 3


def test_tags_need_not_be_utf8():
    title = b"title=caf\xe9".decode(errors="surrogateescape")
    ffmpeg(f"{PICTURE} -metadata {title} -metadata:s:v {title} {H264} a.mkv")
    assert b"caf\xe9" in Path("a.mkv").read_bytes()
    assert len(read_frames("a.mkv", 3).pixels) == 3


def test_a_folders_camera_files_are_found():
    for name in ("a.dv", "b.h264", "c.m2v", "d.MOD", "e.264", "f_1.264.mp4", "notes.txt"):
        Path(name).touch()
    assert list(named_videos([Path()])) == ["a", "b", "c", "d", "e.264", "f_1.264"]
