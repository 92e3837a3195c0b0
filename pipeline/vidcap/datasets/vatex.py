"""`vatex`: the English captions of VATEX's JSON files, each split named by its file."""

from vidcap.datasets.dataset import Collector, split_of_file
from vidcap.datasets.source import Source
from vidcap.datasets.table_rows import read_rows


def read_vatex(source: Source, collector: Collector) -> None:
    columns, optional = {"video": ("videoID",)}, {"caption": ("enCap",)}
    for path in source.annotations(["*.json"]):
        for row in read_rows(path, columns, optional, source.params.encoding):
            captions = row.texts("caption") if "caption" in row.cells else []
            collector.add(row.text("video"), captions, row.origin, split_of_file(path))
