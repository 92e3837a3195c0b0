"""`activitynet`: ActivityNet Captions' `train.json`, `val_1.json` and `val_2.json`."""

from vidcap.datasets.dataset import held_out_split
from vidcap.reading.clips import Collector
from vidcap.reading.names import split_of_file
from vidcap.reading.source import Source
from vidcap.reading.times import seconds_of
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json


def read_activitynet(source: Source, collector: Collector) -> None:
    """Add the clips. `val_2`, or else `val_1`, stands in for the test set, which is not public.

    The two caption the same videos, so a tenth of the training videos choose the epoch.
    """
    paths = source.annotations(["train.json", "val_[12].json"])
    splits = {
        path: "test" if path.stem.lower() in ("val_1", "val_2") else split_of_file(path)
        for path in paths
    }
    is_chosen_by_user = source.params.annotations or source.params.splits
    if not is_chosen_by_user and any(path.stem.lower() == "val_2" for path in paths):
        paths = [path for path in paths if path.stem.lower() != "val_1"]
    if "val" not in splits.values():
        collector.chosen_splits = ("train", "val")
    for path in paths:
        holds_out = splits[path] == "train" and collector.chosen_splits
        # Both validation sets caption the same videos, and now and then the very same span.
        label = "#val_2" if path.stem.lower() == "val_2" else ""
        videos = read_json(path, source.params.encoding)
        try:
            for video, entry in videos.items():
                origin = f"{path}, video {video}"
                split = held_out_split(video) if holds_out else splits[path]
                collector.aliases[video] = (video.removeprefix("v_"),)  # its YouTube id
                for times, sentence in zip(entry["timestamps"], entry["sentences"], strict=True):
                    start, end = (seconds_of(time, origin) for time in times)
                    collector.add(video, [str(sentence)], origin, split, (start, end), label=label)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise VidcapError(
                f"{path}: expected ActivityNet's videos, each with as many timestamps as sentences"
            ) from None
