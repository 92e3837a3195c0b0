"""A store as one matrix, which the work cache keeps so that a question opens few files."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from vidcap.extraction.caption_embeddings import Vectors
from vidcap.media.jobs import Indices
from vidcap.store.cache import WorkCache
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest
from vidcap.support.progress import note, progress

_REVISION = 2  # raised when the matrix is computed or saved in another way
_PART_SECONDS = 10
_BLOCK = 1024  # rows that are turned into float32 at a time


@dataclass(frozen=True)
class StoreVectors:
    """Of the clips that have features. A silent clip has none in a store of sound.

    A clip is one part or, in a store by `fps`, a part for each ten seconds: the mean of an hour
    would hide any one thing in it.
    """

    recipe: Recipe
    ids: list[str]
    has_spans: NDArray[np.bool_]  # (clips,): whether it is a whole video whose spans are clips too
    parts: NDArray[np.float16]  # (parts, width): the mean of each part's frames, of length 1
    bounds: Indices  # (clips + 1,): where each clip's parts start, and then the end
    changes: Vectors  # (clips,): how far frames lie from their clip's mean. NaN for a lone frame

    @cached_property
    def places(self) -> dict[str, int]:
        return {id: place for place, id in enumerate(self.ids)}

    def similarities(self, query: Vectors) -> Vectors:
        """(clips,): the cosine between the query and each clip's best part."""
        blocks = (self.parts[start : start + _BLOCK] for start in range(0, len(self.parts), _BLOCK))
        of_parts = np.concatenate([block.astype(np.float32) @ query for block in blocks])
        return np.maximum.reduceat(of_parts, self.bounds[:-1])

    def means(self, ids: Sequence[str]) -> Vectors:
        """(ids, width): one vector of length 1 for each of those clips."""
        means = np.empty((len(ids), self.parts.shape[1]), np.float32)
        for mean, id in zip(means, ids, strict=True):
            place = self.places[id]
            self.parts[self.bounds[place] : self.bounds[place + 1]].sum(0, np.float32, mean)
        return normalise(means)

    def to_bytes(self) -> bytes:
        labels = json.dumps([self.recipe.model_dump_json(), self.ids])
        np.savez(
            content := io.BytesIO(),
            labels=np.frombuffer(labels.encode(), np.uint8),
            has_spans=self.has_spans,
            parts=self.parts,
            bounds=self.bounds,
            changes=self.changes,
        )
        return content.getvalue()

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as saved:
            recipe, ids = json.loads(saved["labels"].tobytes())
            arrays = saved["has_spans"], saved["parts"], saved["bounds"], saved["changes"]
        return cls(Recipe.model_validate_json(recipe), ids, *arrays)


def normalise(vectors: Vectors) -> Vectors:
    """To length 1, in place. Zeros, such as a still's optical flow, stay zeros."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    vectors /= np.maximum(lengths, 1e-12)
    return vectors


def frame_vectors(features: NDArray[Any]) -> Vectors:
    """(times, width). A map, or a time's regions, gives its mean."""
    return np.asarray(features.mean(tuple(range(1, features.ndim - 1)), np.float32))


def store_vectors(folder: Path) -> StoreVectors:
    """The index holds every entry's checksum, so its own checksum stands for the whole store."""
    if not (folder / INDEX).is_file():
        raise VidcapError(f"{folder} is not a feature store: it has no {INDEX}")
    cache = WorkCache()
    of_this_store = cache.folder / "vectors" / digest(str(folder.resolve()))[:16]
    path = of_this_store / f"{file_digest(folder / INDEX)}.{_REVISION}.npz"
    with suppress(OSError, BadZipFile, EOFError, KeyError, ValueError):  # absent or damaged
        return StoreVectors.load(path)
    vectors = _compute(FeatureStore(folder))
    try:
        for outdated in of_this_store.glob("*.npz"):
            outdated.unlink(missing_ok=True)
        cache.put(path, vectors.to_bytes())
    except (OSError, VidcapError):
        note(
            f"cannot write to the work cache {cache.folder}, so every search reads the whole store"
        )
    return vectors


def _compute(store: FeatureStore) -> StoreVectors:
    entries = {id: entry for id, entry in store.index.entries.items() if entry.shape[0]}
    if not entries:
        raise VidcapError(f"no clip in {store.folder} has features")
    fps = store.recipe.fps
    parts, changes, lengths = [], [], []
    with progress(f"reading {store.folder}", len(entries)) as advance:
        for id in entries:
            frames = frame_vectors(store[id])
            lengths.append(np.linalg.norm(frames) / len(frames) ** 0.5)
            changes.append(frames.var(0).sum() ** 0.5 if len(frames) > 1 else np.nan)
            count = round(len(frames) / max(fps * _PART_SECONDS, 1)) if fps else 1
            sums = [part.sum(0) for part in np.array_split(normalise(frames), max(count, 1))]
            parts.append(normalise(np.array(sums)).astype(np.float16))
            advance(1)
    with_spans = {(entry.file, entry.shard) for entry in entries.values() if entry.rows}
    return StoreVectors(
        store.recipe,
        list(entries),
        np.array([not e.rows and (e.file, e.shard) in with_spans for e in entries.values()]),
        np.concatenate(parts),
        np.cumsum([0, *map(len, parts)]),
        # As a share of a typical frame's length, so that one threshold suits any backbone.
        np.array(changes, np.float32) / np.float32(np.mean(lengths) or 1),
    )
