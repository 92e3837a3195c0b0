"""Damage in a workspace, where DVC's cache may share it."""

import numpy as np
import pytest

from support.lab import Lab, contents, run
from support.stores import flip, flip_byte
from vidcap.store.writer import MOST_ENTRIES_WITHOUT_SHARDS as MANY

STORE = "data/features/motion"


def imported(folder, links, count):
    """A workspace whose import has lost its source."""
    lab = Lab.create(folder, 5)
    lab.run("dvc", "config", "cache.type", links)
    with (lab.root / "captions.csv").open("a") as table:
        table.writelines(f"clip{number},it slides up,train\n" for number in range(5, count))
    np.save(folder / "all.npy", np.outer(range(count), np.ones(2)) % 1000 + 1)
    (folder / "all.txt").write_text("".join(f"clip{number}\n" for number in range(count)))
    lab.set("features.motion", {"import": "all.npy", "ids": "all.txt"})
    lab.extract()
    (folder / "all.npy").unlink()
    return lab


@pytest.mark.parametrize(("links", "count"), [("hardlink", MANY + 5), ("symlink", 5)])
def test_a_flipped_byte_costs_one_clip(tmp_path, links, count):
    lab = imported(tmp_path / "lab", links, count)
    store = lab.store()
    intact = {id: store[id].tolist() for id in store if id != "clip0"}
    flip(store, "clip0")
    store.path("clip0").touch()
    before = contents(store.folder), contents(lab.folder / ".dvc/cache")
    refusal = lab.extract(fails=True).text
    assert (contents(store.folder), contents(lab.folder / ".dvc/cache")) == before
    assert f"vidcap store verify --repair {STORE}" in refusal

    advice = lab.run("vidcap", "store", "verify", "--repair", STORE).text
    assert "0 mended, 1 taken out" in advice and "`dvc commit --force extract@motion`" in advice
    assert "all.npy: no such file" in lab.extract(fails=True).text
    lab.run("dvc", "commit", "--force", "extract@motion")
    assert lab.extract().stages == {"prepare"}
    lab.run("dvc", "checkout", "--force", "--relink", "extract")
    assert {id: array.tolist() for id, array in lab.store().items()} == intact


def test_a_sound_copy_in_dvcs_cache_mends_the_store_from_any_folder(tmp_path):
    lab = imported(tmp_path / "lab", "copy", 5)
    right = contents(lab.store().folder)
    flip(lab.store(), "clip0")
    assert "1 mended" in run(tmp_path, "vidcap", "store", "verify", "--repair", f"lab/{STORE}").text
    flip_byte(lab.folder / STORE / "index.json", 0)
    lab.run("vidcap", "store", "verify", "--repair")
    assert contents(lab.store().folder) == right and lab.extract().stages == {"prepare"}


def test_training_stops_at_damage_that_left_no_trace_in_the_files_times(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.extract()
    lab.extract()
    flip(lab.store(), "clip0")
    assert f"verify --repair {STORE}" in lab.run("dvc", "repro", "train", fails=True).text
