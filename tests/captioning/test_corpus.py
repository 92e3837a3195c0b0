"""Many videos, stretch by stretch, with the manual's plugin and with a trained model."""

import json
import sys
import threading
from pathlib import Path

import av
import numpy as np
import pytest

from support.docs import python_example
from vidcap import Captioner, VidcapError, read_dataset, read_frames
from vidcap.captioning.bulk import BLANK
from vidcap.captioning.events import EVENTS_FILE, EventFinder
from vidcap.captioning.spec import CaptionerSpec
from vidcap.cli import app
from vidcap.config.params import architecture
from vidcap.media.stretches import blank_spans
from vidcap.systems.clip import ClipError
from vidcap.systems.running import SystemRunner
from vidcap.training.card import ModelCard, write_card

TRAINED = Path(__file__).parents[1] / "released/format-1/model"
BLACK = np.zeros((96, 128, 3), np.uint8)


def picture(seed, brightest=255):
    blocks = np.random.default_rng(seed).integers(0, brightest, (6, 8, 3), np.uint8)
    return blocks.repeat(16, 0).repeat(16, 1)


def write_frames(path, frames):
    """Eight a second."""
    Path(path).parent.mkdir(exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate=8, options={"preset": "ultrafast"})
        stream.height, stream.width = BLACK.shape[:2]
        for pixels in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        file.mux(stream.encode(None))
    return Path(path)


@pytest.fixture
def corpus(in_a_folder_of_its_own, monkeypatch):
    """Two videos of three shots, of two seconds each. The first one's second shot is black."""
    write_frames("v/a.mp4", np.repeat([picture(0), BLACK, picture(0)], 16, 0))
    write_frames("v/b.mp4", np.repeat([picture(1), picture(2, 20), picture(3, 120)], 16, 0))
    Path("my_systems.py").write_text(python_example("models.md", "class Brightness"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_card(
        Path("bright"), ModelCard(model=architecture("my_systems:Brightness", {}), streams={})
    )
    yield
    sys.modules.pop("my_systems", None)


def caption(options, model="bright"):
    app(["caption", *options.split(), "--model", str(model)], standalone_mode=False)


def spans_read(form):
    clips = read_dataset(form, "v").clips
    return sorted((clip.video, clip.start, clip.end) for clip in clips)


SHOWN = [("a", 0, 2), ("a", 4, 6), ("b", 0, 2), ("b", 2, 4), ("b", 4, 6)]


@pytest.mark.parametrize(("cutting", "name"), [("--every 2", "t.csv"), ("--scenes", "t.jsonl")])
def test_records_read_back_without_blank_and_failed_stretches(corpus, monkeypatch, cutting, name):
    rank, command = SystemRunner.rank, f"v {cutting} --out v/{name}"

    def refusing(runner, clips):
        is_refused = [(clip.path.name, clip.start) == ("b.mp4", 4) for clip in clips]
        rankings = zip(is_refused, rank(runner, clips), strict=True)
        return [ClipError("refused") if refused else ranking for refused, ranking in rankings]

    Path("v/broken.mp4").touch()
    with monkeypatch.context() as patch, pytest.raises(VidcapError, match="2 of 3 videos"):
        patch.setattr(SystemRunner, "rank", refusing)
        caption(command)
    assert spans_read("table") == SHOWN[:-1] and BLANK in Path("v", name).read_text()
    assert read_dataset("table", "v").dropped["clips with no caption"] == 3
    Path("v/broken.mp4").unlink()
    caption(command)
    assert spans_read("table") == SHOWN
    for clip in read_dataset("table", "v").clips:
        frames = read_frames(f"v/{clip.video}.mp4", 2, start=clip.start, end=clip.end)
        assert clip.captions == (f"brightness {frames.pixels.mean():.0f}",)
    monkeypatch.setattr(CaptionerSpec, "load", None)
    caption(command)


def test_sidecars_are_the_subtitles_that_one_video_prints(corpus, capsys):
    write_frames("v/c.mp4", [BLACK] * 16)
    caption("v --every 2 --sidecars --srt")
    assert spans_read("subtitles") == SHOWN  # the same words either side of a blank stay apart
    assert "blank stretches, which get no caption: 2" in capsys.readouterr().err
    caption("v/a.mp4 --every 2 --srt")
    assert capsys.readouterr().out == Path("v/a.srt").read_text()
    assert [cue.start for cue in Captioner.load("bright").cues("v/a.mp4", 2)] == [0, 4]
    assert Captioner.load(TRAINED).cues("v/c.mp4", 2) == []


def test_two_devices_load_once_each_and_share_two_videos(corpus, monkeypatch, capsys):
    monkeypatch.setenv("VIDCAP_DEVICES", "cpu,cpu")
    rank, threads = SystemRunner.rank, {}

    def noting(runner, clips):
        threads.setdefault(runner, set()).add(threading.current_thread())
        return rank(runner, clips)

    monkeypatch.setattr(SystemRunner, "rank", noting)
    caption("v --every 2 --out v/all.jsonl", TRAINED)
    records = [
        r for r in map(json.loads, Path("v/all.jsonl").read_text().splitlines()) if "caption" in r
    ]
    assert sorted((r["file_name"][0], r["start"], r["end"]) for r in records) == SHOWN
    assert [len(used) for used in threads.values()] == [2, 2]  # only the first clips take turns


def test_shortest_bounds_the_events(corpus):
    write_frames("v/a.mp4", np.repeat([picture(0), picture(5, 60), picture(0)], 24, 0))
    finder = EventFinder(recipe=EventFinder.default().recipe, penalty=0.05)  # the shots look alike
    Path("bright", EVENTS_FILE).write_text(finder.model_dump_json(by_alias=True))
    caption("v/a.mp4 --events --out v/t.jsonl")
    assert spans_read("table") == [("a", 0, 3), ("a", 3, 6), ("a", 6, 9)]
    caption("v/a.mp4 --events --shortest 5 --out v/t.jsonl --replace")
    assert spans_read("table") == [("a", 0, 9)]


def test_only_one_flat_colour_throughout_is_blank():
    grain = np.random.default_rng(0).normal((20, 40, 200), 2, (16, *BLACK.shape)).astype(np.uint8)
    small_light = BLACK.copy()
    small_light[40:42, 60:62] = 255
    seconds = {
        "black": [BLACK] * 16,
        "dark": [picture(0, 12)] * 16,
        "grainy blue": grain,
        "a small light": [small_light] * 16,
        "white": [BLACK + 255] * 16,
        "one frame of a picture": [BLACK, picture(0), *[BLACK] * 14],
        "black and then white": [BLACK] * 8 + [BLACK + 255] * 8,
    }
    video = write_frames("a.mp4", np.concatenate(list(seconds.values())))
    names = {(2 * number, 2 * number + 2): name for number, name in enumerate(seconds)}
    assert {names[s] for s in blank_spans(video, list(names))} == {"black", "grainy blue", "white"}
