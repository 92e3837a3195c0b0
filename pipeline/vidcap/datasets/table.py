"""`table`: the user's own file with a video, a caption and perhaps a split and a span."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from vidcap.datasets.conversations import CONVERSATION_COLUMN, with_answers_as_captions
from vidcap.datasets.dataset import Collector, clean_id, split_of_file, split_of_folder
from vidcap.datasets.file_names import FILE_HEADERS, clip_names, files_of
from vidcap.datasets.folders import caption_files, read_caption_files
from vidcap.datasets.headers import FILES, TIMES, Chosen, Columns, NoHeader, plain
from vidcap.datasets.source import Source
from vidcap.datasets.splits import is_split_list
from vidcap.datasets.table_rows import Row, read_rows, with_token_lists
from vidcap.datasets.time_columns import SPAN_COLUMNS, table_span, with_longer_time_headers
from vidcap.datasets.time_headers import TIME_HEADERS
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note

VIDEO_HEADERS = (
    "video", "video_id", "video_path", "video_name", "video_file", "file", "file_name", "path",
    "clip", "clip_id", "image_id", "id", "file_path", "clip_path", "clip_name",
)  # fmt: skip
CAPTION_HEADERS = (
    "caption", "captions", "description", "descriptions", "sentence", "sentences", "text", "enCap",
)  # fmt: skip
# Not `id`, which the conversations about pictures in the same file have too.
_VIDEO_IN_A_CONVERSATION = (
    "videos",
    *(name for name in VIDEO_HEADERS if name not in ("id", "image_id")),
)
_TABLES = ["*.csv", "*.tsv", "*.jsonl", "*.ndjson"]
_VIDEOFOLDER_TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")  # Hugging Face's

COLUMNS = {"video": VIDEO_HEADERS, "caption": CAPTION_HEADERS}
SPLIT_COLUMN = {"split": ("split", "subset", "set", "partition", "phase")}
_CATEGORY_COLUMN = {"category": ("category", "genre")}


def read_table(source: Source, collector: Collector) -> None:
    if paths := caption_files(source, COLUMNS):
        read_caption_files(paths, source, collector)
        return
    splits = _tables_and_their_splits(source)
    tables, rows = [], []
    for path, split in splits.items():
        its_rows = _rows(path, source, may_lack_captions=source.is_test_set or split == "test")
        tables += [path] * len(its_rows)
        rows += its_rows
    spans = [table_span(row) if source.params.spans else None for row in rows]
    folders = {path: posixpath.dirname(source.id_of(path)) for path in splits}
    is_one_for_each_folder = _are_one_for_each_folder(source)
    files = [
        _from_root(file, folders[path]) if is_one_for_each_folder or file[:3] == "../" else file
        for path, file in zip(tables, files_of(rows, spans), strict=True)
    ]
    names = clip_names([clean_id(row.text("video")) for row in rows], files, collector)
    for path, row, name, span in zip(tables, rows, names, spans, strict=True):
        captions = row.texts("caption") if "caption" in row.cells else []
        split = row.text("split") or splits[path]
        collector.add(name, captions, row.origin, split, span, category=row.label("category"))


def _tables_and_their_splits(source: Source) -> dict[Path, str | None]:
    """Where there are several tables, a table's name or else its folder's may give its split."""
    paths = source.annotations(_TABLES, ["*.xlsx", "*.parquet"], ["*.json"], ["*.txt"])
    if not source.params.annotations:
        paths = [path for path in paths if not is_split_list(path)] or paths
        if all(path.name in _VIDEOFOLDER_TABLES for path in paths):
            deeper = [path for path in source.others() if path.name in _VIDEOFOLDER_TABLES]
            folders = {path.parent for path in paths}
            paths += [path for path in deeper if folders.isdisjoint(path.parents)]
        source.read = paths
    if len(paths) == 1:
        return {paths[0]: None}
    by_folder = _are_one_for_each_folder(source)
    if not (source.params.annotations or by_folder or all(map(split_of_file, paths))):
        raise VidcapError(
            f"{source.root} holds several tables ({some(path.name for path in paths)}): say which "
            "to read in dataset.annotations. There, '*.txt' reads a file of captions for each video"
        )
    splits = {path: split_of_folder(source.id_of(path)) for path in paths}
    is_split_by_folder = all(splits.values()) and len({*splits.values()}) > 1
    return {p: split_of_file(p) or (splits[p] if is_split_by_folder else None) for p in paths}


def _are_one_for_each_folder(source: Source) -> bool:
    """Such tables name their videos from their own folders."""
    paths = source.read
    is_videofolder = all(path.name in _VIDEOFOLDER_TABLES for path in paths)
    is_for_splits = all(split_of_folder(source.id_of(path)) for path in paths)
    return (is_videofolder or is_for_splits) and len({p.parent for p in paths}) == len(paths) > 1


def _from_root(name: str, folder: str) -> str:
    if not name or f"/{folder}/" in f"/{name}":
        return name
    return posixpath.normpath(posixpath.join(folder, name))


def _rows(path: Path, source: Source, may_lack_captions: bool) -> list[Row]:
    chosen = {str(column): Chosen(headers) for column, headers in source.params.columns.items()}
    known = {**COLUMNS, **SPLIT_COLUMN, **SPAN_COLUMNS, **_CATEGORY_COLUMN}
    # A header that the user gave to one column means nothing else.
    taken = {plain(header) for headers in chosen.values() for header in headers}
    optional: dict[str, Sequence[str]] = {
        column: chosen.get(column) or [name for name in names if plain(name) not in taken]
        for column, names in known.items()
    }
    optional |= {TIMES: TIME_HEADERS} | ({} if "video" in chosen else {FILES: FILE_HEADERS})

    def read(columns: Columns, **others: Sequence[str]) -> list[Row]:
        return list(read_rows(path, columns, optional | others, source.params.encoding))

    video = {"video": optional["video"]}
    try:
        rows = with_token_lists(read(video | {"caption": optional["caption"]}))
    except NoHeader as error:
        try:
            names = chosen.get("video") or _VIDEO_IN_A_CONVERSATION
            rows = with_answers_as_captions(read(CONVERSATION_COLUMN, video=names))
        except NoHeader:
            if not may_lack_captions or "caption" in chosen:
                raise NoHeader(f"{error}. dataset.columns names other headers") from None
            rows = read(video)
            note(f"{path} has no column of captions, so its clips will be captioned but not scored")
    return with_longer_time_headers(rows) if source.params.spans else rows
