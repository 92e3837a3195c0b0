"""Finding events: in features, in the pipeline, from the command and on the page."""

import json
from pathlib import Path

import av
import numpy as np
import pytest

from support.browser import Browser
from support.lab import Lab
from vidcap.captioning.events import EventFinder, fit_finder
from vidcap.media.jobs import Features
from vidcap.scoring.dense import Event
from vidcap.store.recipe import Recipe

RECIPE = Recipe(backbone="flow", fps=1)
WAYS = {"down": (2, 0), "up": (-2, 0), "right": (2, 1), "left": (-2, 1)}


def features_of(lengths, seed=0, fps=1, noise=0.3):
    """Each stretch of those seconds has a mean of its own."""
    chance = np.random.default_rng(seed)
    means = np.repeat(chance.normal(size=(len(lengths), 32)), np.multiply(lengths, fps), 0)
    seconds = (np.arange(len(means)) + 0.5) / fps
    return Features(means + chance.normal(0, noise, means.shape), seconds, (0.0, sum(lengths)))


@pytest.mark.parametrize("fps", [1, 4])
def test_events_lie_between_changes_at_any_rate(fps):
    finder = EventFinder(recipe=RECIPE)
    assert finder.spans(features_of([8, 30, 12], fps=fps)) == [(0, 8), (8, 38), (38, 50)]
    assert finder.spans(features_of([90], fps=fps)) == [(0, 90)]
    assert finder.spans(features_of([1], fps=fps)) == [(0, 1)]


def test_the_defaults_take_a_small_change_for_an_event_only_among_short_ones():
    def ends(lengths, directions):
        """The squared distance between directions 0 and 1 is 0.45, and 2 is far from both."""
        means = np.array([[1, 0, 0], [0.775, 0.632, 0], [0, 0, 1]]) ** 2
        values = np.repeat(means[directions], lengths, 0)
        video = Features(values, np.arange(len(values)) + 0.5, (0.0, len(values)))
        return [end for _, end in EventFinder(recipe=RECIPE).spans(video)]

    assert ends([3, 3, 3, 4, 4], [0, 1, 2, 0, 1]) == [3, 6, 9, 13, 17]
    assert ends([3, 3, 40, 4, 4], [0, 1, 2, 0, 1]) == [6, 46, 54]


def test_a_long_video_is_searched_in_windows_and_no_change_is_lost(monkeypatch):
    lengths = [200, 99, 3, 98, 1500, 4, 296, 5, 401, 3]
    search, rows = EventFinder._search, []
    monkeypatch.setattr(
        EventFinder, "_search", lambda f, v, *rest: rows.append(len(v)) or search(f, v, *rest)
    )
    spans = EventFinder(recipe=RECIPE).spans(features_of(lengths, noise=0.1))
    assert [end - start for start, end in spans] == lengths
    assert max(rows) == 400 and sum(rows) <= 2 * sum(lengths)


def test_a_video_without_features_is_one_event():
    silent = Features(np.zeros((0, 78)), np.zeros(0), (0.0, 60.0))
    assert EventFinder(recipe=RECIPE).spans(silent) == [(0, 60)]


def test_the_fit_finds_events_that_are_shorter_than_the_default():
    features = {f"{number}": features_of([2] * 12, number) for number in range(5)}
    true = [Event(start, start + 2, "") for start in range(0, 24, 2)]
    fitted = fit_finder(RECIPE, features, dict.fromkeys("012", true), {"3": true})
    right = [(event.start, event.end) for event in true]
    assert fitted.spans(features["4"]) == right != EventFinder(recipe=RECIPE).spans(features["4"])


def write_long_video(path, seed):
    """A pattern that slides one way after another, with no cut. Return the events."""
    chance, events, start = np.random.default_rng(seed), [], 0
    pattern = chance.integers(0, 255, (6, 6, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=8, options={"preset": "ultrafast"})
        stream.width = stream.height = 48
        for way in chance.permutation([*WAYS]):
            seconds = int(chance.choice([2, 3, 6]))
            for _ in range(8 * seconds):
                pattern = np.roll(pattern, *WAYS[way])
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pattern, format="rgb24")))
            events.append((start, start := start + seconds, f"the pattern slides {way}"))
        file.mux(stream.encode(None))
    return events


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab.create(tmp_path_factory.mktemp("events") / "lab", 0)
    rows = ["video,start,end,caption,split"]
    for number, split in enumerate(["train"] * 4 + ["val", "test", "test"]):
        for start, end, caption in write_long_video(lab.root / f"long{number}.mp4", number):
            rows.append(f"long{number},{start},{end},{caption},{split}")
    (lab.root / "captions.csv").write_text("\n".join(rows))
    lab.set("features.timeline", {"backbone": "flow", "fps": 2, "size": 32})
    row = {"model": "nearest", "streams": ["timeline", "motion"], "events": "found"}
    lab.set("experiments", {"one": row})
    lab.printed = lab.run("dvc", "repro").out
    return lab


def test_found_events_beat_both_baselines_in_the_table(lab):
    table = lab.printed.partition("## Dense test scores")[2].splitlines()
    header, *rows = ([c.strip() for c in line.split("|")] for line in table if line[:2] == "| ")
    soda = {row[1]: float(row[header.index("SODA_c")]) for row in rows[1:]}
    baselines = soda["one, equal stretches"], soda["one, scenes"]
    assert soda["one, given times"] >= soda["one, found events"] > max(baselines)
    dense = json.loads((lab.folder / "reports/results.json").read_text())["one"]["dense"]
    assert dense["F1@0.7"] == 1 and "Dense validation scores" in lab.printed

    table = (lab.root / "captions.csv").read_text().splitlines()
    Path("test.csv").write_text(
        "\n".join(line for line in table if line.endswith(("split", "test")))
    )
    files = lab.folder / "results/one/events/seed-1.json", Path("test.csv").absolute()
    scored = json.loads(lab.run("vidcap", "score", *files, "--dense", "--json").out)
    assert scored["SODA_c"] == pytest.approx(dense["SODA_c"])


def test_the_command_gives_the_events_that_were_scored(lab):
    scored = json.loads((lab.folder / "results/one/events/seed-1.json").read_text())["results"]
    before = lab.cached()
    video = lab.root / "long6.mp4"
    printed = lab.run("vidcap", "caption", video, "--events", "--model", "models/one", "--json").out
    served = [
        {"timestamp": [event["start"], event["end"]], "sentence": event["caption"]}
        for event in json.loads(printed)
    ]
    assert served == scored["long6"] and lab.cached() == before


def test_the_page_plays_an_event_of_the_timeline(lab):
    with Browser() as browser:
        page = browser.open(lab.folder / "reports/index.html")
        page.select_option("#long-video", "long6")
        true, found = (lane.locator("button") for lane in page.locator(".lane").all())
        assert true.count() == found.count() == 4
        assert abs(true.last.bounding_box()["x"] - found.last.bounding_box()["x"]) < 12
        found.nth(1).click()
        scored = json.loads((lab.folder / "results/one/events/seed-1.json").read_text())
        end = scored["results"]["long6"][1]["timestamp"][1]
        page.wait_for_function(f"(p => p.paused && p.currentTime >= {end})($('video'))")
        assert page.evaluate("$('video').currentTime") < end + 1.5


def test_decoding_again_extracts_nothing(lab):
    ran = lab.run("dvc", "repro", "--force", "--single-item", "decode@one")
    assert "cached" in ran.text and ran.extracted == 0


def test_events_need_a_feature_by_time(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.set("experiments.one.events", "found")
    assert "no test clip has a start" in lab.run("dvc", "repro", "prepare", fails=True).text
    table = "".join(
        f"clip{n},0,0.5,it slides,{s}\n" for n, s in enumerate(["train", "val", "test"])
    )
    (lab.root / "captions.csv").write_text("video,start,end,caption,split\n" + table)
    assert "fps: 1" in lab.run("dvc", "repro", "prepare", fails=True).text
    with (lab.root / "captions.csv").open("a") as file:
        file.write("clip0,0.5,1,it stops,test\n")
    assert "several splits" in lab.run("dvc", "repro", "prepare", fails=True).text
