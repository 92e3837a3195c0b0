"""A folder of numbered pictures is a clip, wherever a video file is."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import vidcap
from support.lab import Lab
from support.videos import ffmpeg, write_video
from vidcap.cli import app
from vidcap.config.params import load_params
from vidcap.extraction.stores import hash_videos
from vidcap.media.finding import named_videos, video_digest
from vidcap.media.jobs import FrameRequest
from vidcap.media.stretches import equal_spans
from vidcap.planning import layout
from vidcap.planning.prepare import prepare
from vidcap.report.clip_jobs import answers_by_clip
from vidcap.steps.extract import make_store


def write_frames(folder, name="{}.png", numbers=range(1, 13)):
    """Each is as bright as ten times its number."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.new("RGB", (32, 24), (10 * number,) * 3).save(Path(folder, name.format(number)))


@pytest.mark.parametrize("name", ["{}.png", "img_{:05}.JPG", "v2 frame {}_rgb.webp"])
def test_frames_come_in_the_order_of_their_numbers(name):
    write_frames("clip", name)
    write_frames("clip", "flow_x_{:05}.jpg")
    write_frames("clip", "cover.png", [25])
    frames = vidcap.read_frames("clip", 4)
    assert frames.indices.tolist() == [1, 4, 7, 10]
    assert np.allclose(frames.pixels.mean((1, 2, 3)), [20, 50, 80, 110], atol=2)


def test_a_span_needs_the_rate():
    write_frames("clip")
    frames = vidcap.read_frames("clip", start=1, end=2, frame_rate=5)
    assert frames.indices.tolist() == [5, 6, 7, 8, 9]
    assert frames.seconds == pytest.approx([1, 1.2, 1.4, 1.6, 1.8])
    for rate in (None, 0, float("nan")):
        with pytest.raises(vidcap.VidcapError, match="frame_rate"):
            vidcap.read_frames("clip", start=0, end=0.2, frame_rate=rate)
    with pytest.raises(vidcap.VidcapError, match="frame_rate"):
        equal_spans(Path("clip"), 0.2)


def test_extracting_by_time_needs_the_rate_even_where_features_are_cached():
    def extract(*more):
        arguments = ["extract", "clip", "--backbone", "flow", "--fps", "1", "--out", "store"]
        return CliRunner().invoke(app, [*arguments, "--on-error", "skip", *more])

    write_frames("clip")
    for rate, rows in {"25": 1, "4": 3, "2": 6}.items():
        assert extract("--frame-rate", rate).exit_code == 0
        assert len(vidcap.FeatureStore("store")["clip"]) == rows
    assert "--frame-rate" in str(extract().exception)


def test_each_sets_rate_reaches_its_stores_and_the_report(tmp_path, monkeypatch):
    lab = Lab.create(tmp_path / "lab", 5)
    monkeypatch.chdir(lab.folder)
    write_frames(lab.root / "a")
    lab.edit_captions("caption,split\n", "caption,split,start,end\na,it glows,train,1,2\n")
    write_frames("other/b", numbers=range(2, 22))
    Path("other/captions.csv").write_text("video,caption,start,end\nb,it glows,1,2\n")
    lab.set("dataset.also_test.more", {"format": "table", "root": "other"})
    lab.set("features.motion.frames", 25)
    for setting, rate in {"dataset.frame_rate": 5, "dataset.also_test.more.frame_rate": 2}.items():
        with pytest.raises(vidcap.VidcapError, match=f"{setting} is missing"):
            prepare(load_params(layout.PARAMS))
        lab.set(setting, rate)
    prepare(load_params(layout.PARAMS))
    make_store("motion")
    assert lab.store().with_times("a@1-2").seconds == pytest.approx([1, 1.2, 1.4, 1.6, 1.8])
    assert lab.store().with_times("more:b@1-2").seconds == pytest.approx([1, 1.5])
    requests = {"a@1-2": FrameRequest((9,), span=(1, 2))}
    ((_, stills),) = answers_by_clip("stills", requests, layout.read_videos())
    assert stills.samples[0].indices.tolist() == [5, 6, 7, 8, 9]


def test_they_are_the_frames_of_the_video_that_they_were_taken_from(needs_ffmpeg):
    Path("clip").mkdir()
    ffmpeg(f"-i {write_video(Path('a.mp4'), frames=20)} clip/%03d.png")
    ours, theirs = vidcap.read_frames("clip", 5), vidcap.read_frames("a.mp4", 5)
    assert ours.indices.tolist() == theirs.indices.tolist()
    assert np.abs(ours.pixels.astype(int) - theirs.pixels).mean() < 4


def test_a_videos_thumbnails_and_frames_are_no_more_clips():
    write_video(Path("all/videos/video1.mp4"))
    write_frames("all/frames/video1")
    write_frames("all/thumbnails", "video{}.jpg", [1, 2])
    write_video(Path("all/videos/video2.mp4"))
    write_video(Path("all/videos/1.mp4"))
    write_frames("all/docs", "figure{}.png", [1])
    write_frames("all/videos", "still{}.jpg")
    write_frames("all/more/other")
    videos = ["videos/1", "videos/video1", "videos/video2"]
    assert list(named_videos([Path("all")])) == [*videos, "more/other"]
    assert list(named_videos([Path("all/more/other")])) == ["other"]


def test_unusable_folders_are_refused_with_the_cause():
    write_frames("two", "left{}.png")
    write_frames("two", "right{}.png")
    write_frames("broken")
    Path("broken/7.png").write_text("<html>")
    Path("empty").mkdir()
    for folder, cause in {"two": "left#.*right#", "broken": "7.png", "empty": "numbered"}.items():
        with pytest.raises(vidcap.VidcapError, match=cause):
            vidcap.read_frames(folder)


@pytest.mark.parametrize("numbers", [[1, 2, 3, 24], [1, 2, 5, 9, 10, 16, 24], [0, 2, 4, 6, 24]])
def test_a_folder_with_most_frames_missing_is_refused(numbers):
    write_frames("clip", numbers=numbers)
    with pytest.raises(vidcap.VidcapError, match=f"missing: {len(numbers)} of"):
        vidcap.read_frames("clip")


@pytest.mark.parametrize("numbers", [range(0, 25, 5), [1, 2, 4, 5], [20, 21, 22], [0, 3, 11, 25]])
def test_frames_that_were_picked_from_a_video_are_whole(numbers):
    write_frames("clip", numbers=numbers)
    assert len(vidcap.read_frames("clip").pixels) == len(numbers)


def test_the_key_follows_the_pictures():
    def key(folder, rate=None):
        return hash_videos({"id": Path(folder)}, frame_rates={Path(folder): rate}).hashes["id"]

    write_frames("a")
    write_frames("b", "frame{:04}.png")
    assert key("a") == key("b") == key("a", 25) == video_digest(Path("a")) != key("a", 5)
    assert key(write_video(Path("c.mp4")), 5) == key("c.mp4")
    Image.new("RGB", (32, 24), "red").save("b/frame0003.png")
    assert key("a") != key("b")


def test_a_table_may_name_folders(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    (lab.root / "clip0.mp4").unlink()
    write_frames(lab.root / "clip0")
    lab.set("features.sound", {"backbone": "mfcc"})
    lab.extract()
    assert len(lab.store()["clip0"]) == 3 and len(lab.store("sound")["clip0"]) == 0
