"""Holding the spans that were read against their videos, which shows a misread time at once."""

from collections import Counter
from collections.abc import Mapping, Sequence

from vidcap.catalog.revisions import FIXES, REVISIONS
from vidcap.config.params import Params
from vidcap.config.sections import Feature
from vidcap.datasets.dataset import stored_id
from vidcap.extraction.stores import Videos
from vidcap.media.jobs import DurationRequest, Job, Length, Span
from vidcap.media.pool import Part, decode
from vidcap.media.sampling import overrun
from vidcap.reading.clips import Clip
from vidcap.support.errors import VidcapError, at
from vidcap.support.memo import Memo
from vidcap.support.progress import note, progress

_ROWS_SHOWN = 3
_ROUNDING = 0.002  # seconds, of two times that are written to the millisecond


def require_fitting_times(params: Params, name: str, clips: Sequence[Clip], videos: Videos) -> None:
    """`name` is a test set's, or empty. Files that are absent or broken are passed over."""
    section = f"dataset.also_test.{name}" if name else "dataset"
    features = [feature for feature in params.features.values() if isinstance(feature, Feature)]
    with at(f"{section}.frame_rate is missing"):
        videos.require_frame_rates(by_time=any(feature.fps for feature in features))
    lengths, misfits, spans_in_split = _lengths(videos), {}, Counter[str]()
    for clip in clips:
        file = stored_id(name, clip.video)
        if clip.span and (length := lengths.get(videos.file_hashes.get(file, ""))):
            spans_in_split[clip.split] += 1
            if cause := _misfit(clip.span, length):
                misfits[clip] = f"\n  {clip.origin}: {videos.paths[file]}: {cause}"
    if not misfits:
        return
    rows = "".join([*misfits.values()][:_ROWS_SHOWN])
    problem = f"{len(misfits)} of {spans_in_split.total()} spans do not fit their videos:{rows}"
    are_few = len(misfits) < spans_in_split.total() and all(
        count <= max(1, spans_in_split[split] / 2)
        for split, count in Counter(clip.split for clip in misfits).items()
    )
    on_error = {feature.on_error for feature in features} or {params.extract.on_error}
    if are_few and on_error == {"skip"}:
        note(f"warning: {problem}")
        return
    remedy = "See that these are the videos that were annotated."
    if params.dataset.sets[name].format == "table":
        remedy = (
            f"If the times are in another unit, set {section}.time_unit. If the files are cut "
            f"already, set {section}.spans: false."
        )
    if any(videos.paths[stored_id(name, clip.video)].is_dir() for clip in misfits):
        remedy += f" A folder's length follows from {section}.frame_rate."
    if are_few:
        remedy += " To go on past these few, set extract.on_error: skip."
    raise VidcapError(f"{problem}\n{remedy}")


def _misfit(span: Span, length: Length) -> str | None:
    start, end = span
    if end - start < length.frame - _ROUNDING:
        return (
            f"the span from {start:g} to {end:g} s is shorter than a frame ({length.frame:.3g} s), "
            f"and the file lasts {length.duration:.2f} s"
        )
    return overrun(span, length.duration)


def _lengths(videos: Videos) -> Mapping[str, Length | None]:
    """By checksum, of the files that have spans. Each is measured once. A broken one has none."""
    if not videos.file_hashes:
        return {}
    paths = {checksum: videos.paths[id] for id, checksum in videos.file_hashes.items()}
    version = f"{REVISIONS['frame_decoder']}-{len(FIXES)}"
    with Memo[Length | None]("lengths", Length | None, version) as memo:
        jobs = [
            (checksum, Job(path, (DurationRequest(),), frame_rate=videos.frame_rates.get(path)))
            for checksum, path in paths.items()
            if not memo.knows(checksum)
        ]
        with progress("measuring videos", len(jobs)) as advance:
            for event in decode(jobs) if jobs else ():
                if isinstance(event, Part):
                    assert isinstance(event.answer, Length)
                    memo.remember(event.tag, event.answer)
                else:
                    memo.get(event.tag, lambda: None)
                    advance(1)
        return {checksum: memo[checksum] for checksum in paths}
