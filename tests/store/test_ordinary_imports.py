"""Links, `.npz` files and shapes that other programs write."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from vidcap import FeatureStore, VidcapError
from vidcap.store.exchange import export_store, import_store
from vidcap.store.sources import source_checksums, source_files

ROWS = np.arange(24, dtype=np.float16).reshape(3, 8)


def imported(source, **options):
    import_store(Path("store"), [Path(source)], **options)
    return dict(FeatureStore("store"))


def from_npz(batched=None, **arrays):
    np.savez("all.npz", **arrays)
    return imported("all.npz", batched=batched)


def test_links_of_every_kind():
    Path("theirs").mkdir()
    with h5py.File("theirs/other.h5", "w") as file:
        file["rows"] = ROWS
    with h5py.File("theirs/links.h5", "w") as file:
        file["a"] = ROWS
        file["hard"], file["soft"], file["loop"] = file["a"], h5py.SoftLink("/a"), file["/"]
        file["far"] = h5py.ExternalLink("other.h5", "/rows")
    arrays = imported("theirs/links.h5")
    assert sorted(arrays) == ["a", "far", "hard", "soft"]
    assert all(np.array_equal(array, ROWS) for array in arrays.values())
    assert [path.name for path in source_files(Path("theirs/links.h5"))] == ["links.h5", "other.h5"]
    Path("theirs/other.h5").unlink()
    with pytest.raises(VidcapError, match=r"'far' is a link to /rows in other\.h5"):
        imported("theirs/links.h5")


def test_a_data_set_with_no_shape_is_left_out_with_a_warning(capsys):
    with h5py.File("theirs.h5", "w") as file:
        file["a"], file["b"] = ROWS, h5py.Empty("f4")
    assert list(imported("theirs.h5")) == ["a"]
    assert "'b' is empty" in capsys.readouterr().err


def test_two_arrays_for_one_id_are_refused():
    with pytest.raises(VidcapError, match="both clip 'a'"):
        from_npz(**{"a.mp4": ROWS, "a.avi": ROWS})


def test_five_axes():
    maps = np.arange(4 * 32 * 9, dtype=np.float16).reshape(1, 4, 32, 3, 3)
    assert np.array_equal(from_npz(a=maps)["a"], maps[0].transpose(0, 2, 3, 1))
    assert np.array_equal(from_npz(a=ROWS[..., None, None, None])["a"], ROWS)
    for unclear in (maps.swapaxes(1, 2), maps.repeat(2, 0)):
        with pytest.raises(VidcapError, match="five axes"):
            from_npz(a=unclear)


def test_regions_of_a_single_time():
    assert from_npz(a=ROWS[None], b=np.stack([ROWS] * 2))["a"].shape == (1, 3, 8)
    assert from_npz(a=ROWS[None], b=ROWS[None, :2])["a"].shape == (3, 8)
    assert from_npz(batched=False, a=ROWS[None])["a"].shape == (1, 3, 8)
    assert from_npz(batched=True, a=ROWS[None])["a"].shape == (3, 8)
    with pytest.raises(VidcapError, match=r"batched: true.*batched: false"):
        from_npz(a=ROWS[None])


@pytest.mark.parametrize("rows", [ROWS, ROWS.reshape(3, 2, 4), ROWS.reshape(3, 2, 2, 2)])
def test_padding_is_left_out(rows):
    zeros = np.zeros_like(rows)
    gap = np.concatenate([rows, zeros, rows])
    ends = {"after": np.concatenate([rows, zeros]), "before": np.concatenate([zeros, rows])}
    arrays = from_npz(gap=gap, silent=zeros, **ends)
    assert np.array_equal(arrays["after"], rows) and np.array_equal(arrays["before"], rows)
    assert np.array_equal(arrays["gap"], gap) and arrays["silent"].shape == (0, *rows.shape[1:])


def test_zeros_that_are_features_stay_also_through_an_export():
    still = np.zeros((3, 8))
    with pytest.raises(VidcapError, match="only zeros"):
        from_npz(a=still)
    assert np.array_equal(imported("all.npz", padded=False)["a"], still)
    export_store(FeatureStore(Path("store").rename("first")), Path("first.h5"))
    for source in ("first", "first.h5"):
        assert np.array_equal(imported(source)["a"], still)


def test_padded_regions_are_refused():
    regions = np.ones((2, 3, 8))
    regions[0, -1] = 0
    with pytest.raises(VidcapError, match=r"cannot mask regions.*padded: false"):
        from_npz(a=regions)


def test_maps_of_wide_frames():
    maps = np.arange(2 * 16 * 15, dtype=np.float16).reshape(2, 16, 3, 5)
    right = maps.transpose(0, 2, 3, 1)
    for array in (maps, maps[None], right, right[None]):
        assert np.array_equal(from_npz(a=array)["a"], right)
    with pytest.raises(VidcapError, match="five axes"):
        from_npz(a=np.zeros((1, 16, 2, 28, 28)))


def test_a_virtual_data_set_without_its_source_is_refused():
    layout = h5py.VirtualLayout(ROWS.shape, ROWS.dtype)
    layout[:] = h5py.VirtualSource("part.h5", "rows", ROWS.shape)
    with h5py.File("all.h5", "w") as file:
        file.create_virtual_dataset("a", layout)
    with pytest.raises(VidcapError, match=r"part\.h5, which is absent"):
        imported("all.h5")
    with h5py.File("part.h5", "w") as file:
        file["rows"] = ROWS
    assert np.array_equal(imported("all.h5")["a"], ROWS)
    assert [path.name for path in source_files(Path("all.h5"))] == ["all.h5", "part.h5"]


def test_a_file_that_moves_within_its_folder_is_a_change():
    for folder in ("npy/a", "npy/b"):
        Path(folder).mkdir(parents=True)
    np.save("npy/a/clip.npy", ROWS)
    before = source_checksums(Path("npy"))
    Path("npy/a/clip.npy").rename("npy/b/clip.npy")
    assert source_checksums(Path("npy")) != before


def test_every_way_of_keeping_numbers_in_hdf5():
    with h5py.File("theirs.h5", "w", track_order=True) as file:
        file.create_dataset("packed", data=ROWS, compression="gzip")
        file["big_endian"], file["grüße"] = ROWS.astype(">f8"), ROWS.astype(np.uint8)
        file["a/b/nested"] = ROWS
    arrays = imported("theirs.h5")
    assert len(arrays) == 4 and all(np.array_equal(array, ROWS) for array in arrays.values())
    with h5py.File("theirs.h5", "a") as file:
        file["names"] = ["a", "b"]
    with pytest.raises(VidcapError, match="'names' is not features"):
        imported("theirs.h5")
