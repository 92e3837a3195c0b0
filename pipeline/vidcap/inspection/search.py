"""Ranking a store's clips by a text, or by one of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from vidcap.backbones.resolve import Extractable
from vidcap.extraction.caption_embeddings import TextEncoder, Vectors
from vidcap.inspection.text_backbone import image_text_backbone
from vidcap.inspection.vectors import frame_vectors, normalise, store_vectors
from vidcap.reading.captions import clean_caption
from vidcap.reading.names import clean_id, endings
from vidcap.store.cache import WorkCache
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, did_you_mean
from vidcap.support.paths import scratch


@dataclass(frozen=True)
class Hit:
    clip: str
    seconds: float | None  # of its best frame, in its file. Imported features have no times
    score: float  # a cosine


def query_encoder(backbone: Extractable) -> TextEncoder:
    """Queries are cached apart from captions, which would all be read to look for one query."""
    return TextEncoder(backbone, WorkCache(scratch() / "queries"))


class Search:
    def __init__(self, folder: Path) -> None:
        self._folder, self._vectors = folder, store_vectors(folder)
        self._store = FeatureStore(folder)

    def by_text(self, text: str, top: int, weights: Sequence[Path] = ()) -> list[Hit]:
        encoder = query_encoder(image_text_backbone(self._vectors.recipe, weights))
        return self.by_vector(encoder.embed([clean_caption(text)])[0], top)

    def by_example(self, clip: str, top: int) -> list[Hit]:
        """`clip` is an id, or the path of its file."""
        ids = self._vectors.ids
        id = next((name for name in (clip, *endings(clean_id(clip))) if name in ids), None)
        if id is None:
            hint = did_you_mean(clip, ids) or f" Its ids are like {ids[0]!r}"
            raise VidcapError(f"{self._folder} has no features of {clip!r}.{hint}")
        hits = self.by_vector(self._vectors.means([id])[0], top + 1)
        return [hit for hit in hits if hit.clip != id][:top]

    def by_vector(self, query: Vectors, top: int) -> list[Hit]:
        """A video that is stored for the sake of its spans is left to them."""
        ids, has_spans = self._vectors.ids, self._vectors.has_spans
        scores = self._vectors.similarities(query).clip(-1, 1)  # float16 can round past 1
        ranking = np.argsort(-scores, kind="stable").tolist()
        places = (place for place in ranking if not has_spans[place])
        return [
            Hit(ids[place], self._best_time(ids[place], query), round(float(scores[place]), 4))
            for place in islice(places, top)
        ]

    def _best_time(self, id: str, query: Vectors) -> float | None:
        features = self._store.with_times(id)
        seconds = features.seconds[(normalise(frame_vectors(features.values)) @ query).argmax()]
        return None if math.isnan(seconds) else round(float(seconds), 3)
