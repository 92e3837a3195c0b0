"""A row of stills for each clip, small enough that a page can hold thousands."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from vidcap.extraction.stores import Videos
from vidcap.media.jobs import FrameRequest, Pixels, Windows
from vidcap.report.clip_jobs import answers_by_clip, clip_key
from vidcap.store.cache import WorkCache

STILLS = 4
_STILL_SIZE = (160, 120)  # the most pixels across and down
_GAP = 2


def filmstrips(ids: Sequence[str], videos: Videos) -> dict[str, bytes]:
    """WebP pictures, each made once. A clip whose file is absent or broken goes without."""
    cache = WorkCache()
    files = {id: cache.folder / "filmstrips" / f"{clip_key(id, videos)}.webp" for id in ids}
    strips = {id: file.read_bytes() for id, file in files.items() if file.exists()}
    requests = {
        id: FrameRequest((STILLS,), span=videos.spans.get(id)) for id in ids if id not in strips
    }
    for id, answer in answers_by_clip("filmstrips for the report", requests, videos):
        if isinstance(answer, Windows):
            strips[id] = filmstrip(answer.frames())
            cache.keep(files[id], strips[id])
    return strips


def filmstrip(frames: Pixels) -> bytes:
    """The frames side by side. A clip with too few repeats them."""
    size = frames.shape[2], frames.shape[1]
    scale = min(1.0, *np.divide(_STILL_SIZE, size))
    width, height = (max(1, round(side * scale)) for side in size)
    strip = Image.new("RGB", (STILLS * (width + _GAP) - _GAP, height))
    for place in range(STILLS):
        still = Image.fromarray(frames[place * len(frames) // STILLS]).resize((width, height))
        strip.paste(still, (place * (width + _GAP), 0))
    strip.save(content := io.BytesIO(), "WEBP", quality=35)
    return content.getvalue()
