"""Captions without videos."""

from pathlib import Path

from vidcap.reading.clips import MAX_CAPTION_CHARACTERS, Clip
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_text

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")


def read_lines(path: Path) -> list[Clip]:
    """The clips of a text file with a caption on each line."""
    if path.suffix.lower() in _TABLES:
        raise VidcapError(
            f"{path} would be read as one caption on each line. For a table, give its format, "
            "root and annotations, as in dataset"
        )
    lines = read_text(path).splitlines()
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_CAPTION_CHARACTERS:
            raise VidcapError(
                f"{path}, line {number}: a caption has at most {MAX_CAPTION_CHARACTERS} characters"
            )
    captions = dict.fromkeys(" ".join(line.split()) for line in lines if line.strip())
    return [Clip("", (caption,), "train") for caption in captions]
