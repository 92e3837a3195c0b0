"""Footage in two splits, and videos that are listed but absent. `prepare` runs in this process."""

import json
import runpy
import shutil
from pathlib import Path
from unittest.mock import MagicMock

import pytest

from support.lab import Lab
from support.pretrained import image_text_feature
from support.videos import write_video
from vidcap import VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.catalog.revisions import REVISIONS
from vidcap.config.params import load_params
from vidcap.datasets.dataset import hashed_split
from vidcap.planning import layout, protection
from vidcap.planning.prepare import prepare
from vidcap.reading.names import SPLITS
from vidcap.steps.extract import make_store


@pytest.fixture
def lab(tmp_path, monkeypatch):
    lab = Lab.create(tmp_path / "lab", 5)
    monkeypatch.chdir(lab.folder)
    return lab


def prepared():
    """The split of each clip."""
    prepare(load_params(layout.PARAMS))
    return {id: split for split in SPLITS for id in layout.read_captions(split)}


def listed():
    prepared()
    return layout.read_videos().hashes


def write_table(lab, header, *rows):
    (lab.root / "captions.csv").write_text("\n".join([header, *rows]))


def as_if_pulled(lab, *absent):
    """As after `dvc pull prepare`: the stores were made, but are not here."""
    layout.LOCK.write_text("schema: '2.0'\nstages: {extract@motion: {cmd: python}}")
    shutil.rmtree(lab.folder / ".vidcap")
    layout.ANNOTATED_HERE.unlink()
    for name in absent:
        (lab.root / name).unlink()


@pytest.mark.parametrize("features", [None, {"import": "params.yaml"}])
def test_a_copy_in_another_split_is_named(lab, features):
    if features:
        lab.set("features.motion", features)
    shutil.copy(lab.root / "clip0.mp4", lab.root / "clip4.mp4")
    shutil.copy(lab.root / "clip1.mp4", lab.root / "clip3.mp4")
    with pytest.raises(VidcapError) as error:
        prepared()
    for said in (str(error.value), " ".join(lab.run("vidcap", "check", fails=True).out.split())):
        assert "clip0 (train) and clip4 (test)" in said and "clip1 (train) and clip3 (val)" in said
    assert not layout.PREPARED.exists()


def test_a_copy_of_an_absent_video_is_named(lab):
    prepared()
    as_if_pulled(lab)
    (lab.root / "clip3.mp4").replace(lab.root / "clip4.mp4")
    with pytest.raises(VidcapError, match=r"clip3 \(val\) and clip4 \(test\)"):
        prepared()


def test_a_copy_in_another_test_set_is_named(lab):
    write_video(Path("other/a.mp4"), 4)
    Path("other/captions.csv").write_text("video,caption\na,it slides")
    lab.set("dataset.also_test.other", {"format": "table", "root": "other"})
    prepared()  # two test sets may share clips
    write_video(Path("other/a.mp4"), 0)
    with pytest.raises(VidcapError, match=r"clip0 \(train\) and a \(other\)"):
        prepared()


@pytest.mark.parametrize("content", [b"", b"<html>404</html>"])
def test_failed_downloads_are_not_copies_with_or_without_the_files(lab, content):
    lab.set("extract", {"on_error": "skip"})
    for name in ("clip0.mp4", "clip4.mp4"):
        (lab.root / name).write_bytes(content)
    assert len(prepared()) == 5
    make_store("motion")
    as_if_pulled(lab, "clip0.mp4", "clip4.mp4")
    assert len(listed()) == 5


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ("clip0,0.5,1", None),
        ("clip0,0.4,1", "clip0@0.4-1"),
        ("clip0,,", "clip0"),
        ("copy,0.1,0.3", "copy@0.1-0.3"),
        ("copy,0.5,1", None),
    ],
)
def test_spans_may_touch_but_not_overlap(lab, cells, named):
    shutil.copy(lab.root / "clip0.mp4", lab.root / "copy.mp4")
    rows = "clip0,0,0.5,x,train", "clip1,,,x,val", f"{cells},x,test"
    write_table(lab, "video,start,end,caption,split", *rows)
    if named is None:
        assert len(prepared()) == 3
    else:
        with pytest.raises(VidcapError, match=rf"clip0@0-0.5 \(train\) and {named} \(test\)"):
            prepared()


@pytest.mark.parametrize("times", [",", "0,0.5"])
def test_a_split_by_hash_keeps_copies_together_with_or_without_the_videos(lab, times):
    names = [f"v{number:02}" for number in range(40)]
    for number, name in enumerate(names):
        write_video(lab.root / f"{name}.mp4", number % 20, frames=1)
    write_table(lab, "video,start,end,caption", *(f"{name},{times},x" for name in names))
    splits = prepared()
    by_name = [split for _, split in sorted(splits.items())]
    assert by_name == 2 * [*map(hashed_split, names[:20])] != [*map(hashed_split, names)]
    as_if_pulled(lab, *(f"{name}.mp4" for name in names[:30]))
    assert prepared() == splits


def test_a_published_split_stays_and_its_tables_say_so(lab):
    videos = [
        {"video_id": f"clip{number}", "split": split}
        for number, split in enumerate(["train"] * 3 + ["validate", "test"])
    ]
    sentences = [video | {"caption": "it slides"} for video in videos]
    (lab.root / "videodatainfo.json").write_text(
        json.dumps({"videos": videos, "sentences": sentences})
    )
    shutil.copy(lab.root / "clip0.mp4", lab.root / "clip4.mp4")
    lab.set("dataset.published", True)
    splits = prepared()
    lab.set("dataset", {"format": "msrvtt", "root": "data/own"})
    lab.set("experiments.one", {"model": "nearest", "streams": ["motion"]})
    assert prepared() == splits and splits["clip4"] == "test"
    for stage in ("extract", "inputs", "train", "decode", "evaluate"):
        runpy.run_path(f"stages/{stage}.py")["main"]("motion" if stage == "extract" else "one")
    runpy.run_path("stages/report.py")["main"]()
    for name in ("results.md", "results.csv", "results.tex", "index.html"):
        assert "1 of 1 test clips share footage" in (layout.REPORTS / name).read_text()

    for split, ids in {"train": "clip0\nclip3", "val": "clip1", "test": "clip4"}.items():
        (lab.root / f"{split}.txt").write_text(ids)
    lab.set("dataset.splits", ".")
    with pytest.raises(VidcapError, match=r"clip0 \(train\) and clip4 \(test\)"):
        prepared()


def test_validation_videos_that_vidcap_holds_out_are_no_copies_of_training_videos(lab):
    names = [f"v_{number:02}" for number in range(40)]
    for number, name in enumerate([*names, "v_test"]):
        write_video(lab.root / f"{name}.mp4", number % 20 if name in names else 99, frames=1)
    entry = {"timestamps": [[0, 1]], "sentences": ["it slides"]}
    for file, ids in {"train": names, "val_1": ["v_test"], "val_2": ["v_test"]}.items():
        (lab.root / f"{file}.json").write_text(json.dumps(dict.fromkeys(ids, entry)))
    lab.set("dataset.format", "activitynet")
    *splits, test = (split for _, split in sorted(prepared().items()))
    assert splits[:20] == splits[20:] and set(splits) == {"train", "val"} and test == "test"


@pytest.mark.parametrize("name", ["clip1", "new"])
def test_the_list_is_kept_where_a_colleague_names_another_folder(lab, name):
    before = listed()
    as_if_pulled(lab)
    write_video(lab.root / f"mine/{name}.mp4", 1 if name == "clip1" else 9)
    lab.edit_captions("clip0,", "new,x,train\nclip0,")
    lab.set("dataset.videos", "mine")
    assert listed().items() >= before.items()


def test_other_videos_under_the_same_ids_are_not_mixed_with_the_list(lab):
    prepared()
    as_if_pulled(lab)
    write_video(lab.root / "other/clip1.mp4", 9)
    lab.set("dataset.videos", "other")
    assert list(listed()) == ["clip1"]


@pytest.mark.parametrize(("caption", "count"), [("it slides", 5), ("a dog runs", 4)])
def test_other_videos_in_the_same_folder_are_other_data_if_the_captions_are_too(
    lab, caption, count
):
    prepared()
    as_if_pulled(lab, "clip0.mp4")
    for number in range(1, 5):
        write_video(lab.root / f"clip{number}.mp4", 10 + number)
    lab.edit_captions("it slides", caption)
    assert len(listed()) == count


def test_a_video_that_was_never_extracted_may_be_removed(lab):
    prepared()
    (lab.root / "clip0.mp4").unlink()
    assert "clip0" not in listed()
    make_store("motion")
    write_video(lab.root / "clip0.mp4")
    assert "clip0" in listed()
    for name in ("clip0.mp4", "clip1.mp4"):
        (lab.root / name).unlink()
    assert sorted(listed()) == ["clip1", "clip2", "clip3", "clip4"]


@pytest.mark.parametrize("revision", [None, 0])
def test_a_transformers_earlier_int8_store_is_outdated(lab, monkeypatch, revision):
    lab.set("features.motion", image_text_feature() | {"precision": "int8"})
    params = load_params(layout.PARAMS)
    store = MagicMock(folder=layout.FEATURES / "motion", __contains__=lambda *_: True)
    store.recipe = resolve(params.features["motion"]).recipe
    monkeypatch.setattr(protection, "stores_on_disk", lambda: [store])
    protection.require_videos_of_outdated_stores(params, ["clip0"])
    store.recipe = store.recipe.model_copy(update={"token_rounding_revision": revision})
    with pytest.raises(VidcapError, match="motion was made before a fix"):
        protection.require_videos_of_outdated_stores(params, ["clip0"])


def test_an_outdated_store_is_not_given_up_without_its_videos(lab, monkeypatch):
    prepared()
    make_store("motion")
    monkeypatch.setitem(REVISIONS, "frame_decoder", REVISIONS["frame_decoder"] + 1)
    assert len(listed()) == 5
    (lab.root / "clip0.mp4").unlink()
    with pytest.raises(VidcapError, match=r"motion was made before a fix.*\(clip0\).*import"):
        prepared()
    shutil.copytree(layout.FEATURES / "motion", "kept")
    lab.set("features.motion", {"import": "kept"})
    prepared()


def test_the_list_outlives_a_run_that_needs_no_videos_and_follows_the_annotations(lab):
    before, params = listed(), layout.PARAMS.read_text()
    as_if_pulled(lab, "clip0.mp4", "clip1.mp4")
    lab.set("features.motion", {"import": "params.yaml"})
    prepared()
    layout.PARAMS.write_text(params)
    assert listed() == before
    lab.edit_captions("clip0,it slides up,train\n", "")
    assert listed().keys() == before.keys() - {"clip0"}


def test_removing_a_broken_video_lets_the_run_go_on(lab):
    (lab.root / "clip0.mp4").write_bytes(b"")
    assert "cannot be used" in lab.extract(fails=True).text
    (lab.root / "clip0.mp4").unlink()
    assert lab.extract().extracted == 0 and len(lab.store()) == 4


def test_some_of_a_pulled_lists_subtitles_are_not_taken_for_all(lab):
    for number, split in enumerate(["train", "train", "train", "val", "test"]):
        video = write_video(Path(f"talks/{split}/{number}.mp4"), number)
        video.with_suffix(".srt").write_text("1\n00:00:00,000 --> 00:00:00,500\nit slides\n")
    lab.set("dataset", {"format": "subtitles", "root": "talks"})
    assert len(listed()) == 5
    Path("talks/train/0.srt").unlink()  # by the one who had it
    shutil.rmtree(".vidcap")  # which costs only time
    assert len(listed()) == 4
    as_if_pulled(lab)
    Path("talks/train/1.srt").unlink()
    with pytest.raises(VidcapError, match=r"the pulled list has 1 videos .*train/1"):
        prepared()
