import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.lab import FLOW, contents, run
from support.videos import write_video
from vidcap import FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.store.entry import encode_entry, read_digest
from vidcap.store.index import Entry, file_name

EXTRACT = ("vidcap", "extract", "--backbone", "flow", "--frames", "3", "--size", "32")


def test_extract_info_verify_export_and_plain_h5py():
    for seed, name in enumerate(["a", "sub/a", "=Ünï <b>"]):
        write_video(Path(f"videos/{name}.mp4"), seed)
    assert run(".", *EXTRACT, "videos", "--out", "store").extracted == 3
    assert (
        run(".", *EXTRACT, write_video(Path("new.mp4"), 9), "videos", "--out", "store").extracted
        == 1
    )
    store = FeatureStore("store")
    assert sorted(store) == ["=Ünï <b>", "a", "new", "sub/a"]
    assert (
        "another recipe"
        in run(".", *EXTRACT, "videos", "--layer", "map", "--out", "store", fails=True).text
    )
    info = run(".", "vidcap", "store", "info", "store").out
    assert "videos      4" in info and "shape       3 x 120" in info and "backbone    flow" in info
    assert "all 4 entries are intact" in run(".", "vidcap", "store", "verify", "store").out
    run(".", "vidcap", "store", "export", "store")
    index = json.loads(Path("store/index.json").read_text())
    with h5py.File("store.h5") as exported:
        for id, entry in index["entries"].items():
            with h5py.File(Path("store", entry["file"]), locking=False) as file:
                assert file["features"].dtype == np.float16
                assert np.array_equal(file["features"], store[id]) and np.array_equal(
                    exported[id], store[id]
                )
                assert (
                    file["seconds"][:].tolist() == store.seconds(id).tolist() == [0.125, 0.5, 0.75]
                )


def test_two_fresh_extractions_give_the_same_bytes():
    for seed in range(3):
        write_video(Path(f"videos/{seed}.mp4"), seed)
    for name, workers in (("one", 1), ("two", 3)):
        env = {"VIDCAP_CACHE": f"{name}-cache", "VIDCAP_WORKERS": workers}
        assert run(".", *EXTRACT, "videos", "--out", name, env=env).extracted == 3
    assert contents(Path("one")) == contents(Path("two"))


def test_a_recipes_key_changes_only_with_a_revision():
    """If it did otherwise, every lab's cache would be extracted again for nothing."""
    recipe = resolve(Feature(**FLOW)).recipe
    first = recipe.model_copy(update={"revision": 1, "decoder_revision": 1})
    assert first.key == "d58c5ced58ef2abb9017a733012fb241"


@given(st.data())
def test_any_flipped_byte_breaks_the_seal(data):
    content = bytearray(encode_entry(np.ones((3, 4), "f2"), np.arange(3.0), "float32"))
    Path("a.h5").write_bytes(content)
    assert read_digest(Path("a.h5")).shape == (3, 4)
    content[data.draw(st.integers(0, 100) | st.integers(0, len(content) - 1))] ^= 1 << data.draw(
        st.integers(0, 7)
    )
    Path("a.h5").write_bytes(content)
    assert read_digest(Path("a.h5")) is None


@given(
    st.sets(
        st.text(min_size=1, max_size=300) | st.sampled_from(["../x", "/x", "a", "A", ".", "index"]),
        max_size=9,
    )
)
def test_no_id_leaves_the_folder_or_meets_another(ids):
    names = {
        Entry(file=file_name(id), video=None, shape=(), checksum="").file.lower() for id in ids
    }
    assert len(names) == len(ids) and all(Path(n).name == n and len(n) < 120 for n in names)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ({"format": 3}, "has format 3.*upgrade"),
        (
            {
                "recipe": {"backbone": "x"},
                "entries": {"a": {"file": "../a.h5", "video": None, "shape": [], "checksum": ""}},
            },
            "damaged at entries.a.file",
        ),
    ],
)
def test_an_index_is_not_trusted(index, message):
    Path("index.json").write_text(json.dumps(index))
    with pytest.raises(VidcapError, match=message):
        FeatureStore(".")


def test_a_dangling_link_stops_no_other_video():
    write_video(Path("videos/a.mp4"))
    Path("videos/b.mp4").symlink_to("nowhere")
    ran = run(".", *EXTRACT, "videos", "--out", "store", "--on-error", "skip")
    assert ran.extracted == 1 and "b.mp4: no such file" in ran.text
