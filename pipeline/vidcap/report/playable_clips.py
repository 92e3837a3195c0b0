"""The folder of videos that the report plays.

The page names each video by its content alone, so its bytes do not depend on where the data is.
`NAME.mp4` is the clip, and `NAME.whole.mp4` is a file of which the clip is a span.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vidcap.extraction.stores import Videos
from vidcap.media.jobs import PreviewRequest
from vidcap.report.clip_jobs import answers_by_clip
from vidcap.store.cache import WorkCache, link_or_copy
from vidcap.support.errors import VidcapError

FOLDER = "clips"  # beside the page
_COPY_SIDE = 480
_OUR_FILE = re.compile(r"([0-9a-f]{16})(\.whole)?\.mp4")


def clip_name(id: str, videos: Videos) -> str:
    return videos.hashes[id][:16]


def write_playable_clips(folder: Path, ids: Sequence[str], videos: Videos) -> None:
    """Link to each file that browsers play, and make a small copy of each other clip, once."""
    cache = WorkCache()
    ids_by_name = {clip_name(id, videos): id for id in ids if id in videos.hashes}
    for file in folder.glob("*.mp4"):
        if (match := _OUR_FILE.fullmatch(file.name)) and match[1] not in ids_by_name:
            file.unlink()

    def cached_copy(id: str) -> Path:
        return cache.folder / "previews" / f"{videos.hashes[id]}.mp4"

    requests = {}
    for name, id in ids_by_name.items():
        folder.mkdir(parents=True, exist_ok=True)
        copy = folder / f"{name}.mp4"
        if _link_of(id, folder, videos).is_symlink():
            _link(id, folder, videos)  # again, since the video may have moved
        elif copy.exists():
            continue
        elif cached_copy(id).exists():
            link_or_copy(cached_copy(id), copy)
        else:
            span = videos.spans.get(id)
            requests[id] = PreviewRequest(copy, span, _COPY_SIDE, only_if_needed=True)
    for id, answer in answers_by_clip("videos for the report", requests, videos):
        if answer == videos.paths[id]:
            _link(id, folder, videos)
        elif isinstance(answer, Path):
            with suppress(VidcapError):  # a read-only cache
                cache.put(cached_copy(id), answer)


def _link_of(id: str, folder: Path, videos: Videos) -> Path:
    return folder / f"{clip_name(id, videos)}{'.whole' * (id in videos.spans)}.mp4"


def _link(id: str, folder: Path, videos: Videos) -> None:
    """A relative link, so that it holds when the workspace moves together with its data."""
    if id in videos.paths:
        link = _link_of(id, folder, videos)
        link.unlink(missing_ok=True)
        with suppress(OSError):  # on a file system without links, the page shows the stills
            link.symlink_to(os.path.relpath(videos.paths[id].resolve(), folder.resolve()))
