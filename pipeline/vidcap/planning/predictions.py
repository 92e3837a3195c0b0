"""Captioning the validation and test clips with each of a model folder's seeds."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from vidcap.captioning.captioner import Captioner
from vidcap.captioning.results import Predictions
from vidcap.captioning.system import ClipFeatures, System, in_batches, load_system
from vidcap.extraction.stores import by_file
from vidcap.media.jobs import Features
from vidcap.planning import layout
from vidcap.store.cache import WorkCache
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import json_text, read_json
from vidcap.support.progress import note, progress
from vidcap.training.features import read_ahead
from vidcap.training.model_folder import ModelFolder


def predict(
    folder: ModelFolder,
    stores: Mapping[str, FeatureStore],
    splits: Mapping[str, str],
    skip_errors: bool = False,
) -> Predictions:
    """`splits` holds the split or test set of each clip, by its id in the stores."""
    card, runs = folder.card, {}
    for seed in [None] if folder.decode.ensemble else card.train.seeds:
        system = load_system(folder, seed)
        if system.recipes.keys() <= stores.keys():
            runs[system.run_name] = dict(_from_stores(system, stores, splits))
        else:
            runs[system.run_name] = _from_videos(system, list(splits), skip_errors)
    if len({frozenset(captions) for captions in runs.values()}) > 1:
        raise VidcapError(f"{folder.folder.name}: {some(runs)} must all caption the same clips")
    return Predictions(
        model=card.model,
        recipes={name: stream.recipe for name, stream in card.streams.items()},
        train_clips=card.clips,
        curves=card.curves,
        vocabulary=list(system.vocabulary),
        captions=runs,
        parameters=system.parameter_count,
        marks=system.marks,
    )


def _from_stores(
    system: System, stores: Mapping[str, FeatureStore], splits: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    aliases = read_json(layout.ALIASES) if layout.ALIASES.exists() else {}

    def read(id: str) -> ClipFeatures:
        features = [Features(stores[name][id], stores[name].seconds(id)) for name in system.recipes]
        return ClipFeatures(features, id, splits[id], aliases.get(id, ()))

    with progress("captioning", len(splits)) as advance:
        for batch in in_batches(read_ahead(read, splits), system.batch_size):
            for clip, captions in zip(batch, system.caption(batch), strict=True):
                if captions:
                    yield clip.id, captions[0].text
            advance(len(batch))


def _from_videos(system: System, ids: list[str], skip_errors: bool) -> dict[str, str]:
    """Each clip's caption is kept in the work cache, as its features would be."""
    videos, cache = layout.read_videos(), WorkCache()

    def cached(footage: str) -> Path:
        return cache.folder / "captions" / system.cache_key / footage[:2] / f"{footage}.json"

    files = {id: cached(videos.hashes[id]) for id in ids}
    lacking = {videos.hashes[id]: id for id, file in files.items() if not file.exists()}
    if absent := [id for id in lacking.values() if id not in videos.paths]:
        raise VidcapError(
            f"{system.title} needs the videos of {some(absent)}. Add them, or `dvc pull`, or take "
            "those clips out of the annotations"
        )
    causes = {}
    for clip, captions in Captioner(system).caption_videos(by_file(lacking.values(), videos)):
        if clip.error:
            causes[clip.video.key(clip.span)] = f"\n  {clip.video.path}: {clip.error}"
        else:
            cache.put(cached(clip.video.key(clip.span)), json_text(captions[0].text).encode())
    note(
        f"{system.title}: {len(lacking) - len(causes)} captioned, {len(ids) - len(lacking)} cached"
    )
    listed = "".join(dict.fromkeys(causes.values()))
    if causes and not skip_errors:
        raise VidcapError(
            f"{len(causes)} of {len(ids)} videos cannot be used:{listed}\nThe rest are done and "
            "kept. Replace these, or go on without them: extract: {on_error: skip}"
        )
    if causes:
        note(f"skipped:{listed}")
    return {id: read_json(file) for id, file in files.items() if file.exists()}
