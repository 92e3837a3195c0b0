"""The part of `decode` that `events: found` adds: cutting long videos, and captioning the parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np

from vidcap.captioning.events import EVENTS_FILE, fit_finder
from vidcap.datasets.dataset import footage_key
from vidcap.evaluation.dense_evaluation import true_events
from vidcap.evaluation.results import Cutting, EventsByVideo, Predictions
from vidcap.extraction.stores import Videos
from vidcap.media.jobs import ScenesRequest, Span
from vidcap.media.stretches import equal_parts
from vidcap.planning import layout
from vidcap.planning.fingerprint import files_of
from vidcap.planning.layout import EventsPlan
from vidcap.reading.names import SPLITS, span_id, without_span
from vidcap.report.clip_jobs import answers_by_clip
from vidcap.scoring.dense import Event
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, some
from vidcap.support.manifest import add_to_manifest
from vidcap.support.memo import Memo
from vidcap.support.progress import note
from vidcap.support.source_code import code_checksum

_VIDEOS_TO_FIT = 200  # of each split, which is plenty for two settings
_USUAL_LENGTH = 10.0  # seconds, where there are no events to learn it from

CaptionsByRun = Mapping[str, Mapping[str, str]]


def caption_events(
    plan: EventsPlan, folder: Path, given: Predictions, caption: Callable[[Videos], CaptionsByRun]
) -> dict[Cutting, dict[str, EventsByVideo]]:
    """Of the validation and test videos. The fitted finder goes into the model `folder`."""
    store, clips = FeatureStore(layout.FEATURES / plan.feature), layout.read_videos()
    captions = {split: layout.read_captions(split) for split in SPLITS}
    train, val = (_sample(true_events(captions[s], clips.spans), store) for s in ("train", "val"))
    features = {id: store.with_times(id) for id in (*train, *val)}
    finder = fit_finder(store.recipe, features, train, val)
    layout.write_record(folder / EVENTS_FILE, finder)
    add_to_manifest(folder / EVENTS_FILE)
    note(f"events: penalty {finder.penalty or 'auto'}, and none shorter than {finder.shortest:g} s")

    timed = [id for id in next(iter(given.captions.values())) if id in clips.spans]
    scored = [id for id in timed if id in captions["val"] or id in captions["test"]]
    videos = replace(clips, hashes={id: clips.hashes[id] for id in scored if id in store}).whole()
    lengths = [event.end - event.start for events in train.values() for event in events]
    usual_length, cuts = median(lengths or [_USUAL_LENGTH]), _cuts(videos)
    spans: dict[Cutting, dict[str, list[Span]]] = {"found": {}, "equal": {}, "scenes": {}}
    for video in videos.hashes:
        spans["found"][video] = finder.spans(store.with_times(video))
        duration = spans["found"][video][-1][1]
        spans["equal"][video] = equal_parts(duration, usual_length)
        spans["scenes"][video] = list(pairwise([0.0, *cuts[video], duration]))

    events: dict[Cutting, dict[str, EventsByVideo]] = {cutting: {} for cutting in (*spans, "given")}
    for run, texts in caption(_as_clips(videos, [*spans.values()])).items():
        for cutting, by_video in spans.items():
            events[cutting][run] = {
                video: [Event(*span, texts[span_id(video, span)]) for span in its_spans]
                for video, its_spans in by_video.items()
            }
        at_given_times = {id: [given.captions[run][id]] for id in scored}
        events["given"][run] = true_events(at_given_times, clips.spans)
    return events


def _sample(events: EventsByVideo, store: FeatureStore) -> EventsByVideo:
    ids = [id for id in events if id in store]
    return {id: events[id] for id in ids[:: len(ids) // _VIDEOS_TO_FIT + 1]}


def _cuts(videos: Videos) -> dict[str, list[float]]:
    """Where each video's shots change. Finding that decodes every frame, so it is remembered."""
    code = code_checksum(files_of(["media.scenes", "catalog.revisions"]))
    with Memo[list[float]]("scenes", list[float], code) as memo:
        requests = {id: ScenesRequest() for id, key in videos.hashes.items() if not memo.knows(key)}
        for id, times in answers_by_clip("scenes", requests, videos):
            assert isinstance(times, np.ndarray)
            memo.remember(videos.hashes[id], times.tolist())
    if absent := [id for id, key in videos.hashes.items() if not memo.knows(key)]:
        raise VidcapError(f"events: found needs the videos, and {some(absent)} are not here")
    return {id: memo[key] for id, key in videos.hashes.items()}


def _as_clips(videos: Videos, cuttings: Sequence[Mapping[str, Sequence[Span]]]) -> Videos:
    spans = {span_id(id, s): s for cutting in cuttings for id in cutting for s in cutting[id]}
    files = {id: without_span(id) for id in spans}
    return Videos(
        {id: footage_key(videos.hashes[files[id]], span) for id, span in spans.items()},
        {id: videos.paths[file] for id, file in files.items() if file in videos.paths},
        spans,
        videos.hashes,
        videos.frame_rates,
    )
