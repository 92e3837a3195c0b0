"""One trained workspace, used as people use it: through `dvc`, `vidcap` and a browser."""

import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vidcap
from support.docs import commands
from support.lab import FLOW, TINY, Lab, contents
from support.videos import write_video
from vidcap.media import pool

ODD_ID = "=<img src=x onerror=alert(1)> & $5_%"
ODD_CAPTION = r"</script><b id=injected>it</b> slides \input{x} =1+1"
STREAMS = ["regions", "motion", "audio"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab.create(tmp_path_factory.mktemp("product") / "lab", 20)
    write_video(lab.root / "clip0.mp4", 0, tone=440)
    write_video(lab.root / f"{ODD_ID}.mp4", 40, tone=880)
    with (lab.root / "captions.csv").open("a") as table:
        csv.writer(table).writerows(
            [(ODD_ID, ODD_CAPTION, "test"), ("absent", "it is gone", "test")]
        )
    lab.set("features.regions", FLOW | {"layer": "map", "grid": 3})
    lab.set("features.audio", {"backbone": "mfcc", "frames": 3})
    one = {"model": "ma_lstm", "streams": STREAMS, "train": {"seeds": [1, 2]}}
    two = {"model": "mam_rnn", "streams": ["regions"], "embeddings": "learned"}
    lab.set("experiments", {"one": one | TINY, "two": two | TINY})
    lab.set("train", {"epochs": 50, "min_count": 1, "learning_rate": 0.02})
    lab.set("report", {"against": "two", "tables": {"mam-rnn-1": {"MAM-RNN": "two"}}})
    lab.printed = lab.run("dvc", "repro").out
    lab.commit()
    return lab


def test_the_tables(lab):
    table = (lab.folder / "reports/results.md").read_text()
    assert table in lab.printed
    for part in (
        "one (a",
        "±",
        "5 of 6 test",
        "Learned word embeddings",
        "(53.9)",
        "Other features: flow",
        "Signature",
    ):
        assert part in table
    scores = json.loads((lab.folder / "reports/results.json").read_text())
    rows = list(csv.DictReader((lab.folder / "reports/results.csv").open()))
    assert [float(r["score"]) for r in rows] == pytest.approx(
        [100 * s for own in scores.values() for s in own.values()], abs=1e-3
    )
    said = json.loads((lab.folder / "results/one/captions/seed-1.json").read_text())
    assert [each["caption"].split()[-1] for each in said[1:]] == ["left", "right", "up", "down"]


def test_a_second_run_is_only_prepare_and_check_passes(lab):
    assert lab.run("dvc", "repro").stages == {"prepare"}
    said = lab.run("vidcap", "check").out
    assert "train: 12 clips, 12 captions, 12 videos here" in said
    assert "1 of 22 clips have no video" in said and "motion: up to 101.1 kB" in said


def test_a_raw_video_and_its_stored_features_give_the_same_caption(lab, monkeypatch):
    captioner = vidcap.Captioner.load(lab.folder / "models/one", seed=1)
    stored = json.loads((lab.folder / "results/one/captions/seed-1.json").read_text())
    for entry in stored[:3]:  # the first has sound, and the others are silent
        assert captioner.caption(lab.root / f"{entry['image_id']}.mp4") == entry["caption"]
    jobs, run = [], pool._Worker.run
    monkeypatch.setattr(
        pool._Worker, "run", lambda worker, tag, job: jobs.append(job) or run(worker, tag, job)
    )
    for name, features in zip(STREAMS, captioner.features(lab.root / "clip4.mp4"), strict=True):
        assert np.array_equal(features.values, lab.store(name)["clip4"])
    assert len(jobs) == 1


def test_captioning_a_folder_away_from_the_workspace(lab, tmp_path):
    elsewhere = Lab(tmp_path)
    shutil.copytree(lab.folder / "models/one", "model")
    for seed in (0, 1):
        write_video(Path(f"new/{seed}.mp4"), seed + 100)
    Path("new/broken.mp4").touch()
    ran = elsewhere.run(
        "vidcap", "caption", "new", "--model", "model", "--json", "--best", 3, fails=True
    )
    found = json.loads(ran.out)
    assert [each["video"] for each in found] == ["new/0.mp4", "new/1.mp4", "new/broken.mp4"]
    assert found[2]["error"] == "the file is empty"
    scores = [each["score"] for each in found[0]["best"]]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)
    assert "new/broken.mp4: the file is empty" in ran.text


def test_subtitles(lab):
    from vidcap.captioning.subtitles import to_subtitles
    from vidcap.scoring.dense import Event

    video = write_video(Path("long.mp4").absolute(), 0, frames=34)
    printed = lab.run("vidcap", "caption", video, "--model", "models/two", "--every", 2).out
    ranked = vidcap.Captioner.load(lab.folder / "models/two").cues(video, 2)
    cues = [Event(cue.start, cue.end, cue.captions[0].text) for cue in ranked]
    is_one_cue = cues[0].caption == cues[1].caption
    assert printed == to_subtitles([replace(cues[0], end=4.25)] if is_one_cue else cues, "vtt")
    assert to_subtitles(cues, "vtt").splitlines()[:4] == [
        "WEBVTT",
        "",
        "1",
        "00:00:00.000 --> 00:00:02.000",
    ]
    assert to_subtitles(cues, "srt").splitlines()[4:] == [
        "2",
        "00:00:02,000 --> 00:00:04,250",
        cues[1].caption,
    ]


def test_the_explanation(lab, browser, tmp_path):
    targets = [
        part for kind in ("html", "png", "pdf") for part in ("--explain", tmp_path / f"two.{kind}")
    ]
    said = lab.run(
        "vidcap", "caption", lab.root / f"{ODD_ID}.mp4", "--model", "models/two", *targets
    ).out
    assert (
        Path("two.png").read_bytes()[1:4] == b"PNG" and Path("two.pdf").read_bytes()[:4] == b"%PDF"
    )
    page = browser.open(tmp_path / "two.html")
    assert page.inner_text("h1") == f"{ODD_ID}.mp4"
    assert page.locator("#words button").all_inner_texts() == said.split()
    page.uncheck("#heat")
    assert page.locator("img:visible").count() == page.locator("img.regions").count() == 3
    assert page.inner_text("#model") == "Captioned by two (mam_rnn, seed 1)"

    from vidcap.explain.explanation import explain
    from vidcap.explain.writing import write_explanation

    explanation = explain(vidcap.Captioner.load(lab.folder / "models/one"), lab.root / "clip4.mp4")
    write_explanation(explanation, tmp_path / "one.html")
    page = browser.open(tmp_path / "one.html")
    page.locator("#words button").last.click()
    for place, weights in (
        ("#frames", explanation.trace.frames),
        ("#streams", explanation.trace.streams),
    ):
        shown = [int(text[:-1]) for text in page.locator(f"{place} output").all_inner_texts()]
        assert shown == pytest.approx(100 * weights[-1], abs=0.6) and sum(shown) == pytest.approx(
            100, abs=2
        )
    assert shown[-1] == 0  # the clip is silent
    assert "nothing from “audio”" in page.inner_text("#notes") and explanation.view


def test_a_map_of_regions_is_shown_with_the_frame_that_it_is_of(lab, monkeypatch):
    from vidcap.explain import explanation

    captioner, video = vidcap.Captioner.load(lab.folder / "models/two"), lab.root / "clip4.mp4"
    whole = explanation.explain(captioner, video)
    monkeypatch.setattr(explanation, "_MOST_FRAMES", 2)
    fewer = explanation.explain(captioner, video)
    assert np.array_equal(fewer.trace.regions, whole.trace.regions[[0, 2]])
    assert np.array_equal(fewer.frames.indices, whole.frames.indices[[0, 2]])


def test_the_report_page(lab, browser):
    page = browser.open(lab.folder / "reports/index.html")
    assert page.locator("article img").count() == 5 and page.locator(".chart").count() == 3
    assert page.locator(".chart").first.locator("polyline").count() == 3  # one for each seed
    page.select_option("#system", "one")
    for order, reverse in (("best", True), ("worst", False)):
        page.select_option("#order", order)
        scores = [float(text) for text in page.locator(".chosen .score").all_inner_texts()]
        assert scores == sorted(scores, reverse=reverse) and len(set(scores)) > 1
    page.fill("#search", "onerror")
    assert (
        page.inner_text("article h3") == ODD_ID and page.text_content("article li") == ODD_CAPTION
    )
    assert page.locator("#injected").count() == 0
    page.click(".play")
    page.wait_for_function("document.querySelector('video').videoWidth === 48")


def test_the_study(lab, browser, tmp_path):
    study = ("--study", tmp_path / "study")
    lab.run("vidcap", "study", "pages", "--clips", 5, *study)
    assert "holds a study" in lab.run("vidcap", "study", "pages", *study, fails=True).text
    key = json.loads(Path("study/key.json").read_text())
    for group in ("rate", "guess"):
        assert "HUMAN" not in Path(f"study/pages/{group}.html").read_text()
        page = browser.open(tmp_path / f"study/pages/{group}.html")
        page.fill("#rater", "r1")
        page.press("#rater", "Enter")
        page.wait_for_function("document.querySelector('video').videoWidth === 48")
        while page.is_visible("#next"):
            page.wait_for_selector("#loading", state="hidden")
            for name in set(
                page.eval_on_selector_all("[type=radio]", "all => all.map(e => e.name)")
            ):
                is_human = key["systems"][-1] in key["items"][name.rpartition("-")[0]]
                answer = {"rate": (1, 5), "guess": (0, 1)}[group][is_human]
                page.dispatch_event(f"[name='{name}'][value='{answer}']", "click")
            page.click("#next")
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(tmp_path / f"{group}.json")
    files = [tmp_path / "rate.json", tmp_path / "guess.json"]
    table = lab.run("vidcap", "study", "tally", *files, *study).out
    assert "| HUMAN (a reference) | 5.00 | 5.00 | 5.00 | 1.00 |" in table


def as_typed(lab, page, start):
    """The output of each of a page's commands that start so, with this workspace's names."""
    names = {"ma_lstm": "one", "features/frames": "features/motion", "clip0008": "clip8"}
    names["test.json"] = "test.json --subset"  # one test clip here has no video
    return [
        lab.run("sh", "-c", re.sub("|".join(names), lambda name: names[name[0]], command)).out
        for command in commands(page, start)
    ]


def test_the_manuals_commands_for_stores_and_audits(lab):
    names = ("info", "verify", "export", "import", "prune")
    upkeep = tuple(f"vidcap store {name}" for name in names)
    info, verified, _, _, _, repaired = as_typed(lab, "store.md", upkeep)
    assert "3 x 3 x 3 x" in info and "all 21 entries are intact" in verified
    assert repaired == verified.replace("regions", "motion")
    assert list(vidcap.FeatureStore(lab.folder / "imported")) == list(lab.store())
    (alike,) = as_typed(lab, "store.md", "vidcap store search data/features/frames --like")
    assert len(json.loads(alike)) == 3
    (audited,) = as_typed(lab, "store.md", "vidcap audit")
    assert "21 of 22 clips, through motion" in audited and "frozen clips: 0" in audited
    shutil.rmtree(lab.folder / "reports/audit")  # no stage makes it


def test_the_manuals_commands_for_scores_and_sweeps(lab):
    (sweep,) = as_typed(lab, "reports.md", "dvc exp show")
    header = next(line for line in sweep.splitlines() if "Experiment" in line)
    columns = ["Experiment", "one.val.CIDEr", "two.val.CIDEr", "train.learning_rate"]
    assert re.findall(r"[\w.]+", header) == columns and " 0.02" in sweep
    (scored,) = as_typed(lab, "evaluation.md", "vidcap score results")
    assert "CIDEr" in scored


def stages_after(lab, place, value, *targets):
    lab.set(place, value)
    return lab.run("dvc", "repro", *targets).stages - {"prepare"}


def test_an_edit_reruns_only_what_it_touches(lab):
    ran = stages_after(lab, "experiments.two.decode", {"beam": 2})
    assert {"decode@two"} <= ran <= {"inputs@two", "decode@two", "evaluate@two", "report"}
    assert vidcap.Captioner.load(lab.folder / "models/two").system.options.beam == 2
    ran = stages_after(lab, "features.audio", FLOW | {"frames": 2}, "train")
    assert ran == {"extract@audio", "inputs@one", "inputs@two", "train@one"}
    lab.edit_captions("clip4,it slides up", "clip4,it rises")
    assert lab.run("dvc", "repro", "train").stages == {"prepare", "inputs@one", "inputs@two"}
    lab.run("git", "checkout", "--", "params.yaml", "dvc.lock")
    lab.edit_captions("clip4,it rises", "clip4,it slides up")
    lab.run("dvc", "checkout", "--force")


def test_dvcs_metrics_plots_and_queued_experiments(lab):
    assert "one.CIDEr" in lab.run("dvc", "metrics", "show", "--md").out
    lab.run("dvc", "plots", "show")
    assert "val_cider" in (lab.folder / "dvc_plots/index.html").read_text()
    lab.run(
        "dvc", "exp", "run", "--queue", "--name", "sized", "-S", "experiments.two.hidden_size=2"
    )
    lab.run("dvc", "exp", "run", "--run-all")
    rows = list(csv.DictReader(lab.run("dvc", "exp", "show", "--csv").out.splitlines()))
    before, after = rows[0], next(row for row in rows if row["Experiment"] == "sized")
    assert after["experiments.two.hidden_size"] == "2"
    assert after["one.CIDEr"] == before["one.CIDEr"] and after["two.CIDEr"] not in (
        "",
        before["two.CIDEr"],
    )
    assert "two.CIDEr" in lab.run("dvc", "metrics", "diff", "HEAD", "sized").out


@pytest.mark.slow
def test_a_fresh_run_gives_the_same_bytes(lab, tmp_path):
    again = lab.clone(tmp_path / "again")
    shutil.copytree(lab.root, again.root)
    again.run("dvc", "repro")
    for folder in ("data/features", "models", "results", "reports"):
        assert contents(again.folder / folder) == contents(lab.folder / folder), folder
