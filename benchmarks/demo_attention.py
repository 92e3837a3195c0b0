"""Where attention goes, measured in a workspace of `experiments/claims.yaml` after `dvc repro`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from benchmarks.demo_words import KINDS
from vidcap.captioning.trace import Trace, trace
from vidcap.datasets import demo_scenes as scenes
from vidcap.datasets.demo import TRUTH
from vidcap.planning import layout
from vidcap.store.reader import FeatureStore
from vidcap.support.files import read_json
from vidcap.support.paths import user_path
from vidcap.training.features import load
from vidcap.training.model_folder import ModelFolder


def traces(name: str) -> Iterator[tuple[str, list[str], Trace]]:
    """Each seed's attention as it reads each test clip's first reference."""
    folder = ModelFolder(layout.MODELS / name)
    stores = [FeatureStore(layout.FEATURES / stream) for stream in folder.card.streams]
    for seed in folder.card.train.seeds:
        model = folder.model(seed)
        for id, captions in layout.read_captions("test").items():
            streams, words = load(stores, [id], torch.device("cpu")), captions[0].split()
            token_ids = folder.tokenizer.encode(words)
            yield id, words, trace(model, streams, token_ids, len(stores[0][id]))


def on_the_object(truth: dict[str, Any]) -> tuple[float, float]:
    """The share of region attention on cells whose centres lie in the object's box; and chance."""
    store, shares, chances = FeatureStore(layout.FEATURES / "regions"), [], []
    assert store.recipe.preprocess and store.recipe.grid
    start, _, stop, _ = store.recipe.preprocess.view.box(scenes.SIDE, scenes.SIDE)
    centres = start + (np.arange(store.recipe.grid) + 0.5) * (stop - start) / store.recipe.grid
    for id, _, traced in traces("mam_both"):
        assert traced.regions is not None
        for seconds, weights in zip(store.seconds(id), traced.regions, strict=True):
            if box := truth[id]["boxes"][round(seconds * scenes.FRAME_RATE)]:
                across, down = ((box[at] <= centres) & (centres <= box[at + 2]) for at in (0, 1))
                shares.append((weights * np.outer(down, across)).sum())
                chances.append(np.outer(down, across).mean())
    return float(np.mean(shares)), float(np.mean(chances))


def audio_shares() -> dict[str, float]:
    """The audio stream's share of modality attention, by the kind of word being written."""
    shares = defaultdict(list)
    for _, words, traced in traces("ma_child_sum"):
        assert traced.streams is not None
        for word, stream_shares in zip(words, traced.streams, strict=True):
            shares[next((kind for kind in KINDS if word in KINDS[kind]), "other")].append(
                stream_shares[-1]
            )
    return {kind: float(np.mean(stream_shares)) for kind, stream_shares in shares.items()}


if __name__ == "__main__":
    share, chance = on_the_object(read_json(user_path("data/demo") / TRUTH)["clips"])
    print(f"region attention on the named object: {share:.1%}, by chance {chance:.1%}")
    print(
        "audio's share:", ", ".join(f"{kind} {value:.0%}" for kind, value in audio_shares().items())
    )
