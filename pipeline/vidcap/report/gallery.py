"""The test clips, each with a picture, every system's caption and its references."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from vidcap.captioning.results import Result
from vidcap.errors import VidcapError
from vidcap.extraction.stores import Videos
from vidcap.media.jobs import Job, PosterRequest
from vidcap.media.pool import Part, decode
from vidcap.progress import progress
from vidcap.report.pages import data_address
from vidcap.scoring.metrics import score_of
from vidcap.store.cache import WorkCache

_POSTER_WIDTH = 200


def gallery(
    results: Mapping[str, Result], references: Mapping[str, Sequence[str]], videos: Videos
) -> list[dict[str, object]]:
    """Of each system, the first seed's captions."""
    said: dict[str, list[tuple[str, str, float]]] = {}
    for name, result in results.items():
        if not result.test:
            continue
        run = result.test.runs[0]
        ciders = score_of("CIDEr", result.test.statistics()[0], videos=1).tolist()
        for id, caption, cider in zip(result.test.ids, run.captions, ciders, strict=True):
            said.setdefault(id, []).append((name, caption, round(100 * cider, 1)))
    posters = _posters([id for id in said if id in videos.hashes], videos)
    return [
        {
            "id": id,
            "poster": data_address(posters[id], "jpeg") if id in posters else None,
            "systems": systems,
            "references": references[id],
            "disagreement": _disagreement([caption for _, caption, _ in systems]),
        }
        for id, systems in said.items()
    ]


def _disagreement(captions: Sequence[str]) -> float:
    """The mean, over pairs of captions, of the share of their words that only one has."""
    pairs = list(combinations((set(caption.split()) for caption in captions), 2))
    return round(sum(len(a ^ b) / max(len(a | b), 1) for a, b in pairs) / max(len(pairs), 1), 3)


def _posters(ids: Sequence[str], videos: Videos) -> dict[str, bytes]:
    """Made once for each video. A clip whose file is absent or broken goes without."""
    cache = WorkCache()
    files = {id: cache.folder / "posters" / f"{videos.hashes[id]}.jpg" for id in ids}
    posters = {id: file.read_bytes() for id, file in files.items() if file.exists()}
    by_file: dict[Path, list[str]] = {}
    for id in ids:
        if id not in posters and id in videos.paths:
            by_file.setdefault(videos.paths[id], []).append(id)
    jobs = [
        (
            clips,
            Job(path, tuple(PosterRequest(_POSTER_WIDTH, videos.spans.get(id)) for id in clips)),
        )
        for path, clips in by_file.items()
    ]
    with progress("pictures for the gallery", sum(map(len, by_file.values()))) as advance:
        for event in decode(jobs):
            if isinstance(event, Part) and isinstance(event.answer, bytes):
                id = event.tag[event.place]
                posters[id] = event.answer
                with suppress(VidcapError):  # a read-only cache
                    cache.put(files[id], event.answer)
                advance(1)
    return posters
