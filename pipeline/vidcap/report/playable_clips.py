"""The folder of videos that the report plays.

The folder gets passed on, so it holds a preview of each clip and never a link to a source file.
The page names each by its content alone, so its bytes do not depend on where the data is.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vidcap.extraction.stores import Videos
from vidcap.media.jobs import PreviewRequest
from vidcap.report.clip_jobs import answers_by_clip, clip_key
from vidcap.store.cache import WorkCache, link_or_copy
from vidcap.support.errors import VidcapError

FOLDER = "clips"  # beside the page
_COPY_SIDE = 480  # pixels, of one that has to be encoded
_OUR_FILE = re.compile(r"[0-9a-f]{16}(\.whole)?\.mp4")  # earlier releases linked to whole files


def clip_address(id: str, videos: Videos) -> str:
    """Its preview's path from the page."""
    return f"{FOLDER}/{_file_name(id, videos)}"


def _file_name(id: str, videos: Videos) -> str:
    return f"{clip_key(id, videos)[:16]}.mp4"


def write_playable_clips(folder: Path, ids: Sequence[str], videos: Videos) -> None:
    """Each preview is made once. Those of other clips are removed."""
    cache = WorkCache()
    ids_by_name = {_file_name(id, videos): id for id in ids if id in videos.hashes}
    for file in folder.glob("*.mp4"):
        if _OUR_FILE.fullmatch(file.name) and file.name not in ids_by_name:
            file.unlink()

    def cached_copy(id: str) -> Path:
        return cache.folder / "previews" / f"{clip_key(id, videos)}.mp4"

    requests = {}
    for name, id in ids_by_name.items():
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / name).exists():
            continue
        if cached_copy(id).exists():
            link_or_copy(cached_copy(id), folder / name)
        else:
            requests[id] = PreviewRequest(folder / name, videos.spans.get(id), _COPY_SIDE)
    for id, answer in answers_by_clip("videos for the report", requests, videos):
        if isinstance(answer, Path):
            with suppress(VidcapError):  # a read-only cache
                cache.put(cached_copy(id), answer)
