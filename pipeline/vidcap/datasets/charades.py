"""`charades`: `Charades_v1_train.csv` and `Charades_v1_test.csv`."""

from vidcap.datasets.dataset import Collector, split_of_file
from vidcap.datasets.source import Source
from vidcap.datasets.table_rows import Row, read_rows
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest

# The papers' 400 validation clips are not published. Ours are the 400 of the 7,985 training rows
# (as large a share of a shorter file) that have a description and whose ids hash lowest.
_VALIDATION_SHARE = 400 / 7985
_COLUMNS = {"id": ("id",), "descriptions": ("descriptions",)}


def read_charades(source: Source, collector: Collector) -> None:
    collector.chosen_splits = ("train", "val")
    for path in source.annotations(["charades*train*.csv", "charades*test*.csv"]):
        split = split_of_file(path)
        if split is None:
            raise VidcapError(f"{path}: the name of a Charades file must say train or test")
        rows = list(read_rows(path, _COLUMNS, {"script": ("script",)}, source.params.encoding))
        held_out = _validation_ids(rows) if split == "train" else set()
        for row in rows:
            captions = row.text("descriptions").split(";")
            if source.params.scripts:
                captions.append(row.text("script"))
            id = row.text("id")
            collector.add(id, captions, row.origin, "val" if id in held_out else split)


def _validation_ids(rows: list[Row]) -> set[str]:
    described = [row.text("id") for row in rows if any(map(str.isalnum, row.text("descriptions")))]
    return set(sorted(described, key=digest)[: round(len(rows) * _VALIDATION_SHARE)])
