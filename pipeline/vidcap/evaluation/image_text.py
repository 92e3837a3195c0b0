"""A store of frames and its backbone's text encoder: the space that CLIPScore is measured in."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from vidcap.backbones.resolve import Extractable
from vidcap.datasets.dataset import stored_id
from vidcap.extraction.caption_embeddings import TextEncoder, Vectors
from vidcap.scoring.metrics import ImageTextSpace
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, some


class StoredFrames:
    def __init__(self, store: FeatureStore, backbone: Extractable) -> None:
        self._store, self._encoder = store, TextEncoder(backbone)
        self._turn = Lock()  # metrics are measured in threads, and should share the cache's vectors

    def space(self, test_set: str) -> ImageTextSpace:
        recipe = self._store.recipe
        return ImageTextSpace(
            f"{recipe.backbone.removeprefix('hf:')}@{recipe.weights!s:.8},"
            + (f"fps={recipe.fps:g}" if recipe.fps else f"frames={recipe.frames}"),
            lambda ids: self._videos([stored_id(test_set, id) for id in ids]),
            self._embed,
        )

    def _embed(self, captions: Sequence[str]) -> Vectors:
        with self._turn:
            return self._encoder.embed(captions)

    def _videos(self, ids: Sequence[str]) -> Vectors:
        if absent := [id for id in ids if id not in self._store]:
            raise VidcapError(f"CLIPScore: {self._store.folder} has no frames of {some(absent)}")
        with self._turn:
            frames = [self._store[id].astype(np.float32) for id in ids]
        return _unit(np.stack([_unit(of_video).mean(0) for of_video in frames]))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
