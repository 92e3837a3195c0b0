"""A span's frames and sound, against ffmpeg."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vidcap
from support.videos import ffmpeg, ffmpeg_frames, write_video
from vidcap.media import decoders, seeking
from vidcap.media.jobs import (
    BadSpan,
    FrameRequest,
    Job,
    MfccRequest,
    Miscounted,
    PreviewRequest,
)
from vidcap.media.probe import probe
from vidcap.media.read_video import read_video
from vidcap.media.sound import Cepstra
from vidcap.media.waves import RATE, aligned_wave

SOURCE = "-f lavfi -i testsrc2=size=96x64:rate=20:duration=8"
H264 = "-c:v libx264 -pix_fmt yuv420p -g 16"
OPEN_GOP = f"{H264} -bf 3 -x264-params open-gop=1:b-adapt=0"
SEEKABLE = {
    "plain.mp4": H264,
    "open-gop.mp4": OPEN_GOP,
    "open-gop.mkv": OPEN_GOP,
    "late.mp4": f"{OPEN_GOP} -output_ts_offset 9.5",
    "variable-rate.mkv": f"-vf select='lt(n,50)+not(mod(n,3))' -fps_mode vfr {OPEN_GOP}",
    "fragmented.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "hevc.mp4": "-c:v libx265 -x265-params keyint=16:open-gop=1:log-level=none:pools=none",
    "vp8.webm": "-c:v libvpx -deadline realtime -g 16",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -g 16",
    "av1.mkv": "-c:v libaom-av1 -usage realtime -cpu-used 8 -g 16",
    "mpeg4.mp4": "-c:v mpeg4 -bf 2 -g 16",
    "mjpeg.mov": "-c:v mjpeg",
    "prores.mov": "-c:v prores",
}
OTHERS = {
    "refreshed.mp4": f"{H264} -x264-params intra-refresh=1",
    "broadcast.ts": OPEN_GOP,
    "b-frames.avi": "-c:v mpeg4 -bf 2",
}
SPANS = [(0, 1.0), (0.76, 2.3), (3.17, 4.02), (3.95, 5.5), (6.33, 7.9)]


def answered(job):
    """As a worker answers, with its second attempt."""
    try:
        return dict(read_video(job))
    except Miscounted:
        return dict(read_video(replace(job, count_by_decoding=True)))


def ffprobe_times(path):
    options = (
        "-v error -select_streams v -of csv=p=0 -show_entries frame=best_effort_timestamp_time"
    )
    lines = subprocess.check_output(["ffprobe", *options.split(), path], text=True).split()
    times = np.array([float(line.strip(",")) for line in lines if line[0].isdigit()])
    return times - times[0]


def assert_spans_like_ffmpeg(path, spans=SPANS, tolerance=1):
    shown, times = ffmpeg_frames(path, (64, 96, 3)), ffprobe_times(path)
    requests = tuple(FrameRequest((4,), window=3, stride=2, span=span) for span in spans)
    together = answered(Job(path, requests))
    for place, (start, end) in enumerate(spans):
        alone = answered(Job(path, requests[place : place + 1]))[0]
        assert np.array_equal(alone.pixels, together[place].pixels)
        (sample,) = alone.samples
        centres = [
            int((times <= start + (n + 0.5) * (end - start) / 4 + 1e-6).sum()) - 1 for n in range(4)
        ]
        assert sample.indices.tolist() == centres
        first, last = (times <= start + 1e-6).sum() - 1, (times < end - 1e-6).sum() - 1
        starts = np.clip(np.array(centres) - 2, first, max(first, last - 4))
        right = shown[np.minimum(starts[:, None] + [0, 2, 4], last)].astype(np.int16)
        errors = np.abs(alone.pixels[alone.windows[sample.window_numbers]] - right).mean((2, 3, 4))
        assert errors.max() <= tolerance


@pytest.mark.parametrize("name", SEEKABLE)
def test_seeking_gives_the_frames_and_motion_clips_that_ffmpeg_shows(
    needs_ffmpeg, name, monkeypatch
):
    ffmpeg(f"{SOURCE} {SEEKABLE[name]} {name}")
    monkeypatch.delattr(decoders, "pyav_frames")  # so that only seeking can answer
    assert_spans_like_ffmpeg(Path(name), tolerance=3 if "prores" in name else 1)


@pytest.mark.parametrize("name", OTHERS)
def test_files_in_which_seeking_is_not_exact_are_read_from_the_start(needs_ffmpeg, name):
    ffmpeg(f"{SOURCE} {OTHERS[name]} {name}")
    assert_spans_like_ffmpeg(Path(name))


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv"])
def test_spans_of_a_cut_without_reencoding(needs_ffmpeg, name):
    ffmpeg(f"{SOURCE} {OPEN_GOP} whole.mp4")
    ffmpeg(f"-ss 1.1 -i whole.mp4 -c copy {name}")
    assert_spans_like_ffmpeg(Path(name), SPANS[:-1])


def test_a_late_span_decodes_only_its_own_stretch(needs_ffmpeg, monkeypatch):
    ffmpeg(f"{SOURCE} {H264} a.mp4")
    decoded, index = [], probe(Path("a.mp4")).seek_index
    monkeypatch.setattr(seeking, "beat", lambda: decoded.append(1))
    list(seeking.chosen_frames(Path("a.mp4"), index, [150, 155]))
    assert 5 < len(decoded) <= 16 + 5


def test_read_frames_takes_a_span_and_trims_a_slight_overrun():
    path = write_video(Path("a.mp4"), frames=80)
    frames = vidcap.read_frames(path, count=4, start=6, end=8)
    assert frames.indices.tolist() == [50, 54, 58, 62] == (8 * frames.seconds).tolist()
    assert np.array_equal(frames.pixels, vidcap.read_frames(path, 80).pixels[50:63:4])
    for end in (10.7, None):
        assert vidcap.read_frames(path, 2, start=8, end=end).indices.tolist() == [68, 76]
    for start, end, cause in [
        (8, 15, "runs past its end, at 10.00 s"),
        (10, 11, "past"),
        (3, 3, "before"),
    ]:
        with pytest.raises(vidcap.VidcapError, match=cause):
            vidcap.read_frames(path, start=start, end=end)


def test_one_span_past_the_end_spoils_no_other():
    spans = [(0, 1), (50, 60)]
    by_place = answered(
        Job(write_video(Path("a.mp4")), tuple(FrameRequest((2,), span=s) for s in spans))
    )
    assert len(by_place[0].pixels) == 2 and isinstance(by_place[1], BadSpan)


CHIRP = "-f lavfi -i aevalsrc=0.3*sin(2*PI*(200+150*t)*t):s=44100:d={}"
SOUNDS = {
    "plain.mp4": f"{CHIRP.format(8)} {H264}",
    "late-start.mkv": f"{CHIRP.format(8)} {H264} -c:a flac -output_ts_offset 9.5",
    "late-sound.mkv": f"-itsoffset 1.5 {CHIRP.format(6.5)} {H264} -c:a flac",
    "short-sound.mp4": f"{CHIRP.format(5)} {H264}",
    "gap.mkv": f"{CHIRP.format(8)} {H264} -c:a pcm_s16le -af aselect='not(between(t,2,3.5))'",
}


@pytest.mark.parametrize("name", SOUNDS)
def test_a_spans_sound_is_what_ffmpeg_plays_then(needs_ffmpeg, name):
    ffmpeg(f"{SOURCE} {SOUNDS[name]} {name}")
    filters = "aresample=async=1:first_pts=0:min_hard_comp=0.02,apad,atrim=end=8"
    played = np.frombuffer(ffmpeg(f"-i {name} -vn -af {filters} -ac 1 -ar {RATE} -f f32le -"), "f4")
    timeline = probe(Path(name)).timeline
    ours = np.concatenate(list(aligned_wave(Path(name), timeline)))
    assert len(ours) == len(played) == 8 * RATE
    for start in range(RATE // 2, 7 * RATE, RATE):  # Matroska's times are whole milliseconds
        shifted = (ours[start + lag :][:RATE] for lag in range(-16, 17))
        assert min(np.abs(wave - played[start:][:RATE]).mean() for wave in shifted) < 0.04
    by_place = answered(Job(Path(name), tuple(MfccRequest((3,), span=span) for span in SPANS)))
    for place, (start, end) in enumerate(SPANS):
        cut = Cepstra()
        cut.add(ours[round(start * RATE) : round(end * RATE)])
        right = cut.pooled(3, 0)
        assert by_place[place].seconds == pytest.approx(start + right.seconds)
        assert by_place[place].values == pytest.approx(right.values, abs=0.01)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_a_preview_plays_only_the_span(needs_ffmpeg, name):
    ffmpeg(f"{SOURCE} {CHIRP.format(8)} {OPEN_GOP} {name}")
    answered(Job(Path(name), (PreviewRequest(Path("preview.mp4"), (3.12, 5.0)),)))
    played, shown = (ffmpeg_frames(path, (64, 96, 3)).astype(int) for path in ("preview.mp4", name))
    nearest = [np.abs(shown - frame).mean((1, 2, 3)).argmin() for frame in played]
    assert nearest == list(range(62, 100))
    sound = ffmpeg(f"-i preview.mp4 -vn -ac 1 -ar {RATE} -f s16le -")
    assert len(sound) / 2 / RATE == pytest.approx(1.88, abs=0.1)
