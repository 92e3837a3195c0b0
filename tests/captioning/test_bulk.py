"""`vidcap caption` on many real videos, with a real model."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from support.docs import python_example
from support.lab import WAYS, run
from support.videos import write_video
from vidcap import Captioner, VidcapError
from vidcap.captioning import pace
from vidcap.cli import app
from vidcap.media import pool
from vidcap.support import progress
from vidcap.systems import running
from vidcap.systems.trained import TrainedModel

MODEL = Path(__file__).parents[1] / "released/format-1/model"
COMMAND = ["caption", "v", "--model", str(MODEL)]

KILLED_AT_ITS_THIRD_BATCH = """
import os
from vidcap.systems.trained import TrainedModel
from vidcap.cli import main

caption, calls = TrainedModel.rank, []
def dying(*arguments):
    calls.append(1)
    return os.kill(os.getpid(), 9) if len(calls) == 3 else caption(*arguments)
TrainedModel.rank = dying
main()
"""


@pytest.fixture
def expected(in_a_folder_of_its_own, monkeypatch):
    monkeypatch.setenv("VIDCAP_WORKERS", "1")
    paths = [write_video(Path(f"v/{n}.mp4"), n % 4) for n in range(8)]  # the model's own four clips
    return {path.name: f"it slides {WAYS[n % 4]}" for n, path in enumerate(paths)}


def written():
    records = [json.loads(line) for line in Path("v/out.jsonl").read_text().splitlines()]
    by_name = {record["file_name"]: record.get("caption") for record in records}
    assert len(by_name) == len(records)
    return by_name


def test_a_killed_run_goes_on_and_a_finished_one_loads_no_torch(expected, capsys):
    command = [*COMMAND, "--out", "v/out.jsonl"]
    killed = run(".", sys.executable, "-c", KILLED_AT_ITS_THIRD_BATCH, *command, fails=True)
    assert killed.code == -signal.SIGKILL and 2 <= len(done := written()) < 8
    app(command, standalone_mode=False)
    assert f"{8 - len(done)} captioned, {len(done)} done before" in capsys.readouterr().err
    assert written() == expected
    no_torch = "import sys; sys.modules['torch'] = None; from vidcap.cli import main; main()"
    assert "0 captioned, 8 done before" in run(".", sys.executable, "-c", no_torch, *command).text


@pytest.mark.parametrize("name", ["metadata.jsonl", "metadata.csv"])
def test_the_manual_loads_every_caption_as_a_hugging_face_data_set(expected, name):
    Path("v").rename("clips")
    Path("clips/0.mp4").rename("clips/train_station.mp4")
    Path("clips/test").mkdir()
    Path("clips/1.mp4").rename("clips/test/1.mp4")
    Path("clips/broken.mp4").touch()
    command = ["caption", "clips", "--model", str(MODEL), "--out", f"clips/{name}"]
    with pytest.raises(VidcapError, match="1 of 9"):
        app(command, standalone_mode=False)
    program = python_example("captioning.md", "load_dataset") + "print(sorted(clips['caption']))"
    offline = {"HF_HUB_OFFLINE": 1, "HF_HOME": Path("hub").absolute()}
    loaded = run(".", sys.executable, "-c", program, env=offline)
    assert loaded.out == f"{sorted(expected.values())}\n"


def test_sidecars_and_json_with_a_broken_video(expected, capsys):
    Path("v/broken.mp4").touch()
    with pytest.raises(VidcapError, match=r"1 of 9 videos cannot be used: v/broken\.mp4"):
        app([*COMMAND, "--sidecars", "--json", "--best", "2"], standalone_mode=False)
    *records, broken = json.loads(capsys.readouterr().out)
    assert broken == {"video": "v/broken.mp4", "error": "the file is empty"}
    assert [record["caption"] for record in records] == list(expected.values())
    lines = Path("v/1.txt").read_text().splitlines()
    assert lines == [ranked["caption"] for ranked in records[1]["best"]] and len(lines) == 2
    assert not Path("v/broken.txt").exists()


def test_two_devices_print_a_line_for_each_video_in_order(expected, capsys, monkeypatch):
    Path("v/6.mp4").rename("v/6\n\t.mp4")
    Path("v/7.mp4").rename(os.fsdecode(b"v/7\xe9.mp4"))
    monkeypatch.setenv("VIDCAP_DEVICES", "cpu,cpu")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    systems, caption = set(), TrainedModel.rank
    monkeypatch.setattr(
        TrainedModel, "rank", lambda s, c: systems.add(s) or print("a remark") or caption(s, c)
    )
    app(COMMAND, standalone_mode=False)
    names = [*list(expected)[:6], r"6\n\t.mp4", r"7\xe9.mp4"]
    out, err = capsys.readouterr()
    lines = [f"v/{name}\t{text}" for name, text in zip(names, expected.values(), strict=True)]
    assert out.splitlines() == lines and len(systems) == 2
    assert "captioning: 8/8, " in err and " clips/s, 0:00:00 left" in err


def test_each_thread_sees_only_its_own_device(monkeypatch):
    from vidcap.support import devices

    monkeypatch.setenv("VIDCAP_DEVICES", "cuda:0,cuda:1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "_make_cuda_repeatable", lambda: None)
    monkeypatch.setattr(devices, "_start_cuda", lambda gpu: None)
    monkeypatch.setattr(torch.cuda, "set_device", lambda gpu: None)
    seen = []
    with devices.only_device(torch.device("cuda:1")):
        (other := threading.Thread(target=lambda: seen.extend(devices.devices()))).start()
        other.join()
        assert devices.devices() == [torch.device("cuda:1")]
    assert seen == devices.devices() and len(seen) == 2


def test_a_video_that_hangs_holds_no_other_back(expected, monkeypatch):
    from vidcap.extraction.extractor import Video

    release, run_job = threading.Event(), pool._Worker.run

    def hanging(worker, tag, job):
        assert job.path.name != "2.mp4" or release.wait(60)
        return run_job(worker, tag, job)

    monkeypatch.setattr(pool._Worker, "run", hanging)
    monkeypatch.setattr(pace, "_LONGEST_WAIT", 0.5)
    videos = [Video(name, Path("v", name)) for name in list(expected)[:3]]
    captioned = Captioner.load(MODEL).caption_as_ready(videos, workers=1)
    assert [next(captioned)[0].video for _ in range(2)] == videos[:2]
    release.set()
    assert len(list(captioned)) == 1


@pytest.mark.parametrize(
    ("seconds_for_a_clip", "seconds_for_a_batch", "sizes"),
    [(1 / 64, 1 / 64, [1, 2, 4, 8, 16]), (1, 1 / 64, [1, 2, 3, 3, 3]), (5, 4, [1, 2, 4, 8, 9])],
)
def test_batches_are_prompt_and_stay_batches(
    monkeypatch, seconds_for_a_clip, seconds_for_a_batch, sizes
):
    clock, timer, found = SimpleNamespace(now=0.0), pace.Pace(), []

    def clips():
        while True:
            clock.now += seconds_for_a_clip
            yield SimpleNamespace(features={})

    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: clock.now)
        batches = running.in_batches(clips(), 16, timer.is_due)
        for _ in sizes:
            found.append(len(next(batches)))
            with timer.timing(found[-1]):
                clock.now += seconds_for_a_batch
    assert found == sizes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out a.json", "unknown suffix '.json'"),
        ("--out a.csv --sidecars", "give only one of"),
        ("--every 2", "need --out, --sidecars or --json"),
        ("--every 0 --out a.csv", "seconds above 0"),
        ("--events --shortest nan --sidecars", "seconds above 0"),
        ("--scenes --shortest 2 --sidecars", "--shortest needs --events"),
        ("--scenes --srt --out a.csv", "--out cannot go with --srt"),
        ("--scenes --chapters --sidecars", "--sidecars cannot go with --chapters"),
        ("--replace", "--replace needs --out or --sidecars"),
        ("--best 3 --beam 2", "needs a beam at least as wide"),
    ],
)
def test_options_that_do_not_fit(expected, options, message):
    with pytest.raises(VidcapError, match=message):
        app([*COMMAND, *options.split()], standalone_mode=False)
