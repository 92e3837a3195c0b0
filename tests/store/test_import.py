from pathlib import Path

import h5py
import numpy as np
import pytest

from support.lab import run
from vidcap import FeatureStore, VidcapError
from vidcap.reading.clips import Clip
from vidcap.store.exchange import import_store

ARRAYS = {"vid1": np.arange(6.0).reshape(2, 3), "-b": np.ones((2, 3))}


def write_hdf5(arrays):
    with h5py.File("theirs.h5", "w") as file:
        file.update(arrays)
    return Path("theirs.h5")


def assert_imported(*arguments):
    run(".", "vidcap", "store", "import", "store", *arguments)
    assert {id: rows.tolist() for id, rows in FeatureStore("store").items()} == {
        id: a.tolist() for id, a in ARRAYS.items()
    }


def test_an_hdf5_file_keyed_by_id():
    assert_imported(write_hdf5(ARRAYS))


def test_an_hdf5_file_with_a_group_for_each_id():
    assert_imported(
        write_hdf5({f"{id}/{key}": a for id, a in ARRAYS.items() for key in ("c3d", "i3d")}),
        "--key",
        "c3d",
    )


def test_a_folder_of_npy_files():
    Path("npy").mkdir()
    for id, array in ARRAYS.items():
        np.save(f"npy/{id}.avi.npy", array[None])
    assert_imported("npy", "--batched")


def test_a_matrix_with_a_list_of_ids():
    np.save("all.npy", np.stack(list(ARRAYS.values())))
    Path("ids.txt").write_text("\ufeffvid1\r\n-b\r\n\r\n")
    assert_imported("all.npy", "--ids", "ids.txt")
    Path("ids.txt").write_text("vid1")
    with pytest.raises(VidcapError, match=r"shape \(2, 2, 3\), but ids\.txt has 1 ids"):
        import_store(Path("other"), [Path("all.npy")], [Path("ids.txt")])


def test_ids_become_the_data_sets_and_maps_get_their_channels_last():
    source = write_hdf5({"yt_1_2.avi": np.ones((3, 8, 2, 2)), "unused": np.zeros(1)})
    import_store(Path("store"), [source], clips=[Clip("vid1", (), "", aliases=("yt_1_2",))])
    assert {id: rows.shape for id, rows in FeatureStore("store").items()} == {"vid1": (3, 2, 2, 8)}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": [np.nan]}, "NaN"),
        ({"a": [1e6]}, "65504"),
        ({"a": "text"}, "not features"),
        ({"a": [1], "b": [1, 2]}, "rows of shape"),
        ({}, "no features"),
    ],
)
def test_bad_features_are_refused(arrays, message):
    with pytest.raises(VidcapError, match=message):
        import_store(Path("store"), [write_hdf5(arrays)])


def test_pickles_are_not_loaded():
    Path("npy").mkdir()
    np.save("npy/a.npy", np.array([{}], dtype=object))
    with pytest.raises(VidcapError, match="not an array of numbers"):
        import_store(Path("store"), [Path("npy")])


def test_real_npy_files(real):
    import_store(Path("store"), [real / "other_layouts/npy_features"])
    assert sorted(rows.shape for rows in FeatureStore("store").values()) == [(31, 1024), (32, 1024)]


def test_a_damaged_store_is_not_imported():
    import_store(Path("store"), [write_hdf5(ARRAYS)])
    path = FeatureStore("store").path("vid1")
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(VidcapError, match="'vid1' is damaged"):
        import_store(Path("copy"), [Path("store")])
