import csv
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import cdist
from scipy.stats import zscore

from support.browser import Browser
from support.inspection import store_of, vidcap
from support.lab import Lab, contents
from support.pretrained import image_text_feature
from support.videos import ffmpeg
from vidcap import FeatureStore
from vidcap.backbones.resolve import resolve
from vidcap.config.params import load_params
from vidcap.config.sections import Feature
from vidcap.datasets.dataset import DataCard
from vidcap.extraction.caption_embeddings import TextEncoder
from vidcap.inspection import duplicates
from vidcap.inspection.caption_fit import fits, joined
from vidcap.planning.layout import DATA_CARD, read_record
from vidcap.planning.prepare import prepare
from vidcap.reading.clips import Clip
from vidcap.steps.extract import make_store
from vidcap.support.errors import VidcapError

ODD_ID = "=<img src=x onerror=alert(1)> & #1"
ODD_CAPTION = "</script><b id=injected>a copy</b>"


def extract(*features):
    prepare(load_params(Path("params.yaml")))
    for name in features:
        make_store(name)


def findings(*kinds):
    with Path("reports/audit/findings.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["kind"] in kinds]


def pairs():
    return [(row["clip"], row["other_clip"]) for row in findings("duplicate")]


def stills():
    return {row["clip"]: row["kind"] for row in findings("blank", "frozen")}


@pytest.fixture(scope="module")
def planted(needs_ffmpeg, tmp_path_factory):
    lab = Lab.create(tmp_path_factory.mktemp("audit") / "lab", videos=15)
    lab.set("features.frames", image_text_feature() | {"frames": 4})
    faults = {
        ODD_ID: ("test", "-i clip0.mp4 -vf scale=96:96"),
        "again": ("train", "-i clip1.mp4 -crf 10"),
        "black": ("train", "-f lavfi -i color=black:s=48x48:r=8:d=1"),
        "grey": ("val", "-f lavfi -i color=0x101010:s=96x96:r=8:d=1,noise=alls=4:allf=t"),
        "stuck": ("train", "-f lavfi -i smptebars=s=48x48:r=8:d=1"),
    }
    with chdir(lab.root), Path("captions.csv").open("a") as table:
        for id, (split, arguments) in faults.items():
            ffmpeg(arguments, f"{id}.mp4")
            csv.writer(table).writerow([id, ODD_CAPTION, split])
    with chdir(lab.folder):
        extract("motion", "frames")
    return lab


@pytest.fixture
def lab(planted, tmp_path, monkeypatch):
    """A copy, which is the working folder."""
    monkeypatch.chdir(shutil.copytree(planted.folder, tmp_path / "lab"))
    return Lab(tmp_path / "lab")


def test_planted_faults_are_listed_and_played_and_no_data_changes(lab):
    before = contents(Path("data"))
    printed = vidcap("audit", "--top", 3)
    assert "20 of 20 clips, through frames" in printed
    assert pairs() == [(f"'{ODD_ID}", "clip0"), ("clip1", "again")]
    assert stills() == {"black": "blank", "grey": "blank", "stuck": "frozen"}
    assert contents(Path("data")) == before
    with Browser() as browser:
        page = browser.open(Path("reports/audit/index.html"))
        pair = page.locator("article").first
        assert pair.locator("figcaption b").all_inner_texts() == [ODD_ID, "clip0"]
        assert "Across splits" in pair.inner_text() and ODD_CAPTION in pair.inner_text()
        assert page.locator("#injected").count() == 0
        expect(page.locator("#section1 > p")).to_contain_text("Pairs across splits: 1.")
        expect(page.locator("#section1 > p")).to_contain_text("false alarm")
        assert page.locator("video").count() == 0 and pair.locator("img").count() == 2
        pair.get_by_role("button", name="Play both").click()
        page.wait_for_function(
            "[...document.querySelectorAll('video')].filter(v => v.currentTime > 0).length === 2"
        )
        page.keyboard.press("Escape")
        assert page.locator("video").count() == 0
        shutil.rmtree("reports/audit/clips")
        page.locator(".play").last.click()
        expect(page.get_by_role("alert")).to_contain_text("run “vidcap audit”")


def test_the_audits_list_leaves_clips_out_and_the_users_edits_last(lab):
    def card():
        extract("frames")
        return read_record(DataCard, DATA_CARD)

    before, file = card(), Path("exclude.txt")
    assert "exclude: exclude.txt" in vidcap("audit", "--captions", "none", "--top", 0)
    lab.set("dataset.exclude", "exclude.txt")
    after = card()
    assert after.clips == before.clips | {"train": before.clips["train"] - 1}
    assert after.dropped == {"train clips in dataset.exclude": 1}
    written = file.read_text()
    assert "Pairs across splits: 0." in vidcap("audit", "--captions", "none", "--top", 0)
    assert file.read_text() == written

    file.write_text("clip2")  # the pair was a false alarm, and another clip has to go
    assert card().dropped == after.dropped
    for _ in range(2):
        vidcap("audit", "--captions", "none", "--top", 0)
        lines = file.read_text().splitlines()
        assert (lines[0], lines[-1], len(lines)) == ("clip2", "# clip0", 4)
    assert card().dropped == after.dropped


def test_steady_motion_is_not_frozen(lab):
    printed = vidcap("audit", "--feature", "motion", "--top", 0)
    assert stills().keys() <= {"black", "grey", "stuck"} and stills()["stuck"] == "frozen"
    assert "do not fit: not checked" in printed and "image-text backbone" in printed


def test_a_colleague_without_the_videos_gets_the_findings(lab):
    shutil.rmtree(lab.root)
    vidcap("audit", "--captions", "none")
    assert pairs()[0][1] == "clip0" and stills()["stuck"] == "frozen"
    assert "Its video is not here" in Path("reports/audit/index.html").read_text()


def test_swapped_captions_are_listed(lab):
    """The tiny model knows nothing, so each clip's features are made from its true captions."""
    words = ["dog", "runs", "cat", "sits", "mat", "man", "singing", "slides", "up", "down", "left"]
    random, ids = np.random.default_rng(0), list(FeatureStore("data/features/frames"))
    true = {id: [" ".join(random.choice(words, 3)) for _ in range(2)] for id in ids}
    given = true | {"clip2": true["clip7"], "clip7": true["clip2"]}
    splits = ["train", "val", "test"]
    rows = [(id, text, splits[n % 3]) for n, id in enumerate(ids) for text in given[id]]
    with (lab.root / "captions.csv").open("w") as table:
        csv.writer(table).writerows([("video", "caption", "split"), *rows])
    extract()
    backbone = resolve(Feature(**image_text_feature()))
    for check, text_of in {"joined": joined, "each": lambda captions: captions[0]}.items():
        texts = TextEncoder(backbone).embed([text_of(true[id]) for id in ids])
        shutil.rmtree("data/features/frames")
        store_of(dict(zip(ids, texts, strict=True)), "data/features/frames", backbone.recipe)
        vidcap("audit", "--captions", check, "--top", 0)
        listed = [(row["clip"], row["caption"]) for row in findings("caption")]
        wrong = [id for id in ids if (id, text_of(given[id])) in listed]
        assert wrong == ["clip2", "clip7"]


def test_imported_features_of_spans_pair_one_files_spans_only_across_splits():
    scenes = np.random.default_rng(0).standard_normal((5, 2, 64))
    clips = [("a", 0, "train"), ("a", 1, "train"), ("b", 0, "train"), ("b", 1, "test")]
    clips += [(video, 0, "val") for video in "cde"]
    arrays = {f"{v}@{start}-{start + 1}": scenes["abcde".index(v)] for v, start, _ in clips}
    rows = [f"{video},{start},{start + 1},a scene,{split}" for video, start, split in clips]
    lab = Lab.create(Path.cwd(), videos=0)
    (lab.root / "captions.csv").write_text("\n".join(["video,start,end,caption,split", *rows]))
    np.savez("theirs.npz", **arrays)
    lab.set("features.motion", {"import": "theirs.npz"})
    with pytest.raises(VidcapError, match="run dvc repro extract"):
        vidcap("audit")
    with pytest.raises(VidcapError, match="Did you mean 'motion'"):
        vidcap("audit", "--feature", "motio")
    extract("motion")
    vidcap("audit")
    assert pairs() == [("b@1-2", "b@0-1")] and stills() == {}


def test_the_nearest_pairs_are_those_of_a_full_table(monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK", 7)
    means = np.random.default_rng(0).standard_normal((60, 8), np.float32) + 3
    splits = ["train"] * 31 + ["val"] * 4 + ["test"] * 25
    clips = [Clip(f"{n // 3}@{n}-99", (), splits[n], span=(n, 99)) for n in range(60)]
    table, expected = 1 - cdist(*[means - means.mean(0)] * 2, "cosine"), {}
    for n, clip in enumerate(clips):
        for split in set(splits):
            others = [m for m in range(n) if splits[m] == split]
            others = [m for m in others if split != clip.split or clips[m].video != clip.video]
            if others:
                nearest = max(others, key=table[n].item)
                expected[n, nearest] = pytest.approx(table[n, nearest], abs=1e-5)
    assert {(n, m): score for n, m, score in duplicates.nearest_pairs(means, clips)} == expected


def test_copies_are_found_among_wide_features():
    random = np.random.default_rng(0)
    means = random.standard_normal((600, 1024), np.float32)
    means[500:] = means[:100] + 0.7 * means[500:]
    clips = [Clip(str(n), (), "train") for n in range(600)]
    found = [(n, m) for n, m, score in duplicates.nearest_pairs(means, clips) if score > 0.7]
    assert found == [(500 + n, n) for n in range(100)]


def test_a_fit_is_a_standard_score_in_the_table_of_all_pairs():
    texts, clips = np.random.default_rng(0).standard_normal((2, 30, 8), np.float32) + 1
    table = texts @ clips.T
    expected = (zscore(table, 0) + zscore(table, 1)).diagonal() / 2
    assert fits(texts, clips) == pytest.approx(expected, abs=1e-4)
