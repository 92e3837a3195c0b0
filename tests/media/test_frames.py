from pathlib import Path

import av
import numpy as np
import pytest

import vidcap
from support.videos import ffmpeg, ffmpeg_frames, write_video
from vidcap.media.probe import probe

SOURCE = "-f lavfi -i testsrc2=size=208x96:rate=20:duration=3"
H264 = "-c:v libx264 -pix_fmt yuv420p -g 16"
KINDS = {
    "plain.mp4": H264,
    "open-gop.mp4": f"{H264} -x264-params open-gop=1",
    "fragmented.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "broadcast.ts": H264,
    "raw.h264": H264,
    "b-frames.avi": "-c:v mpeg4 -bf 2",
    "h264-b-frames.avi": H264,
    "motion-jpeg.avi": "-c:v mjpeg",
    "live.webm": "-c:v libvpx -deadline realtime -live 1",
    "variable-rate.mkv": f"-vf select='gt(n,40)+not(mod(n,5))' -fps_mode vfr {H264}",
    "single.mp4": f"-frames:v 1 {H264}",
    "animated.gif": "",
    "program.mpg": "-r 25",
    "flash.flv": H264,
    "windows.wmv": "",
    "odd-size.mp4": "-vf scale=207:95,setsar=1 -c:v libx264 -pix_fmt yuv444p",
    "narrow.mp4": f"-vf scale=198:94,setsar=1 {H264}",
    "bt709.mp4": f"{H264} -colorspace bt709 -color_primaries bt709 -color_trc bt709",
    "full-range.mp4": "-c:v libx264 -pix_fmt yuvj420p",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
}


def assert_like_ffmpeg(path, count=9, decoders=("decord", "pyav"), tolerance=1.0):
    for decoder in decoders:
        frames = vidcap.read_frames(path, count, decoder=decoder)
        shown = ffmpeg_frames(path, frames.pixels.shape[1:])
        assert len(frames.indices) == min(count, len(shown))
        assert frames.indices[-1] >= 0.85 * (len(shown) - 1)
        errors = np.abs(shown[frames.indices].astype(np.int16) - frames.pixels)
        assert errors.mean((1, 2, 3)).max() <= tolerance, (path, decoder)


@pytest.mark.parametrize("name", KINDS)
def test_frames_are_those_that_ffmpeg_shows(needs_ffmpeg, name):
    ffmpeg(f"{SOURCE} {KINDS[name]} {name}")
    assert_like_ffmpeg(Path(name), decoders=["decord"])


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv"])
def test_a_cut_without_reencoding(needs_ffmpeg, name):
    ffmpeg(f"{SOURCE} {KINDS['open-gop.mp4']} whole.mp4")
    ffmpeg(f"-ss 1.1 -i whole.mp4 -c copy {name}")
    assert_like_ffmpeg(Path(name), decoders=["decord"])


@pytest.mark.parametrize(
    ("degrees", "mirror"), [(90, False), (180, False), (270, False), (0, True)]
)
def test_frames_are_upright(needs_ffmpeg, degrees, mirror):
    pattern = (
        np.random.default_rng(0).integers(0, 255, (4, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    )
    with av.open("turned.mp4", "w") as file:
        stream = file.add_stream("libx264", rate=8)
        stream.height, stream.width = pattern.shape[:2]
        stream.set_display_rotation(degrees, hflip=mirror)
        file.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(pattern, "rgb24")), *stream.encode(None)]
        )
    assert vidcap.read_frames("turned.mp4").pixels.shape[1:3] == (
        (64, 32) if degrees % 180 else (32, 64)
    )
    assert_like_ffmpeg(Path("turned.mp4"), decoders=["decord"])


def test_real_decoder_test_files(needs_ffmpeg, real):
    for path in sorted((real / "videos").iterdir()):
        # FFmpeg's versions place 10-bit chroma differently.
        assert_like_ffmpeg(
            path, 3 if "90" in path.name else 7, ["decord"], 3 if "10bits" in path.name else 1
        )


def test_decord_gives_the_right_frames_of_real_msvd_clips(real):
    for path in sorted((real / "msvd/videos").iterdir())[::24]:
        assert probe(path).suits_decord
        frames = vidcap.read_frames(path, 25)
        with av.open(path) as file:
            every = enumerate(file.decode(video=0))
            right = [frame.to_ndarray(format="rgb24") for n, frame in every if n in frames.indices]
        assert np.abs(np.stack(right).astype(np.int16) - frames.pixels).mean() < 0.5


def test_a_recording_that_starts_between_keyframes(needs_ffmpeg):
    ffmpeg(f"{SOURCE} {H264} whole.ts")
    Path("late.ts").write_bytes(Path("whole.ts").read_bytes()[188 * 40 :])
    assert_like_ffmpeg(Path("late.ts"), decoders=["decord"])


@pytest.mark.parametrize("width", [48, 72, 192, 200])
def test_both_decoders_agree_and_frames_carry_their_times(width):
    path = write_video(Path("a b:c é.mp4").absolute(), frames=16, width=width)
    first, second = (vidcap.read_frames(path, 4, decoder=name) for name in ("decord", "pyav"))
    assert first.indices.tolist() == second.indices.tolist() == [2, 6, 10, 14]
    assert first.seconds.tolist() == [0.25, 0.75, 1.25, 1.75]
    assert np.array_equal(first.pixels, second.pixels)
    assert vidcap.read_frames(path, 160).indices.tolist() == list(range(16))


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv", "a.webm"])
def test_half_a_download_is_reported(needs_ffmpeg, name):
    codec = "-c:v libvpx -deadline realtime" if "webm" in name else f"{H264} -movflags faststart"
    ffmpeg(f"{SOURCE} {codec} {name}")
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(vidcap.VidcapError, match="cut short"):
        vidcap.read_frames(name)
    Path(name).write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))  # room was reserved
    with pytest.raises(vidcap.VidcapError, match=r"cut short|partly downloaded"):
        vidcap.read_frames(name)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-f lavfi -i sine=duration=1", "sound but no picture"),
        (f"-f lavfi -i color=size=8200x16 -frames:v 1 {H264}", "past the limit of 8192"),
        (
            f"-f lavfi -i color=size=16x16:rate=1/3600 -frames:v 14 {H264}",
            "hours is past the limit",
        ),
    ],
)
def test_unusable_files_are_refused_with_the_cause(needs_ffmpeg, arguments, cause):
    ffmpeg(f"{arguments} a.mkv")
    with pytest.raises(vidcap.VidcapError, match=cause):
        vidcap.read_frames("a.mkv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>404" * 99, "not a video"),
        (b"YUV4MPEG2 W20000 H20000 F25:1 C420\nFRAME\n0", "20000x20000 is past the limit"),
    ],
)
def test_files_that_are_not_videos(content, cause):
    Path("a.mp4").write_bytes(content)
    with pytest.raises(vidcap.VidcapError, match=f"a.mp4: .*{cause}"):
        vidcap.read_frames("a.mp4")
