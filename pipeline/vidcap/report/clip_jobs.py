"""Asking the decoders one thing about each of many clips, with one pass over each file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from vidcap.extraction.stores import Videos
from vidcap.media.jobs import Answer, Job, Request
from vidcap.media.pool import Part, decode
from vidcap.support.progress import progress


def answers_by_clip(
    work: str, requests: Mapping[str, Request], videos: Videos
) -> Iterator[tuple[str, Answer]]:
    """Each clip's id with its answer. One whose file is absent or broken is passed over."""
    ids_by_file: dict[Path, list[str]] = defaultdict(list)
    for id in requests:
        if id in videos.paths:
            ids_by_file[videos.paths[id]].append(id)
    rates = videos.frame_rates
    jobs = [
        (ids, Job(path, tuple(requests[id] for id in ids), "pyav", frame_rate=rates.get(path)))
        for path, ids in ids_by_file.items()
    ]
    unchecked: dict[str, Answer] = {}
    with progress(work, sum(map(len, ids_by_file.values()))) as advance:
        for event in decode(jobs):
            if isinstance(event, Part):
                id = event.tag[event.place]
                # A job of spans checks each answer first. Others' are sound only if it ends well.
                if all(requests[clip].span for clip in event.tag):
                    yield id, event.answer
                else:
                    unchecked[id] = event.answer
            else:
                answers = [(id, unchecked.pop(id)) for id in event.tag if id in unchecked]
                if not event.error:
                    yield from answers
                advance(len(event.tag))
