"""`msvd`: the multilingual CSV, `AllVideoDescriptions.txt`, or the `sents_*` files."""

import re
from collections.abc import Iterator
from pathlib import Path

from vidcap.datasets.dataset import Collector, check_id, clean_id, split_of_file
from vidcap.datasets.rows import read_rows
from vidcap.datasets.source import Source
from vidcap.errors import VidcapError
from vidcap.files import read_text

_NUMBERED = re.compile(r"vid(\d+)")
_COLUMNS = {
    name.lower(): (name,) for name in ("VideoID", "Start", "End", "Language", "Description")
}

Entry = tuple[str, str, str]  # origin, clip, caption


def read_msvd(source: Source, found: Collector) -> None:
    encoding = source.params.encoding
    files = source.annotations(["sents_*.txt"], ["allvideodescriptions.txt"], ["*.csv"])
    for path in source.matching("youtube_mapping.txt", "youtube_video_to_id_mapping.txt"):
        for origin, name, number in id_and_text_lines(path, encoding):
            if not _NUMBERED.fullmatch(number):
                raise VidcapError(f"{origin}: expected a clip's name and then vidN")
            found.aliases |= {clean_id(name): (number,), number: (clean_id(name),)}
    for path in files:
        is_csv = path.suffix.lower() in (".csv", ".tsv")
        entries = _english(path, encoding, found) if is_csv else id_and_text_lines(path, encoding)
        in_name = split_of_file(path)
        for origin, name, caption in entries:
            id = clean_id(name)
            found.add(
                id, [caption], origin, in_name or _standard_split(id, *found.aliases.get(id, ()))
            )


def id_and_text_lines(path: Path, encoding: str) -> Iterator[Entry]:
    """Lines of an id, white space and a text. Those that start with # are comments."""
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        id, *text = line.split(maxsplit=1) or [""]
        origin = f"{path}, line {number}"
        check_id(id, origin)
        if id and not id.startswith("#"):
            yield origin, id, "".join(text).strip()


def _english(path: Path, encoding: str, found: Collector) -> Iterator[Entry]:
    for row in read_rows(path, _COLUMNS, {}, encoding):
        if row.text("language").lower() != "english":
            found.dropped["rows in other languages"] += 1
            continue
        check_id(row.text("videoid"), row.origin)
        name = "_".join(row.text(column) for column in ("videoid", "start", "end"))
        yield row.origin, name, row.text("description")


def _standard_split(*names: str) -> str | None:
    for name in names:
        if numbered := _NUMBERED.fullmatch(name):
            number = int(numbered[1])
            return "train" if number <= 1200 else "val" if number <= 1300 else "test"
    return None
