"""`msvd`: the multilingual CSV, `AllVideoDescriptions.txt`, or the `sents_*` files."""

import re
from collections.abc import Iterator
from pathlib import Path

from vidcap.reading.clips import Collector
from vidcap.reading.names import check_id, clean_id, split_of_file
from vidcap.reading.reader import Reader
from vidcap.reading.records import named_columns
from vidcap.reading.source import Source
from vidcap.support.errors import VidcapError

_NUMBERED = re.compile(r"vid(\d+)")
_LINE = re.compile(
    r'"?(?P<clip>(?:vid\d+|[\w-]+_\d+_\d+)(?:\.\w+)?)"?'
    r'(?:[\s,;]+(?:"(?P<quoted>.*)"|(?P<text>.*)))?'
)
_COLUMNS = ("VideoID", "Start", "End", "Language", "Description")

_Row = tuple[str, str, str]  # origin, clip, caption


def read_msvd(source: Source, collector: Collector) -> None:
    reader = source.reader
    files = source.annotations(["sents_*.txt"], ["allvideodescriptions.txt"], ["*.csv"])
    for path in source.matching("youtube_mapping.txt", "youtube_video_to_id_mapping.txt"):
        for origin, name, number in _lines(path, reader, collector):
            if not _NUMBERED.fullmatch(number):
                raise VidcapError(f"{origin}: expected a clip's name and then vidN")
            collector.aliases |= {clean_id(name): (number,), number: (clean_id(name),)}
    for path in files:
        read_rows = _english if path.suffix.lower() in (".csv", ".tsv") else _lines
        split_in_name = split_of_file(path)
        for origin, name, caption in read_rows(path, reader, collector):
            id = clean_id(name)
            split = split_in_name or _standard_split(id, *collector.aliases.get(id, ()))
            collector.add(id, [caption], origin, split)


def _lines(path: Path, reader: Reader, collector: Collector) -> Iterator[_Row]:
    """Lines of a clip and a text. Comments start with #, and a title may come first."""
    has_begun = False
    for number, line in enumerate(reader.text_of(path).split("\n"), 1):
        origin, line = f"{path}, line {number}", line.strip()
        if parts := _LINE.fullmatch(line):
            has_begun = True
            yield origin, parts["clip"], parts["quoted"] or parts["text"] or ""
        elif line.strip(",;"):
            check_id(line.split()[0], origin)
            if has_begun and not line.startswith("#"):
                raise VidcapError(f"{origin}: expected a clip (vidN or NAME_START_END) and a text")
            collector.dropped["lines of titles and comments"] += 1


def _english(path: Path, reader: Reader, collector: Collector) -> Iterator[_Row]:
    for origin, row in named_columns(path, reader, _COLUMNS):
        if row["Language"].lower() != "english":
            collector.dropped["rows in other languages"] += 1
            continue
        check_id(row["VideoID"], origin)
        start, end = (row[column].removesuffix(".0") for column in ("Start", "End"))
        yield origin, f"{row['VideoID']}_{start}_{end}", row["Description"]


def _standard_split(*names: str) -> str | None:
    for name in names:
        if numbered := _NUMBERED.fullmatch(name):
            number = int(numbered[1])
            return "train" if number <= 1200 else "val" if number <= 1300 else "test"
    return None
