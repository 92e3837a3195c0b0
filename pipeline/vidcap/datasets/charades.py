"""`charades`: `Charades_v1_train.csv` and `Charades_v1_test.csv`."""

from vidcap.reading.clips import Collector
from vidcap.reading.names import split_of_file
from vidcap.reading.records import named_columns
from vidcap.reading.source import Source
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest

# The papers' 400 validation clips are not published. Ours are the 400 of the 7,985 training rows
# (as large a share of a shorter file) that have a description and whose ids hash lowest.
_VALIDATION_SHARE = 400 / 7985


def read_charades(source: Source, collector: Collector) -> None:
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
    return set(sorted(described, key=digest)[: round(len(rows) * _VALIDATION_SHARE)])
