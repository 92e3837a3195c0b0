"""An error of vidcap, a library or the machine stops the work. It is never a broken video's."""

import os
from pathlib import Path

import pytest

from support.videos import write_video
from vidcap import VidcapError, read_frames
from vidcap.cli import app
from vidcap.extraction.stores import hash_videos
from vidcap.media.jobs import Job, PreviewRequest
from vidcap.media.playback import playbacks
from vidcap.media.pool import decode_one
from vidcap.report.previews import filmstrips, write_playable_clips

MODEL = Path(__file__).parents[1] / "released/format-1/model"
PRELUDE = """
import av, ctypes, resource, sys
from av.error import err_check
def leave_little_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 31, 1 << 31))
"""
FAULTS = {
    "TypeError": "av.open = lambda path: None",
    "MemoryError": "av.open = lambda *_, **__: bytearray(1 << 62)",
    "allocate memory": "av.open = lambda *_, **__: leave_little_memory() or err_check(-12)",
    "FilterNotFound": "av.open = lambda *_, **__: err_check(-0x4C4946F8)",
    "libgone": "av.open = lambda *_, **__: ctypes.CDLL('libgone.so')",
    "ModuleNotFoundError": "sys.modules['av.sidedata.sidedata'] = None",
}


@pytest.fixture
def break_decoders(tmp_path, monkeypatch):
    def with_fault(name):
        Path("sitecustomize.py").write_text(PRELUDE + FAULTS[name])
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return with_fault


@pytest.mark.parametrize("fault", FAULTS)
def test_it_is_raised_with_its_cause(break_decoders, fault):
    break_decoders(fault)
    with pytest.raises((RuntimeError, OSError), match=fault):
        read_frames(write_video(Path("a.mp4")))


def command(text):
    return lambda video: app([*text.split(), str(video)], standalone_mode=False)


WORK = {
    "extract": command("extract --backbone flow --on-error skip --out store"),
    "caption": lambda video: command(f"caption --out out.jsonl --model {MODEL}")(video.parent),
    "playback": lambda video: playbacks([video]),
    "filmstrips": lambda video: filmstrips(["a"], hash_videos({"a": video})),
    "previews": lambda video: write_playable_clips(Path("clips"), ["a"], hash_videos({"a": video})),
}


@pytest.mark.parametrize("work", WORK)
def test_nothing_passes_over_it_or_records_it(break_decoders, work):
    break_decoders("TypeError")
    with pytest.raises(RuntimeError, match="TypeError"):
        WORK[work](write_video(Path("videos/a.mp4")))
    assert not Path("store/index.json").exists()
    assert not any("a.mp4" in path.read_text() for path in Path().glob("out.jsonl"))


def test_a_header_that_asks_for_too_much_memory_is_the_videos_fault():
    data = bytearray((video := write_video(Path("a.mp4"))).read_bytes())
    at = data.rindex(b"stts") + 8
    data[at : at + 4] = (1 << 30).to_bytes(4)  # the number of entries in a table
    video.write_bytes(data)
    with pytest.raises(VidcapError, match="cannot be read: Cannot allocate"):
        read_frames(video)


def test_a_preview_that_cannot_be_written_is_not_the_videos_fault():
    video = write_video(Path("a.mp4"))
    Path("file").touch()
    with pytest.raises(OSError, match="file"):
        decode_one(Job(video, (PreviewRequest(Path("file/a.mp4")),)))
