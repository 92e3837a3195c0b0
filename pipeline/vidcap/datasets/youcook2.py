"""`youcook2`: `youcookii_annotations_trainval.json`."""

from vidcap.datasets.dataset import Collector, hashed_split
from vidcap.datasets.source import Source
from vidcap.datasets.times import seconds_of
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json


def read_youcook2(source: Source, collector: Collector) -> None:
    for path in source.annotations(["youcook*trainval*.json"]):
        whole = read_json(path, source.params.encoding)
        try:
            for video, entry in whole["database"].items():
                origin, recipe = f"{path}, video {video}", entry.get("recipe_type", "")
                split = _split(video, entry["subset"])
                for step in entry["annotations"]:
                    start, end = (seconds_of(time, origin) for time in step["segment"])
                    sentences = [str(step.get("sentence", ""))]
                    collector.add(
                        video, sentences, origin, split, (start, end), category=str(recipe)
                    )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise VidcapError(f"{path}: expected YouCook2's database of videos") from None


def _split(video: str, subset: str) -> str:
    """The test captions are not public, so papers report on the validation videos.

    Those are therefore our test split, and a tenth of the training videos choose the epoch.
    """
    if subset != "training":
        return "test"
    return "val" if hashed_split(video) == "val" else "train"
