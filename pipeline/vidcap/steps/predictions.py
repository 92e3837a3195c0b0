"""Captioning the validation and test clips with each of a model folder's seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vidcap.evaluation.results import Predictions
from vidcap.extraction.stores import Videos
from vidcap.media.jobs import Features
from vidcap.media.sampling import middles
from vidcap.planning import layout
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import read_json
from vidcap.support.progress import note, progress
from vidcap.systems.clip import Clip, ClipError
from vidcap.systems.running import SystemRunner, as_finished, in_batches
from vidcap.systems.system import Ranking, load_system
from vidcap.training.features import read_ahead
from vidcap.training.model_folder import ModelFolder


def predict(
    folder: ModelFolder,
    unstored: Mapping[str, Any],
    stores: Mapping[str, FeatureStore],
    splits: Mapping[str, str],
    videos: Videos,
    skips_errors: bool,
) -> Predictions:
    """`splits` holds the split or test set of each clip, by its id in the stores."""
    card, runs, shuffled = folder.card, {}, {}
    for seed in [None] if folder.decode.ensemble else card.train.seeds:
        system = load_system(folder, seed, **unstored)
        streams = {name: stores[name] for name in system.recipes}
        clips = stored_clips(streams, splits, videos)
        runner = SystemRunner(system)
        captions = _captions(runner, clips, len(splits), skips_errors)
        runs[system.run_name] = {id: captions[id] for id in splits if id in captions}
        tested = [id for id in runs[system.run_name] if splits[id] == "test"]
        if len(streams) > 1 and len(tested) > 1:
            shuffled[system.run_name] = _with_each_stream_shuffled(runner, streams, tested, videos)
    if len({frozenset(captions) for captions in runs.values()}) > 1:
        raise VidcapError(f"{folder.folder.name}: {some(runs)} must all caption the same clips")
    return Predictions(
        model=card.model,
        recipes={name: stream.recipe for name, stream in card.streams.items()},
        train_clips=card.clips,
        curves=card.curves,
        captions=runs,
        shuffled=shuffled,
        parameters=system.parameter_count,
        marks=system.marks,
    )


def _with_each_stream_shuffled(
    runner: SystemRunner, stores: Mapping[str, FeatureStore], ids: Sequence[str], videos: Videos
) -> dict[str, dict[str, str]]:
    """By stream: the clips' captions when each has another clip's features of that stream alone."""
    ring = np.random.default_rng(0).permutation(sorted(ids)).tolist()
    donors = dict(zip(ring, [*ring[1:], ring[0]], strict=True))

    def shuffled(name: str) -> Iterator[Clip]:
        for clip in stored_clips(stores, dict.fromkeys(ids, "test"), videos):
            borrowed = _at_times_of(clip.streams[name], stores[name].with_times(donors[clip.id]))
            yield replace(clip, streams={**clip.streams, name: borrowed})

    return {name: _captions(runner, shuffled(name), len(ids), skips_errors=True) for name in stores}


def _at_times_of(replaced: Features, borrowed: Features) -> Features:
    """The borrowed values at the clip's own times, since a model may pair its streams by time."""
    count, total = len(replaced.values), len(borrowed.values)
    if not (count and total):  # one of them has no sound
        return borrowed
    return replace(replaced, values=borrowed.values[middles(total, count)])


def stored_clips(
    stores: Mapping[str, FeatureStore],
    splits: Mapping[str, str],
    videos: Videos,
    captions: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[Clip]:
    aliases = read_json(layout.ALIASES) if layout.ALIASES.exists() else {}

    def read(id: str) -> Clip:
        return Clip(
            {name: store.with_times(id) for name, store in stores.items()},
            videos.paths.get(id),
            videos.spans.get(id),
            id,
            frame_rate=videos.frame_rates.get(videos.paths[id]) if id in videos.paths else None,
            footage=videos.hashes.get(id, ""),
            split=splits[id],
            aliases=aliases.get(id, ()),
            captions=captions[id] if captions else (),
        )

    yield from read_ahead(read, splits)


def _captions(
    runner: SystemRunner, clips: Iterator[Clip], count: int, skips_errors: bool
) -> dict[str, str]:
    system, captions, failures = runner.system, {}, []

    def ranked(batch: list[Clip]) -> list[tuple[Clip, Ranking]]:
        return list(zip(batch, runner.rank(batch), strict=True))

    with progress("captioning", count) as advance:
        for batch in as_finished(ranked, in_batches(clips, system.batch_size), system.concurrency):
            for clip, ranking in batch:
                if isinstance(ranking, ClipError):
                    failures.append(f"\n  {clip.path or clip.id}: {ranking}")
                elif ranking:
                    captions[clip.id] = ranking[0].text
            advance(len(batch))
    if failures:
        problem = f"{len(failures)} of {count} clips got no caption:{''.join(failures)}"
        if not (skips_errors and captions):
            raise VidcapError(f"{problem}\nTo go on without them, set extract.on_error: skip")
        note(f"warning: {problem}")
    return captions
