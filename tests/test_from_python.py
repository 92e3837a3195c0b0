"""`vidcap.extract` and `vidcap.CaptionDataset`."""

from pathlib import Path

import numpy as np
import pytest
import torch

import vidcap
from support.docs import python_example
from support.videos import write_video

FLOW = {"backbone": "flow", "size": 32}


def write_clips(table, **frames_by_name):
    for seed, (name, frames) in enumerate(frames_by_name.items()):
        write_video(Path(f"clips/videos/{name}.mp4"), seed, frames)
    Path("clips/captions.csv").write_text(table)


def test_the_manuals_loader_gives_padded_features_with_their_captions(capsys):
    rows = ["a,a dog,train", "a,it runs,train", "b,a cat,train", "gone,a cow,train"]
    write_clips("\n".join(["video,caption,split", *rows]), a=24, b=3)
    example = python_example("store.md", "CaptionDataset")
    names = {}
    exec(example.replace('"hf:facebook/dinov2-small"', '"flow", size=32'), names)
    batch, store = names["batch"], names["store"]
    assert (batch.ids, batch.captions) == (["a", "b"], [("a dog", "it runs"), ("a cat",)])
    assert "1 of 3 clips have no features (gone)" in capsys.readouterr().err
    features, mask = batch.features["frames"], batch.masks["frames"]
    assert features.dtype == torch.float32 and mask[0].all() and not mask[1].all()
    assert not features[~mask].any()
    for row, id in enumerate(("videos/a", "videos/b")):
        assert np.array_equal(features[row, mask[row]], store[id])


def test_a_span_is_cut_from_features_by_time_and_never_gets_the_whole_files():
    write_clips("video,start,end,caption,split\na,1,2,a dog,train", a=24)
    clips = vidcap.read_dataset("table", "clips").split("train")
    by_time = vidcap.extract([Path("clips/videos/a.mp4")], **FLOW, fps=4, layer="map", out="timed")
    data = vidcap.CaptionDataset(clips, {"moves": by_time})
    is_within = (by_time.seconds("a") >= 1) & (by_time.seconds("a") < 2)
    assert np.array_equal(data.collate([data[0]]).features["moves"][0], by_time["a"][is_within])
    whole = vidcap.extract("clips", **FLOW, frames=2, out="whole")
    with pytest.raises(vidcap.VidcapError, match="A span needs its own entry"):
        vidcap.CaptionDataset(clips, {"moves": whole})
