"""What a page shows of each clip: a row of stills, and a video in a folder beside the page.

The folder gets passed on, so it holds a preview of each clip and never a link to a source file.
The page names each by its content alone, so its bytes do not depend on where the data is.
"""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from vidcap.catalog.revisions import REVISIONS
from vidcap.extraction.stores import Videos
from vidcap.media.jobs import FrameRequest, Pixels, PreviewRequest, Windows
from vidcap.report.clip_jobs import answers_by_clip
from vidcap.store.cache import WorkCache, link_or_copy
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest

FOLDER = "clips"  # beside the page
_COPY_SIDE = 480  # pixels, of one that has to be encoded
_OUR_FILE = re.compile(r"[0-9a-f]{16}(\.whole)?\.mp4")  # earlier releases linked to whole files
_STILLS = 4
_GAP = 2
_STILL_SIZE = (160, 120)  # the most pixels across and down, so that a page can hold thousands
_REVISION = 3  # raised when a fix changes the stills or the previews


def clip_address(id: str, videos: Videos) -> str:
    """Its preview's path from the page."""
    return f"{FOLDER}/{_file_name(id, videos)}"


def _file_name(id: str, videos: Videos) -> str:
    return f"{_clip_key(id, videos)[:16]}.mp4"


def write_playable_clips(folder: Path, ids: Sequence[str], videos: Videos) -> None:
    """Each preview is made once. Those of other clips are removed."""
    cache = WorkCache()
    ids_by_name = {_file_name(id, videos): id for id in ids if id in videos.hashes}
    for file in folder.glob("*.mp4"):
        if _OUR_FILE.fullmatch(file.name) and file.name not in ids_by_name:
            file.unlink()

    def cached_copy(id: str) -> Path:
        return cache.folder / "previews" / f"{_clip_key(id, videos)}.mp4"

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


def filmstrips(ids: Sequence[str], videos: Videos) -> dict[str, bytes]:
    """WebP pictures, each made once. A clip whose file is absent or broken goes without."""
    cache = WorkCache()
    files = {id: cache.folder / "filmstrips" / f"{_clip_key(id, videos)}.webp" for id in ids}
    strips = {id: file.read_bytes() for id, file in files.items() if file.exists()}
    requests = {
        id: FrameRequest((_STILLS,), span=videos.spans.get(id)) for id in ids if id not in strips
    }
    for id, answer in answers_by_clip("filmstrips for the report", requests, videos):
        if isinstance(answer, Windows):
            strips[id] = _filmstrip(answer.frames())
            cache.keep(files[id], strips[id])
    return strips


def _filmstrip(frames: Pixels) -> bytes:
    """The frames side by side. A clip with too few repeats them."""
    size = frames.shape[2], frames.shape[1]
    scale = min(1.0, *np.divide(_STILL_SIZE, size))
    width, height = (max(1, round(side * scale)) for side in size)
    strip = Image.new("RGB", (_STILLS * (width + _GAP) - _GAP, height))
    for place in range(_STILLS):
        still = Image.fromarray(frames[place * len(frames) // _STILLS]).resize((width, height))
        strip.paste(still, (place * (width + _GAP), 0))
    strip.save(content := io.BytesIO(), "WEBP", quality=35)
    return content.getvalue()


def _clip_key(id: str, videos: Videos) -> str:
    """What a clip's stills and preview are kept under."""
    return digest([videos.hashes[id], _REVISION, REVISIONS["frame_decoder"]])
