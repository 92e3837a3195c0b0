"""`table`: the user's own file with a video, a caption and perhaps a split and a span."""

from pathlib import Path

from vidcap.datasets.dataset import Collector, split_of_file
from vidcap.datasets.headers import TIMES, Chosen, NoHeader, plain
from vidcap.datasets.source import Source
from vidcap.datasets.splits import is_split_list
from vidcap.datasets.table_rows import Row, read_rows, with_token_lists
from vidcap.datasets.time_columns import SPAN_COLUMNS, TIME_HEADERS, table_span
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note

VIDEO_HEADERS = (
    "video", "video_id", "video_path", "video_name", "video_file", "file", "file_name", "path",
    "clip", "clip_id", "image_id", "id",
)  # fmt: skip
CAPTION_HEADERS = (
    "caption", "captions", "description", "descriptions", "sentence", "sentences", "text", "enCap",
)  # fmt: skip
_TABLES = ["*.csv", "*.tsv", "*.jsonl", "*.ndjson"]

COLUMNS = {"video": VIDEO_HEADERS, "caption": CAPTION_HEADERS}
SPLIT_COLUMN = {"split": ("split", "subset", "set", "partition", "phase")}
_CATEGORY_COLUMN = {"category": ("category", "genre")}


def read_table(source: Source, collector: Collector) -> None:
    files = source.annotations(_TABLES, ["*.xlsx", "*.parquet"], ["*.json"], ["*.txt"])
    if not source.params.annotations and not all(map(is_split_list, files)):
        source.read = files = [path for path in files if not is_split_list(path)]
    if len(files) > 1 and not source.params.annotations and not all(map(split_of_file, files)):
        raise VidcapError(
            f"{source.root} holds several tables ({some(path.name for path in files)}): "
            "say which to read in dataset.annotations"
        )
    for path in files:
        implied = split_of_file(path) if len(files) > 1 else None
        for row in _rows(path, source, may_lack_captions=source.is_test_set or implied == "test"):
            collector.add(
                row.text("video"),
                row.texts("caption") if "caption" in row.cells else [],
                row.origin,
                row.text("split") or implied,
                table_span(row) if source.params.spans else None,
                category=row.label("category"),
            )


def _rows(path: Path, source: Source, may_lack_captions: bool) -> list[Row]:
    chosen = {str(column): Chosen(headers) for column, headers in source.params.columns.items()}
    optional = {**COLUMNS, **SPLIT_COLUMN, **SPAN_COLUMNS, **_CATEGORY_COLUMN}
    # A header that the user gave to one column means nothing else.
    taken = {plain(header) for headers in chosen.values() for header in headers}
    optional = {
        column: chosen.get(column) or [name for name in names if plain(name) not in taken]
        for column, names in optional.items()
    }

    def read(*needed: str) -> list[Row]:
        columns = {column: optional[column] for column in needed}
        others = {**optional, TIMES: TIME_HEADERS}
        return with_token_lists(read_rows(path, columns, others, source.params.encoding))

    try:
        return read("video", "caption")
    except NoHeader as error:
        if not may_lack_captions or "caption" in chosen:
            raise NoHeader(f"{error}. dataset.columns names other headers") from None
    note(f"{path} has no column of captions, so its clips will be captioned but not scored")
    return read("video")
