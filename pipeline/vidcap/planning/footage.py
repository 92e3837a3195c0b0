"""The checksum of each clip's footage: from its file or, where that is absent, an earlier list."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from vidcap.config.params import Params
from vidcap.config.sections import DatasetParams, Feature
from vidcap.datasets.dataset import Dataset, stored_id
from vidcap.extraction.stores import hash_videos
from vidcap.media.playback import playbacks
from vidcap.planning import layout
from vidcap.planning.outputs import locked_stages
from vidcap.planning.span_check import require_fitting_times
from vidcap.reading.names import SPLITS, without_span
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import read_json
from vidcap.support.paths import home

_FORMATS_WITHOUT_A_TABLE = ("subtitles", "videos")


def footage_checksums(
    params: Params, name: str, dataset: Dataset, paths: Mapping[str, Path]
) -> dict[str, str]:
    """Each file's checksum and each clip's `footage_key`, by `stored_id`.

    `name` is a test set's, or empty. `paths` are those of its clips that are here, by their ids.
    """
    files, spans, known_ids = {}, {}, set[str]()
    for clip in dataset.clips:
        id, file_id = stored_id(name, clip.id), stored_id(name, clip.video)
        known_ids |= {id, file_id}
        if clip.id in paths:
            files[id] = files[file_id] = paths[clip.id]
        if clip.span:
            spans[id] = clip.span
    settings = params.dataset.sets[name]
    videos = hash_videos(files, spans, dict.fromkeys(files.values(), settings.frame_rate))
    if params.needs_videos:
        require_fitting_times(params, name, dataset.clips, videos)
    here = dict(videos.hashes)
    earlier = _earlier_list(params, name, dataset, here)
    if settings.format in _FORMATS_WITHOUT_A_TABLE:
        _require_pulled_clips(set(map(without_span, earlier)) - known_ids)
    kept_ids = (known_ids & earlier.keys()) - here.keys()
    if kept_ids and here and params.needs_videos:  # with no videos at all, the whole list stays
        kept_ids = _with_features(kept_ids, params)
    return here | {id: earlier[id] for id in kept_ids}


def broken_checksums(checksums: Mapping[str, str], paths: Mapping[str, Path]) -> set[str]:
    """Of files that have copies but show no footage, as the error pages of failed downloads."""
    files = {without_span(id): checksums.get(without_span(id)) for id in checksums}
    copied = {checksum for checksum, count in Counter(files.values()).items() if count > 1}
    if not copied:
        return set()
    here = {files[without_span(id)]: path for id, path in paths.items() if id in checksums}
    here = {checksum: path for checksum, path in here.items() if checksum in copied}
    playable = playbacks(here.values())
    skipped = {
        files.get(without_span(id))
        for store in layout.stores_on_disk()
        for id in store.index.failures
    }
    return {
        checksum
        for checksum in filter(None, copied)
        if (here[checksum] not in playable if checksum in here else checksum in skipped)
    }


def _earlier_list(
    params: Params, name: str, dataset: Dataset, here: Mapping[str, str]
) -> dict[str, str]:
    """What was listed before, here or by a colleague, if it is of this same data set."""
    before = layout.earlier_record(DatasetParams, layout.READ_WITH)
    if before is None or name not in before.sets:
        return {}
    earlier = {
        id: checksum
        for id, checksum in layout.earlier_checksums().items()
        if name == next((key for key in before.also_test if id.startswith(f"{key}:")), "")
    }
    then, now = before.sets[name], params.dataset.sets[name]
    is_same_place = (then.format, then.root, then.videos) == (now.format, now.root, now.videos)
    # Other data may use the same ids, so some of its videos or else of its captions must agree.
    shared = here.keys() & earlier.keys()
    if any(here[id] == earlier[id] for id in shared) or (is_same_place and not shared):
        return earlier
    if shared and not is_same_place:
        return {}
    captions = _earlier_captions(name)
    is_same = any(
        clip.captions and captions.get(clip.id) == clip.captions for clip in dataset.clips
    )
    return earlier if here and is_same else {}


def _earlier_captions(name: str) -> dict[str, tuple[str, ...]]:
    if name:
        return {id: tuple(texts) for id, texts in layout.read_other_tests()[name].items()}
    return {id: texts for split in SPLITS for id, texts in layout.read_captions(split).items()}


def _require_pulled_clips(unannotated: set[str]) -> None:
    """Where each video brings its own annotations, a part of the files looks like a whole set."""
    record = home() / layout.ANNOTATED_HERE
    if never_here := sorted(unannotated - set(read_json(record) if record.exists() else ())):
        raise VidcapError(
            f"the pulled list has {len(never_here)} videos that the files here do not name "
            f"({some(never_here)}). Add their subtitles or, for format: videos, the videos. To go "
            f"on without them and their features, delete {layout.PREPARED}"
        )


def _with_features(ids: set[str], params: Params) -> set[str]:
    """A clip that was never extracted has nothing to keep, so the run goes on without it."""
    stored: set[str] = set()
    for store in layout.stores_on_disk():
        if isinstance(feature := params.features.get(store.folder.name), Feature):
            # Removing a file that stopped an extraction is a way to go on without it.
            removable = {} if feature.on_error == "skip" else store.index.failures
            stored.update(store, store.index.skipped.keys() - removable.keys())
    if stored:
        return ids & {*stored, *map(without_span, stored)}
    has_run = locked_stages().keys() - {"prepare"}  # its stores may not have been pulled
    return ids if has_run else set()
