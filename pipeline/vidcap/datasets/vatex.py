"""`vatex`: VATEX's JSON files, each split named by its file. The captions are the English ones."""

from dataclasses import replace

from vidcap.reading.annotations import read_annotations
from vidcap.reading.clips import Collector
from vidcap.reading.headers import NoHeader
from vidcap.reading.names import split_of_file
from vidcap.reading.reader import Reader
from vidcap.reading.source import Source


def read_vatex(source: Source, collector: Collector) -> None:
    """Add the clips. `columns: {caption: chCap}` chooses Chinese. A test file may have none."""
    settings = source.params.model_copy(update={"lists": source.params.lists or "captions"})
    reader = replace(source.reader, settings=settings)
    for path in source.annotations(["*.json"]):
        split = split_of_file(path)
        try:
            rows = read_annotations(path, reader)
        except NoHeader:
            if split != "test":
                raise
            rows = read_annotations(path, Reader(), may_lack_captions=True)
        for row in rows:
            collector.add(row.video, row.captions, row.origin, split)
