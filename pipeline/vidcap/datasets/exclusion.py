"""`dataset.exclude`: a file that lists clips to leave out."""

from collections import Counter
from dataclasses import replace

from vidcap.datasets.dataset import Dataset
from vidcap.datasets.splits import read_id_list
from vidcap.support.errors import VidcapError, some
from vidcap.support.paths import user_path


def without_excluded(dataset: Dataset, file: str | None) -> Dataset:
    """A line names a clip, or a video and so all its spans. One that starts with # is a comment."""
    if file is None:
        return dataset
    if not (path := user_path(file)).is_file():
        raise VidcapError(f"dataset.exclude: no such file: {path}")
    listed = set(read_id_list(path))
    known = {id for clip in dataset.clips for id in (clip.id, clip.video)}
    if strangers := sorted(id for id in listed - known if not id.startswith("#")):
        raise VidcapError(
            f"dataset.exclude: {path} names clips that are not there: {some(strangers)}"
        )
    excluded = {clip.id: clip.split for clip in dataset.clips if {clip.id, clip.video} & listed}
    counts = Counter(f"{split} clips in dataset.exclude" for split in sorted(excluded.values()))
    clips = tuple(clip for clip in dataset.clips if clip.id not in excluded)
    return replace(dataset, clips=clips, dropped=dataset.dropped | counts)
