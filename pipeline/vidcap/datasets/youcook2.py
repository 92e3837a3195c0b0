"""`youcook2`: `youcookii_annotations_trainval.json`."""

from vidcap.datasets.dataset import held_out_split
from vidcap.reading.clips import Collector
from vidcap.reading.source import Source
from vidcap.reading.times import seconds_of
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json


def read_youcook2(source: Source, collector: Collector) -> None:
    """Add the clips. The test captions are not public, so papers report on the validation set.

    Those are therefore our test split, and a tenth of the training videos choose the epoch.
    """
    collector.chosen_splits = ("train", "val")
    for path in source.annotations(["youcook*trainval*.json"]):
        whole = read_json(path, source.params.encoding)
        try:
            for video, entry in whole["database"].items():
                origin, recipe = f"{path}, video {video}", entry.get("recipe_type", "")
                split = held_out_split(video) if entry["subset"] == "training" else "test"
                for step in entry["annotations"]:
                    start, end = (seconds_of(time, origin) for time in step["segment"])
                    sentences = [str(step.get("sentence", ""))]
                    collector.add(
                        video, sentences, origin, split, (start, end), category=str(recipe)
                    )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise VidcapError(f"{path}: expected YouCook2's database of videos") from None
