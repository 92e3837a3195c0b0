"""`dataset.exclude`: a file that lists clips to leave out."""

import re
from collections import Counter
from dataclasses import replace

from vidcap.datasets.dataset import Dataset
from vidcap.datasets.splits import read_id_list
from vidcap.reading.names import clean_id
from vidcap.support.errors import VidcapError, some
from vidcap.support.paths import user_path

# After an id it needs a space on each side, since "take #2" may be a mistyped id.
_COMMENT = re.compile(r"^#.*|\s#\s.*")


def without_excluded(dataset: Dataset, file: str | None) -> Dataset:
    """A line names a clip, or a video and so all its spans. A # starts a comment."""
    if file is None:
        return dataset
    if not (path := user_path(file)).is_file():
        raise VidcapError(f"dataset.exclude: no such file: {path}")
    known = {id for clip in dataset.clips for id in (clip.id, clip.video)}
    lines = read_id_list(path, "utf-8-sig", "and try again")
    listed = {line if line in known else clean_id(_COMMENT.sub("", line)) for line in lines}
    if strangers := sorted(listed - known - {""}):
        raise VidcapError(
            f"dataset.exclude: {path} names clips that are not there: {some(strangers)}"
        )
    excluded = {clip.id: clip.split for clip in dataset.clips if {clip.id, clip.video} & listed}
    counts = Counter(f"{split} clips in dataset.exclude" for split in sorted(excluded.values()))
    clips = tuple(clip for clip in dataset.clips if clip.id not in excluded)
    return replace(dataset, clips=clips, dropped=dataset.dropped | counts)
