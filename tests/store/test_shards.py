"""Stores of many clips. Here, many is more than four."""

import json
import pickle
import re
import shutil
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.docs import DOCS
from support.inspection import vidcap
from support.lab import FLOW, contents
from support.stores import flip, import_arrays, neighbour_of
from support.videos import write_video
from vidcap import FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.store import writer
from vidcap.store.entry import encode_entry, encode_untimed_entry
from vidcap.store.exchange import import_store
from vidcap.support.memo import Memo

STORE = Path("store")


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(writer, "MOST_ENTRIES_WITHOUT_SHARDS", 4)
    monkeypatch.setattr(writer, "MOST_BYTES_OF_A_SMALL_ENTRY", 1000)


def rows(number, version=0):
    """Every seventh is too large for a shard."""
    shape = (200 if number % 7 == 6 else 1 + number % 3, 4)
    return (1 + np.random.default_rng([number, version]).random(shape)).astype(np.float16)


def numbered(numbers):
    return {f"clip{number:04}": rows(number) for number in numbers}


def extract(numbers, folder=STORE, **options):
    paths = {f"clip{number}": Path(f"{number}.mp4") for number in numbers}
    for number, path in zip(numbers, paths.values(), strict=True):
        if not path.exists():
            write_video(path, number)
    extract_store(Path(folder), resolve(Feature(**FLOW)), hash_videos(paths), **options)
    return FeatureStore(folder)


def inodes(folder=STORE):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def damage(store, id):
    flip(store, id)
    store.path(id).touch()


def test_small_entries_share_files_and_are_read_as_before():
    arrays = numbered(range(600))
    store = import_arrays(arrays)
    assert json.loads((STORE / "index.json").read_text())["format"] == 2
    assert "format      2" in vidcap("store", "info", STORE)
    assert len([*STORE.glob("*.shard")]) <= 256 and len([*STORE.glob("*.h5")]) == 600 // 7
    for id, array in arrays.items():
        assert np.array_equal(store[id], array)
        assert np.array_equal(store.with_times(id).values, array)
    assert not list(store.damaged(store))
    assert np.array_equal(pickle.loads(pickle.dumps(store))["clip0001"], arrays["clip0001"])


def test_a_store_of_few_clips_keeps_the_first_format():
    import_arrays(numbered(range(4)))
    index = json.loads((STORE / "index.json").read_text())
    assert index["format"] == 1
    assert all(
        [*entry] == ["file", "video", "shape", "checksum"] for entry in index["entries"].values()
    )


@pytest.mark.parametrize("count", [2, 9])
def test_the_manual_reads_any_store(count):
    import_arrays(numbered(range(count)), "data/features/regions")
    *_, code = re.findall(r"```python\n(.*?)```", (DOCS / "store.md").read_text(), re.DOTALL)
    exec(code.replace("json.load(open(", "json.loads(read("), names := {"read": _read})
    assert np.array_equal(names["features"], rows(0))


def _read(path):
    return Path(path).read_text()


@given(
    st.lists(
        st.dictionaries(st.integers(0, 13), st.integers(0, 1), min_size=1), min_size=2, max_size=3
    )
)
def test_the_bytes_do_not_depend_on_how_the_store_grew(history):
    for folder in ("grown", "fresh"):
        shutil.rmtree(folder, ignore_errors=True)
    for versions in history:
        arrays = {f"clip{number}": rows(number, version) for number, version in versions.items()}
        import_arrays(arrays, "grown")
    import_arrays(dict(reversed(arrays.items())), "fresh")
    assert contents(Path("grown")) == contents(Path("fresh"))


def test_a_new_clip_rewrites_one_shard():
    import_arrays(numbered(range(300)))
    before = inodes()
    store = import_arrays(numbered(range(301)) | {"clip0300": rows(0)})
    changed = {name for name, inode in inodes().items() if before.get(name) != inode}
    assert changed == {"index.json", store.path("clip0300").name}


@given(
    st.lists(st.integers(0, 40), min_size=2, max_size=4).filter(lambda s: np.prod(s) < 10**5),
    st.booleans(),
)
def test_the_quick_encoding_gives_h5pys_bytes(shape, is_transposed):
    features = np.random.default_rng(shape).standard_normal(shape).astype(np.float16)
    features = features.T if is_transposed else features
    plain = encode_entry(features, np.full(len(features), np.nan), "imported")
    assert encode_untimed_entry(features, "imported") == plain


def test_an_import_reads_only_the_files_that_changed(monkeypatch):
    def update(code="", **options):
        loaded.clear()
        with Memo("memo", version=code) as memo:
            import_store(STORE, [Path("npy")], memo=memo, **options)
        return sorted(loaded)

    Path("npy").mkdir()
    loaded, load = [], np.load
    monkeypatch.setattr(
        np, "load", lambda path, **more: loaded.append(path.stem) or load(path, **more)
    )
    for id, array in numbered(range(8)).items():
        np.save(f"npy/{id}", array)
    assert len(update()) == 8 and update() == []
    np.save("npy/clip0002", rows(2, version=1))
    np.save("npy/new", rows(9))
    Path("npy/clip0003.npy").unlink()
    assert update() == ["clip0002", "new"]
    store = FeatureStore(STORE)
    assert np.array_equal(store["clip0002"], rows(2, version=1)) and "clip0003" not in store
    damage(store, "clip0001")
    assert "clip0001" in update() and FeatureStore(STORE).is_intact("clip0001")
    assert len(update(padded=False)) == len(update("new code", padded=False)) == 8
    np.save("npy/wide", np.ones((2, 5)))
    with pytest.raises(VidcapError, match="Time must come first"):
        update("new code", padded=False)


def test_an_array_is_read_again_when_others_decide_its_meaning():
    def update():
        with Memo("memo") as memo:
            import_store(STORE, [Path("npy")], memo=memo)
        return FeatureStore(STORE)["a"].shape

    Path("npy").mkdir()
    np.save("npy/a", np.ones((1, 3, 8)))
    np.save("npy/b", np.ones((1, 2, 8)))
    assert update() == (3, 8)
    np.save("npy/b", np.ones((2, 3, 8)))
    assert update() == (1, 3, 8)


def test_rows_that_move_in_a_matrix_are_read_again():
    np.save("matrix", np.arange(1.0, 7.0)[:, None])
    for ids in ("abcdef", "bacdef"):
        Path("ids.txt").write_text("\n".join(ids))
        with Memo("memo") as memo:
            import_store(STORE, [Path("matrix.npy")], [Path("ids.txt")], memo=memo)
        assert FeatureStore(STORE)["a"].item() == 1 + ids.index("a")


def test_an_import_holds_no_data_set_open(monkeypatch):
    """h5py looks at every open one whenever it closes a file, which made imports quadratic."""
    with h5py.File("theirs.h5", "w") as file:
        for id, array in numbered(range(50)).items():
            file[id] = array
    counts, new = [], writer.Item.new

    def counting(*arguments, **options):
        counts.append(h5py.h5f.get_obj_count(types=h5py.h5f.OBJ_DATASET))
        return new(*arguments, **options)

    monkeypatch.setattr(writer.Item, "new", counting)
    import_store(STORE, [Path("theirs.h5")])
    assert len(counts) == 50 and max(counts) < 10


def test_an_extracted_store_grows_into_shards_without_its_earlier_videos(capsys):
    few = {id: store.with_times(id) for store in [extract(range(4))] for id in store}
    shutil.rmtree(".vidcap")
    store = extract([4, 5])
    assert "2 extracted" in capsys.readouterr().err.splitlines()[-1]
    assert len(store) == 6 and not [*STORE.glob("*.h5")]
    for id, before in few.items():
        after = store.with_times(id)
        assert np.array_equal(store[id], before.values) and after.span == before.span
        assert np.array_equal(after.seconds, before.seconds)
    extract(range(6), "fresh")
    assert contents(STORE) == contents(Path("fresh"))
    assert "clip0" in vidcap("store", "search", STORE, "--like", "clip4")


def test_one_damaged_entry_costs_one_extraction(capsys):
    paths = {f"clip{n}": write_video(Path(f"{n}.mp4"), n) for n in range(5)}
    paths[neighbour_of("clip0")] = write_video(Path("neighbour.mp4"), 9)
    flow = resolve(Feature(**FLOW))
    extract_store(STORE, flow, hash_videos(paths))
    right, store = contents(STORE), FeatureStore(STORE)
    damage(store, "clip0")
    assert list(store.damaged(store)) == ["clip0"]
    shutil.rmtree(".vidcap/cache")
    extract_store(STORE, flow, hash_videos(paths))
    assert "1 extracted" in capsys.readouterr().err.splitlines()[-1]
    assert contents(STORE) == right


def test_an_edited_index_is_not_kept():
    extract(range(6))
    right, index = contents(STORE), json.loads((STORE / "index.json").read_text())
    index["entries"]["clip0"]["shard"]["start"] += 2
    (STORE / "index.json").write_text(json.dumps(index))
    extract(range(6))
    assert contents(STORE) == right


@pytest.mark.parametrize("last_step", ["write_index", "trust_shards"])
def test_a_kill_leaves_a_whole_store(monkeypatch, last_step):
    def killed(*_):
        raise KeyboardInterrupt

    before = dict(import_arrays(numbered(range(6))))
    after = {id: 2 * array for id, array in numbered(range(6)).items()}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer, last_step, killed)
        import_arrays(after)
    store, expected = FeatureStore(STORE), before if last_step == "write_index" else after
    assert all(np.array_equal(store[id], expected[id]) for id in expected)
    for folder in (STORE, "fresh"):
        import_arrays(after, folder)
    assert contents(STORE) == contents(Path("fresh"))


def test_two_commands_add_to_one_store():
    extract(range(5))
    for number in (5, 6):
        write_video(Path(f"{number}.mp4"), number)
    writers = [threading.Thread(target=extract, args=([number],)) for number in (5, 6)]
    for thread in writers:
        thread.start()
    for thread in writers:
        thread.join()
    store = FeatureStore(STORE)
    assert len(store) == 7 and not list(store.damaged(store))


def test_spans_follow_their_video_into_a_shard():
    by_time = resolve(Feature(backbone="flow", size=32, fps=2))
    spans = {"long@0.5-1.5": (0.5, 1.5)}
    long = write_video(Path("long.mp4"), frames=16)
    extract_store(STORE, by_time, hash_videos(dict.fromkeys(spans, long), spans))
    before = FeatureStore(STORE).with_times("long@0.5-1.5")
    others = {f"clip{n}": write_video(Path(f"{n}.mp4"), n) for n in range(4)}
    extract_store(STORE, by_time, hash_videos(others))
    store = FeatureStore(STORE)
    assert store.index.entries["long@0.5-1.5"].shard and len(before.values) == 2
    assert np.array_equal(store["long@0.5-1.5"], before.values)
    assert np.array_equal(store.seconds("long@0.5-1.5"), before.seconds)


def test_a_copy_of_a_packed_clip_is_not_extracted(capsys):
    extract(range(5))
    shutil.rmtree(".vidcap")
    paths = dict.fromkeys(("clip0", "copy"), Path("0.mp4"))
    extract_store(STORE, resolve(Feature(**FLOW)), hash_videos(paths))
    assert "0 extracted" in capsys.readouterr().err.splitlines()[-1]
    assert np.array_equal(FeatureStore(STORE)["copy"], FeatureStore(STORE)["clip0"])


def test_other_files_in_the_folder_stay():
    STORE.mkdir()
    (theirs := STORE / "train-000.shard").touch()
    import_arrays(numbered(range(6)))
    assert theirs.exists()


def test_a_failed_update_changes_no_entry():
    before = dict(import_arrays(numbered(range(3))))
    for broken in before:
        with pytest.raises(VidcapError, match="NaN"):
            import_arrays(
                dict.fromkeys(before, np.ones((4, 5))) | {broken: np.full((4, 5), np.nan)}
            )
        store = FeatureStore(STORE)
        assert all(np.array_equal(store[id], before[id]) for id in before)


def test_an_imported_copy_grows():
    extract(range(2), "first")
    import_store(STORE, [Path("first")])
    assert len(extract([2])) == 3


def test_a_lost_entry_is_named_and_stops_no_other(capsys):
    extract(range(2)).path("clip0").unlink()
    shutil.rmtree(".vidcap")
    store = extract([2])
    assert [*store] == ["clip1", "clip2"] and [*store.index.skipped] == ["clip0"]
    assert "had damaged features of clip0" in capsys.readouterr().err


def test_an_imported_entry_outlives_its_damaged_neighbour():
    paths = {id: write_video(Path(f"{id}.mp4")) for id in (*"abcd", neighbour_of("a"))}
    extract_store(Path("first"), resolve(Feature(**FLOW)), hash_videos(paths))
    import_store(STORE, [Path("first")])
    damage(FeatureStore(STORE), "a")
    store = extract([2])
    assert [*store.index.skipped] == ["a"] and store.is_intact(neighbour_of("a"))


@pytest.mark.parametrize("is_cached", [True, False])
def test_repair_keeps_what_is_intact_and_takes_the_rest_from_the_work_cache(is_cached):
    ids = (*"abcd", neighbour_of("a"))
    paths = {id: write_video(Path(f"{id}.mp4"), n, frames=16) for n, id in enumerate(ids)}
    spans = {f"{id}@0.5-1.5": (0.5, 1.5) for id in ids}
    clips = hash_videos(dict(zip(spans, paths.values(), strict=True)), spans)
    extract_store(STORE, resolve(Feature(backbone="flow", size=32, fps=2)), clips)
    right, before = contents(STORE), dict(FeatureStore(STORE))
    flip(store := FeatureStore(STORE), "a")
    damaged_bytes = store.path("a").read_bytes()
    if not is_cached:
        shutil.rmtree(".vidcap/cache")
    vidcap("store", "verify", "--repair", STORE)
    store = FeatureStore(STORE)
    assert before.keys() - store.keys() == (set() if is_cached else {"a", "a@0.5-1.5"})
    assert all(np.array_equal(store[id], before[id]) for id in store)
    assert (contents(STORE) == right) == is_cached
    assert damaged_bytes in contents(Path(".vidcap/damaged")).values()
