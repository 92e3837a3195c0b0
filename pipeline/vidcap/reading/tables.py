"""`table`: the user's own file with a video, a caption and perhaps a split and a span."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vidcap.reading.annotations import read_annotations
from vidcap.reading.clips import Collector
from vidcap.reading.folders import caption_files, read_caption_files
from vidcap.reading.names import endings, is_split_list, split_of_file, split_of_folder
from vidcap.reading.source import Source
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note

_TABLES = ["*.csv", "*.tsv", "*.jsonl", "*.ndjson"]
_VIDEOFOLDER_TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")  # Hugging Face's


def read_table(source: Source, collector: Collector) -> None:
    if paths := caption_files(source):
        read_caption_files(paths, source, collector)
        return
    rows, splits = [], _tables_and_their_splits(source)
    is_one_for_each_folder = _are_one_for_each_folder(source)
    for path, split in splits.items():
        may_lack_captions = source.is_test_set or split == "test"
        table = read_annotations(path, source.reader, may_lack_captions=may_lack_captions)
        if may_lack_captions and table and not any(row.captions for row in table):
            note(f"{path} has no column of captions, so its clips will be captioned but not scored")
        folder = posixpath.dirname(source.id_of(path))
        for row in table:
            is_from_folder = is_one_for_each_folder or row.video.startswith("../")
            video = _from_root(row.video, folder) if is_from_folder else row.video
            rows.append(row._replace(video=video, split=row.split or split or ""))
    names = _clip_names([row.table_id for row in rows], [row.video for row in rows], collector)
    for name, row in zip(names, rows, strict=True):
        split = row.split or None
        collector.add(name, row.captions, row.origin, split, row.span, category=row.category)


def _tables_and_their_splits(source: Source) -> dict[Path, str | None]:
    """The tables, each with the split that its name or folder gives if there are several."""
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
    """Whether each folder has a table, which then names its videos from there."""
    paths = source.read
    is_videofolder = all(path.name in _VIDEOFOLDER_TABLES for path in paths)
    is_for_splits = all(split_of_folder(source.id_of(path)) for path in paths)
    return (is_videofolder or is_for_splits) and len({p.parent for p in paths}) == len(paths) > 1


def _from_root(name: str, folder: str) -> str:
    if not name or f"/{folder}/" in f"/{name}":
        return name
    return posixpath.normpath(posixpath.join(folder, name))


def _clip_names(ids: Sequence[str], files: Sequence[str], collector: Collector) -> Sequence[str]:
    """The ids, if each is the name of its one file, and otherwise the files.

    Where an id and a file go together, the one that is not used becomes an alias.
    """
    pairs = {(id, file) for id, file in zip(ids, files, strict=True) if id}
    has_one_file_each = len(pairs) == len(dict(pairs))
    if has_one_file_each and all(id in endings(file) for id, file in pairs):
        collector.aliases |= {id: (file,) for id, file in pairs if id != file}
        return ids
    id_counts = Counter(file for _, file in pairs)
    source_ids = {file: id for id, file in pairs if id_counts[file] == 1}
    collector.source_ids |= source_ids
    if has_one_file_each:
        collector.aliases |= {file: (id,) for file, id in source_ids.items()}
    return files
