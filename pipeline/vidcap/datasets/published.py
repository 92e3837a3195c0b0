"""The layouts of published data sets. MSVD, which has three, is in `msvd.py`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from vidcap.datasets.dataset import hashed_split
from vidcap.reading.annotations import read_annotations
from vidcap.reading.captions import captions_in
from vidcap.reading.clips import Collector
from vidcap.reading.headers import NoHeader
from vidcap.reading.names import clean_id, split_of_file
from vidcap.reading.reader import Reader
from vidcap.reading.records import named_columns
from vidcap.reading.source import Source
from vidcap.reading.times import seconds_of
from vidcap.support.errors import VidcapError, at
from vidcap.support.files import digest, read_json

_MSRVTT_CATEGORY_NAMES = (
    "music", "people", "gaming", "sports/actions", "news/events/politics", "education", "tv shows",
    "movie/comedy", "animation", "vehicles/autos", "howto", "travel", "science/technology",
    "animals/pets", "kids/family", "documentary", "food/drink", "cooking", "beauty/fashion",
    "advertisement",
)  # fmt: skip
_MSRVTT_CATEGORIES = {str(number): name for number, name in enumerate(_MSRVTT_CATEGORY_NAMES)}

# The papers' 400 validation clips are not published. Ours are the 400 of the 7,985 training rows
# (as large a share of a shorter file) that have a description and whose ids hash lowest.
_CHARADES_VALIDATION_SHARE = 400 / 7985


def read_msrvtt(source: Source, collector: Collector) -> None:
    for path in source.annotations(["*videodatainfo*.json"], ["msrvtt_data.json"]):
        with _json_holding("MSR-VTT's lists of videos and sentences", path, source) as whole:
            for number, video in enumerate(whole["videos"], 1):
                origin, category = f"{path}, video {number}", str(video.get("category", ""))
                category = _MSRVTT_CATEGORIES.get(category, category)
                collector.add(video["video_id"], [], origin, video["split"], category=category)
            for number, row in enumerate(whole.get("sentences", []), 1):
                origin = f"{path}, sentence {number}"
                collector.add(row["video_id"], captions_in(row["caption"], False, origin), origin)


def read_charades(source: Source, collector: Collector) -> None:
    """`Charades_v1_train.csv` and `Charades_v1_test.csv`."""
    collector.chosen_splits = ("train", "val")
    for path in source.annotations(["charades*train*.csv", "charades*test*.csv"]):
        split = split_of_file(path)
        if split is None:
            raise VidcapError(f"{path}: the name of a Charades file must say train or test")
        rows = dict(named_columns(path, source.reader, ["id", "descriptions"], ["script"]))
        held_out = _validation_ids(list(rows.values())) if split == "train" else set()
        for origin, row in rows.items():
            captions = row["descriptions"].split(";")
            if source.params.scripts:
                captions.append(row["script"])
            collector.add(row["id"], captions, origin, "val" if row["id"] in held_out else split)


def _validation_ids(rows: list[dict[str, str]]) -> set[str]:
    described = [row["id"] for row in rows if any(map(str.isalnum, row["descriptions"]))]
    return set(sorted(described, key=digest)[: round(len(rows) * _CHARADES_VALIDATION_SHARE)])


def read_vatex(source: Source, collector: Collector) -> None:
    """JSON files that are named for their splits. `columns: {caption: chCap}` chooses Chinese."""
    settings = source.params.model_copy(update={"lists": source.params.lists or "captions"})
    reader = replace(source.reader, settings=settings)
    for path in source.annotations(["*.json"]):
        split = split_of_file(path)
        try:
            rows = read_annotations(path, reader)
        except NoHeader:
            if split != "test":  # only a test file may have no captions
                raise
            rows = read_annotations(path, Reader(), may_lack_captions=True)
        for row in rows:
            collector.add(row.video, row.captions, row.origin, split)


def read_coco(source: Source, collector: Collector) -> None:
    """JSON with `annotations`, and `images` that may give a file name and a split."""
    for path in source.annotations(["*.json"]):
        whole = read_json(path, source.params.encoding)
        if not isinstance(whole, dict) or not whole.keys() & {"annotations", "images"}:
            raise VidcapError(f"{path}: expected COCO's list of annotations")
        listed = whole.get("images") or whole.get("videos") or []
        with at(str(path)):
            rows = named_columns(listed, source.reader, ["id"], ["file_name", "split"])
            images = {clean_id(image["id"]): image for _, image in rows}
            annotations = read_annotations(whole.get("annotations", []), source.reader)
        captions: dict[str, list[str]] = {id: [] for id in images}
        splits = {id: image["split"] for id, image in images.items()}
        for row in annotations:
            if row.span:
                raise VidcapError(
                    f"{path}: format: coco reads no times. For spans, use format: table. If each "
                    "file is already one clip, set dataset.spans: false"
                )
            captions.setdefault(row.table_id, []).extend(row.captions)
            splits.setdefault(row.table_id, row.split)
        for id, texts in captions.items():
            # Numbers often start afresh in each split's file, so a file name is the better id.
            name = images.get(id, {}).get("file_name") or id
            collector.add(name, texts, f"{path}, image {id}", splits[id] or split_of_file(path))
            if clean_id(name) != id:
                collector.aliases[clean_id(name)] = (id,)


def read_activitynet(source: Source, collector: Collector) -> None:
    """ActivityNet Captions' `train.json`, `val_1.json` and `val_2.json`.

    `val_2`, or else `val_1`, stands in for the test set, which is not public. The two caption the
    same videos, so a tenth of the training videos choose the epoch.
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
        expected = "ActivityNet's videos, each with as many timestamps as sentences"
        with _json_holding(expected, path, source) as videos:
            for video, entry in videos.items():
                origin = f"{path}, video {video}"
                split = _train_or_val(video) if holds_out else splits[path]
                collector.aliases[video] = (video.removeprefix("v_"),)  # its YouTube id
                for times, sentence in zip(entry["timestamps"], entry["sentences"], strict=True):
                    start, end = (seconds_of(time, origin) for time in times)
                    collector.add(video, [str(sentence)], origin, split, (start, end), label=label)


def read_youcook2(source: Source, collector: Collector) -> None:
    """The test captions are not public, so papers report on the validation set.

    That is therefore our test split, and a tenth of the training videos choose the epoch.
    """
    collector.chosen_splits = ("train", "val")
    for path in source.annotations(["youcook*trainval*.json"]):
        with _json_holding("YouCook2's database of videos", path, source) as whole:
            for video, entry in whole["database"].items():
                origin, recipe = f"{path}, video {video}", str(entry.get("recipe_type", ""))
                split = _train_or_val(video) if entry["subset"] == "training" else "test"
                for step in entry["annotations"]:
                    start, end = (seconds_of(time, origin) for time in step["segment"])
                    sentences = [str(step.get("sentence", ""))]
                    collector.add(video, sentences, origin, split, (start, end), category=recipe)


def _train_or_val(id: str) -> str:
    """The split of a published training file, of which a tenth serve for validation."""
    return "val" if hashed_split(id) == "val" else "train"


@contextmanager
def _json_holding(expected: str, path: Path, source: Source) -> Iterator[Any]:
    """A file's JSON. If the block finds another layout in it, the error says what was expected."""
    whole = read_json(path, source.params.encoding)
    try:
        yield whole
    except (AttributeError, KeyError, TypeError, ValueError):
        raise VidcapError(f"{path}: expected {expected}") from None
