"""`activitynet`: ActivityNet Captions' `train.json`, `val_1.json` and `val_2.json`."""

from vidcap.datasets.dataset import Collector, split_of_file
from vidcap.datasets.source import Source
from vidcap.datasets.times import seconds_of
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json


def read_activitynet(source: Source, collector: Collector) -> None:
    """The test captions are not public, so `val_2` stands in for them."""
    for path in source.annotations(["train.json", "val_[12].json"]):
        is_second_set = path.stem.lower() == "val_2"
        split = "test" if is_second_set else split_of_file(path)
        # Both validation sets caption the same videos, and now and then the very same span.
        label = "#val_2" if is_second_set else ""
        videos = read_json(path, source.params.encoding)
        try:
            for video, entry in videos.items():
                origin = f"{path}, video {video}"
                collector.aliases[video] = (video.removeprefix("v_"),)  # its YouTube id
                for times, sentence in zip(entry["timestamps"], entry["sentences"], strict=True):
                    start, end = (seconds_of(time, origin) for time in times)
                    collector.add(video, [str(sentence)], origin, split, (start, end), label=label)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise VidcapError(
                f"{path}: expected ActivityNet's videos, each with as many timestamps as sentences"
            ) from None
