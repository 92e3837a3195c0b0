"""An upgrade extracts again only the files whose numbers a fix changes.

`released/cbf2d43` holds tiny generated videos, and the work cache and the two stores that that
release's `vidcap extract` made of them, with the options in `OPTIONS`. It found no bare
streams in a folder, so those were named one by one, and their ids have suffixes.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.lab import Lab
from vidcap import FeatureStore
from vidcap.backbones.resolve import resolve
from vidcap.catalog.revisions import FIXES
from vidcap.cli import app
from vidcap.config.sections import Feature
from vidcap.extraction import fixes
from vidcap.extraction.stores import WholeVideoExtractor, extract_store, hash_videos
from vidcap.media.finding import named_videos, without_suffix
from vidcap.media.fixes import IS_CHANGED_BY
from vidcap.store.cache import WorkCache

RELEASED = Path(__file__).with_name("released") / "cbf2d43"
OPTIONS = {"flow": {"frames": 3, "size": 32}, "mfcc": {"frames": 3}}
CHANGED = {"flow": {"leaps", "bare", "hdr", "cropped"}, "mfcc": {"leaps", "bare", "opposite"}}
REFUSED = {"half", "gaps"}

pytestmark = pytest.mark.parametrize("backbone", OPTIONS)


@pytest.fixture(autouse=True)
def released(in_a_folder_of_its_own, monkeypatch):
    shutil.copytree(RELEASED, Path(), dirs_exist_ok=True)
    monkeypatch.setenv("VIDCAP_CACHE", str(Path("cache").absolute()))


def extract(backbone, out):
    options = [f"--{name}={value}" for name, value in OPTIONS[backbone].items()]
    arguments = ["videos", f"--backbone={backbone}", f"--out={out}", "--on-error=skip", *options]
    app(["extract", *arguments], standalone_mode=False)
    return FeatureStore(out)


def keys(store):
    """An id with a suffix must have the same features as the one without."""
    pairs = {(without_suffix(id), entry.video) for id, entry in store.index.entries.items()}
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def assert_upgraded(store, backbone):
    old, new = keys(FeatureStore(RELEASED / backbone)), keys(store)
    assert old.keys() - new.keys() == store.index.skipped.keys() == REFUSED
    assert {id for id in new if new[id] != old[id]} == CHANGED[backbone]


@pytest.mark.parametrize("kept", ["cache", "store"])
def test_only_the_changed_files_are_extracted_again(backbone, kept, capsys, monkeypatch):
    shutil.rmtree(backbone if kept == "cache" else "cache")
    assert_upgraded(extract(backbone, backbone), backbone)
    assert f" {len(CHANGED[backbone])} extracted" in capsys.readouterr().err
    examined, decode = [], fixes.decode
    monkeypatch.setattr(
        fixes,
        "decode",
        lambda jobs: decode(job for job in jobs if not examined.append(job[1].path)),
    )
    assert_upgraded(extract(backbone, backbone), backbone)
    assert " 0 extracted" in capsys.readouterr().err
    assert {path.stem for path in examined} == REFUSED


def test_the_other_files_have_the_numbers_that_they_had(backbone):
    shutil.rmtree("cache")
    old, new = FeatureStore(backbone), extract(backbone, "new")
    for old_id in old:
        if (id := without_suffix(old_id)) not in CHANGED[backbone] | REFUSED:
            np.testing.assert_allclose(new[id], old[old_id], rtol=2e-3, atol=2e-2, err_msg=id)
    assert IS_CHANGED_BY.keys() == FIXES.keys()


def test_whoever_lacks_the_videos_keeps_either_releases_features(backbone):
    feature = resolve(Feature(backbone=backbone, **OPTIONS[backbone]))
    listed = replace(hash_videos(named_videos([Path("videos")])), paths={})
    extract_store(Path(backbone), feature, listed)
    assert keys(FeatureStore(backbone)) == keys(FeatureStore(RELEASED / backbone))
    for id, cause in extract(backbone, backbone).index.skipped.items():  # as `prepare` does
        WorkCache().put(WorkCache().failure_file(listed.hashes[id]), cause.encode())
    extract_store(Path(backbone), feature, listed, skip_errors=True)
    assert_upgraded(FeatureStore(backbone), backbone)


def test_captioning_takes_no_outdated_entry_from_the_cache(backbone):
    feature = resolve(Feature(backbone=backbone, **OPTIONS[backbone]))
    values = WholeVideoExtractor(feature).features(Path("videos/leaps.ts")).values
    assert np.array_equal(values, extract(backbone, "new")["leaps"])
    assert not np.array_equal(values, FeatureStore(backbone)["leaps"])


def test_the_pipeline_extracts_only_the_changed_files(backbone, tmp_path):
    lab = Lab.create(tmp_path / "lab", 0)
    shutil.copytree("videos", lab.root, dirs_exist_ok=True)
    splits = {"plain": "val", "recorded": "test"}
    rows = (f"{id},it moves,{splits.get(id, 'train')}\n" for id in FeatureStore(backbone))
    (lab.root / "captions.csv").write_text("video,caption,split\n" + "".join(rows))
    lab.set("features.motion", {"backbone": backbone, "on_error": "skip", **OPTIONS[backbone]})
    assert lab.extract().extracted == len(CHANGED[backbone])
    assert_upgraded(lab.store(), backbone)
