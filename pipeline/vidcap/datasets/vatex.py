"""`vatex`: VATEX's JSON files, each split named by its file. The captions are the English ones."""

from vidcap.datasets.dataset import Collector, split_of_file
from vidcap.datasets.source import Source
from vidcap.datasets.table_rows import read_rows
from vidcap.support.errors import VidcapError, some


def read_vatex(source: Source, collector: Collector) -> None:
    """`columns: {caption: chCap}` chooses the Chinese ones. A test file may have no captions."""
    chosen = source.params.columns
    if others := sorted(chosen.keys() - {"video", "caption"}):
        raise VidcapError(f"dataset.columns: {some(others)} can be named only for format: table")
    columns = {"video": chosen.get("video", ("videoID",))}
    optional = {header: (header,) for header in chosen.get("caption", ("enCap",))}
    absent = set(chosen.get("caption", ()))
    for path in source.annotations(["*.json"]):
        for row in read_rows(path, columns, optional, source.params.encoding):
            captions = [text for name in optional if name in row.cells for text in row.texts(name)]
            collector.add(row.text("video"), captions, row.origin, split_of_file(path))
            absent -= row.cells.keys()
    if absent:
        raise VidcapError(
            f"{source.root}: dataset.columns names {min(absent)!r}, which no file has"
        )
