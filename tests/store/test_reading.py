"""What an open store gives when its files are damaged or replaced."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch

from support.lab import contents
from support.stores import flip, import_arrays
from support.videos import write_video
from vidcap import FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.catalog.preprocess import Preprocess, View
from vidcap.config.sections import Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.store import reader, writer
from vidcap.store.recipe import Recipe
from vidcap.training.features import load

READS = {
    "item": lambda store, id: store[id],
    "with_times": lambda store, id: store.with_times(id).values,
    "batch": lambda store, id: load([store], [id], torch.device("cpu"))[0].values[0, :, 0].numpy(),
}
every_read = pytest.mark.parametrize("read", READS.values(), ids=READS)


@pytest.fixture(params=["files", "shards"])
def layout(request, monkeypatch):
    if request.param == "shards":
        monkeypatch.setattr(writer, "MOST_ENTRIES_WITHOUT_SHARDS", 0)


@pytest.fixture
def checks(monkeypatch):
    checked, read_digest = [], reader.read_digest
    monkeypatch.setattr(reader, "read_digest", lambda c: checked.append(1) or read_digest(c))
    return checked


@every_read
def test_a_flipped_byte_is_an_error_that_names_the_repair(layout, read):
    store = import_arrays({"a": np.ones((3, 4)), "b": np.full((3, 4), 2)})
    flip(store, "a")
    for _ in range(2):
        with pytest.raises(VidcapError, match=r"'a' is damaged.*verify --repair store"):
            read(store, "a")
    assert (read(store, "b") == 2).all()


@every_read
@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize("times", [2, 3, 6])
def test_a_replaced_clip_is_never_cut_or_mixed(layout, read, was_read, times):
    store = import_arrays({"a": np.ones((3, 4))})
    if was_read:
        read(store, "a")
    assert import_arrays({"a": np.full((times, 4), 2)})["a"].shape == (times, 4)
    with pytest.raises(VidcapError, match="open it again"):
        read(store, "a")


@every_read
def test_a_file_that_is_copied_over_is_checked_again(read):
    store = import_arrays({"a": np.ones((3, 4)), "b": np.full((3, 4), 2)})
    os.utime(store.path("a"), (0, 0))
    read(store, "a")
    store.path("a").write_bytes(store.path("b").read_bytes())
    with pytest.raises(VidcapError, match="'a' is damaged"):
        read(store, "a")


@every_read
def test_a_file_that_is_replaced_during_a_read_gives_the_old_array(read, monkeypatch):
    def replacing(content):
        store.path("b").replace(store.path("a"))
        return read_digest(content)

    store = import_arrays({"a": np.ones((3, 4)), "b": np.full((6, 4), 2)})
    read_digest = reader.read_digest
    monkeypatch.setattr(reader, "read_digest", replacing)
    assert np.array_equal(read(store, "a"), np.ones((3, 4)))


def test_an_entry_is_checked_once(layout, checks):
    store = import_arrays({"a": np.ones((3, 4)), "b": np.full((3, 4), 2)})
    checks.clear()
    for read in 2 * [*READS.values()]:
        assert [read(store, id)[0, 0] for id in store] == [1, 2]
    assert len(checks) == 2


def test_a_video_is_checked_once_for_all_its_spans(checks):
    spans = {"long@0-1": (0, 1), "long@1-2": (1, 2)}
    videos = hash_videos(dict.fromkeys(spans, write_video(Path("long.mp4"), frames=16)), spans)
    extract_store(Path("store"), resolve(Feature(backbone="flow", size=32, fps=2)), videos)
    store = FeatureStore("store")
    checks.clear()
    assert np.array_equal(np.concatenate([store[id] for id in spans]), store["long"])
    assert len(checks) == 1


def test_format_2_keeps_the_bytes_that_were_released(monkeypatch):
    monkeypatch.setattr(writer, "MOST_ENTRIES_WITHOUT_SHARDS", 0)
    released = Path(__file__).parents[1] / "released/format-2/store"
    arrays = {
        id: np.full((1 + number, 4), 1 + number) for number, id in enumerate(["a", "b", "451"])
    }
    store = FeatureStore(released)
    assert store.index.format == 2 and len(store) == len(arrays)
    for read in READS.values():
        assert all(np.array_equal(read(store, id), array) for id, array in arrays.items())
    assert contents(import_arrays(arrays).folder) == contents(released)


def test_a_released_recipe_is_written_with_no_new_field():
    released = Path(__file__).parents[1] / "released"
    for index in released.glob("cbf2d43/**/index.json"):
        written = json.loads(FeatureStore(index.parent).recipe.model_dump_json())
        assert written == json.loads(index.read_text())["recipe"]
    assert (
        "window_fps"
        not in Recipe(backbone="a", preprocess=Preprocess(View(8, 8))).model_dump_json()
    )
