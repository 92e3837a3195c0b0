"""Features with `fps`: a file is extracted and stored once, and its spans are rows of it."""

from pathlib import Path

import numpy as np
import pytest

import vidcap
from support.videos import write_video
from vidcap.backbones.resolve import resolve
from vidcap.config.params import parse_params
from vidcap.config.sections import Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.media.jobs import Features
from vidcap.store.rows import within

RESNET = {"backbone": "resnet18", "weights": "random", "size": 32}
SPANS = {"long@2-5": (2.0, 5.0), "long@4-20": (4.0, 20.0), "long@7.02-7.04": (7.02, 7.04)}


def store_of(folder, spans, skip_errors=False, **settings):
    videos = hash_videos(dict.fromkeys(spans or ["long"], Path("long.mp4")), spans)
    extract_store(Path(folder), resolve(Feature(**settings)), videos, skip_errors=skip_errors)
    return vidcap.FeatureStore(folder)


@pytest.fixture(autouse=True)
def twenty_seconds(in_a_folder_of_its_own):
    write_video(Path("long.mp4"), frames=160, tone=440)


@pytest.mark.parametrize("settings", [RESNET, {"backbone": "flow", "size": 32}])
def test_a_rate_gives_what_that_many_frames_give(settings):
    by_time, counted = (
        store_of("a", {}, fps=2, **settings),
        store_of("b", {}, frames=40, **settings),
    )
    assert np.array_equal(by_time.seconds("long"), counted.seconds("long"))
    assert np.array_equal(by_time["long"], counted["long"])


def test_sound_has_a_rate_too():
    store = store_of("a", {}, backbone="mfcc", fps=2)
    assert np.allclose(store.seconds("long"), np.arange(0.25, 20, 0.5), atol=0.03)


def test_a_span_without_rows_gets_the_held_picture_and_no_sound():
    whole = Features(np.arange(3), np.array([0.0, 10.0, 20.0]), (0.0, 30.0))
    flow, mfcc = (resolve(Feature(backbone=name, fps=1)).recipe for name in ("flow", "mfcc"))
    assert within(whole, (16, 19), flow).values.tolist() == [1]
    assert within(whole, (16, 19), mfcc).values.tolist() == []
    assert within(whole, (10.2, 10.8), mfcc).values.tolist() == [1]


def test_spans_are_rows_of_one_file():
    store = store_of("a", SPANS, fps=2, **RESNET)
    assert len([*Path("a").glob("*.h5")]) == len([*Path(".vidcap").rglob("*.h5")]) == 1
    for id, rows in zip(SPANS, [np.s_[4:10], np.s_[8:], np.s_[13:14]], strict=True):
        assert np.array_equal(store[id], store["long"][rows]) and store.is_intact(id)
        assert np.array_equal(store.with_times(id).values, store[id])
        assert np.array_equal(store.seconds(id), store.seconds("long")[rows])
    assert store.size == store["long"].nbytes


def test_a_span_that_the_file_lacks_is_named():
    spans = SPANS | {"long@30-40": (30.0, 40.0)}
    with pytest.raises(vidcap.VidcapError, match=r"(?s)1 of 4 .* runs past its end"):
        store_of("a", spans, fps=2, **RESNET)
    store = store_of("a", spans, skip_errors=True, fps=2, **RESNET)
    assert [*store.index.skipped] == ["long@30-40"] and "long@2-5" in store


def test_frames_and_fps_are_not_both_taken():
    features = {"both": {"backbone": "flow", "frames": 3, "fps": 1}}
    with pytest.raises(vidcap.VidcapError, match="frames or fps"):
        parse_params({"dataset": {"format": "demo", "root": "a"}, "features": features})
