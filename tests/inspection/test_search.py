import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cosine

from support.inspection import store_of, vidcap
from support.lab import FLOW
from support.pretrained import image_text_feature
from support.videos import write_video
from vidcap import FeatureStore, read_frames
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError


def search(*arguments):
    return json.loads(vidcap("store", "search", "store", *arguments, "--json"))


def extract(paths, spans=None, **settings):
    extract_store(Path("store"), resolve(Feature(**settings)), hash_videos(paths, spans))


def random_arrays(*shape, count=12):
    random = np.random.default_rng(0)
    return {f"clip{n}": random.standard_normal((1 + n % 3, *shape)) for n in range(count)}


def mean_direction(features):
    frames = features.astype(float).reshape(len(features), -1, features.shape[-1]).mean(1)
    return (frames / np.linalg.norm(frames, axis=1, keepdims=True)).mean(0)


@pytest.mark.parametrize("shape", [(16,), (5, 16), (3, 3, 16)])
def test_an_example_ranks_the_others_by_cosine(shape):
    store = FeatureStore(store_of(random_arrays(*shape)))
    query = mean_direction(store["clip4"])
    scores = {id: 1 - cosine(query, mean_direction(store[id])) for id in store if id != "clip4"}
    hits = search("--like", "videos/clip4.mp4", "--top", 5)
    assert [hit["clip"] for hit in hits] == sorted(scores, key=scores.get, reverse=True)[:5]
    for hit in hits:
        assert hit["score"] == pytest.approx(scores[hit["clip"]], abs=1e-3)
        assert hit["seconds"] is None
    printed = vidcap("store", "search", "store", "--like", "clip4").splitlines()
    assert len(printed) == 10 and printed[0].split()[:2] == [hits[0]["clip"], "-"]


def test_a_text_gives_the_frames_and_scores_that_transformers_gives():
    import torch
    import transformers

    feature = image_text_feature() | {"frames": 4}
    paths = {f"clip{n}": write_video(Path(f"{n}.mp4"), n, side=32) for n in range(4)}
    extract(paths, **feature)
    folder = feature["weights"]
    hits = search("A dog", "runs", "--weights", folder)
    assert len(hits) == 4 and hits == sorted(hits, key=lambda hit: -hit["score"])
    model = transformers.AutoModel.from_pretrained(folder)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer("a dog runs", padding="max_length", max_length=24, return_tensors="pt")
    for hit in hits:
        frames = read_frames(paths[hit["clip"]], count=4)
        with torch.no_grad():
            output = model(tokens.input_ids, **processor([*frames.pixels], return_tensors="pt"))
        text, images = output.text_embeds[0].numpy(), output.image_embeds.numpy()
        assert hit["score"] == pytest.approx(1 - cosine(text, images.mean(0)), abs=2e-3)
        assert hit["seconds"] == frames.seconds[(images @ text).argmax()]


def test_spans_stand_for_their_video_and_give_its_times():
    spans = {"long@0-2": (0.0, 2.0), "long@3-5": (3.0, 5.0)}
    paths = dict.fromkeys(spans, write_video(Path("long.mp4"), 0, frames=48))
    paths["short"] = write_video(Path("short.mp4"), 1)
    extract(paths, spans, backbone="flow", size=32, fps=2)
    times = {hit["clip"]: hit["seconds"] for hit in search("--like", "short")}
    assert times.keys() == spans.keys()
    assert all(start <= times[id] < end for id, (start, end) in spans.items())


def test_a_short_scene_is_found_in_a_long_video():
    scene, other = np.eye(2, 4)
    film = np.array([other] * 300 + [scene] * 10 + [other] * 290)
    arrays = {"scene": [scene], "film": film, "mixed": [scene, other]}
    store_of(arrays, recipe=Recipe(backbone="resnet18", fps=1))
    hits = [(hit["clip"], hit["score"]) for hit in search("--like", "scene")]
    assert hits == [("film", 1), ("mixed", pytest.approx(0.707, abs=1e-3))]


def test_sound_is_searched_and_silent_clips_are_left_out():
    tones = {"low": 300, "near": 305, "high": 3000, "silent": None}
    paths = {id: write_video(Path(f"{id}.mp4"), tone=tone) for id, tone in tones.items()}
    extract(paths, backbone="mfcc", frames=2)
    assert [hit["clip"] for hit in search("--like", "low")] == ["near", "high"]
    with pytest.raises(VidcapError, match="no features of 'silent'"):
        search("--like", "silent")


def test_a_repeated_search_reads_only_its_hits_and_a_changed_store_is_read_again():
    arrays = random_arrays(16)
    store_of(arrays)
    (first,) = search("--like", "clip0", "--top", 1)
    for id in arrays.keys() - {"clip0", first["clip"]}:
        Path(f"store/{id}.h5").unlink()
    assert search("--like", "clip0", "--top", 1) == [first]
    shutil.rmtree("store")
    store_of(arrays | {"copy": arrays["clip0"]})
    assert search("--like", "clip0", "--top", 2)[0] == {
        "clip": "copy",
        "seconds": None,
        "score": pytest.approx(1, abs=1e-3),
    }
    assert len(list(Path(".vidcap/cache/vectors").rglob("*.npz"))) == 1


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:900], lambda b: b[:3000] + bytes(64) + b[3064:]]
)
def test_a_damaged_matrix_is_made_again(damage):
    store_of(random_arrays(256))
    hits = search("--like", "clip0")
    (matrix,) = Path(".vidcap/cache/vectors").rglob("*.npz")
    whole = matrix.read_bytes()
    matrix.unlink()
    matrix.write_bytes(damage(whole))
    assert search("--like", "clip0") == hits and matrix.stat().st_size == len(whole)


def test_a_damaged_entry_does_not_get_into_the_matrix():
    entry = store_of(random_arrays(16)) / "clip3.h5"
    entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    with pytest.raises(VidcapError, match="'clip3' is damaged"):
        search("--like", "clip0")


def test_a_search_works_without_a_cache_to_write_to(monkeypatch):
    store_of(random_arrays(16))
    Path("a-file").touch()
    monkeypatch.setenv("VIDCAP_CACHE", "a-file/cache")
    assert len(search("--like", "clip0")) == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["store"], "either a text"),
        (["store", " "], "either a text"),
        (["store", "a dog", "--like", "clip"], "either a text"),
        (["store", "a dog"], r"flow pool x3.*image-text backbone"),
        (["store", "--like", "Clip"], "Did you mean 'clip'"),
        (["nowhere", "a dog"], "not a feature store"),
    ],
)
def test_mistakes_are_named(arguments, message):
    store_of({"clip": np.ones((2, 4))}, recipe=resolve(Feature(**FLOW)).recipe)
    with pytest.raises(VidcapError, match=message):
        vidcap("store", "search", *arguments)
