"""Which file each of a table's rows is about, where its id alone does not say."""

import re
from collections.abc import Sequence

from vidcap.media.finding import without_suffix
from vidcap.reading.headers import header_words
from vidcap.reading.names import clean_id, endings
from vidcap.reading.reader import Reader, Record, ambiguous, headers_of
from vidcap.reading.roles import Roles
from vidcap.reading.spans import Spans

_FILE_HEADER = re.compile(r"((video|clip) ?(file)?|file|(?=path)) ?(path|name|id)?")


def files_of(
    records: Sequence[Record],
    names: Sequence[str],
    spans: Sequence[Spans],
    roles: Roles,
    reader: Reader,
) -> list[str]:
    """Each row's file. `video_id` may be a number or the clips' source, beside their `path`."""
    ids, id_header, first = [*map(clean_id, names)], roles.video[0], records[0]
    others = [h for h in headers_of(records) if _FILE_HEADER.fullmatch(header_words(h))]
    if reader.chosen("video") or others in ([], [id_header]):
        return ids

    def clip_count(files: Sequence[str]) -> int:
        return len(set(zip(files, map(str, spans), strict=True)))

    # Another column must tell more clips apart, unless a file is needed and the ids name none.
    needs_files = reader.purpose == "dataset" and not any(map(_has_suffix, names))
    fewest, columns = clip_count(ids) + (0 if needs_files else 1), {}
    for header in others:
        cells = (record.cells.get(header) for record in records)
        texts = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
        files = [clean_id(text) or id for text, id in zip(texts, ids, strict=True)]
        if files == ids or not all(map(_may_name_a_file, texts, ids)):
            continue
        if any(spans) and len(set(ids)) < len(set(files)) == clip_count(files):
            if reader.purpose != "dataset":
                continue
            readings = [
                (f"that span of {ids[0]}", reader.columns(video=id_header)),
                (f"all of {files[0]}", reader.setting("spans", "false")),
            ]
            raise ambiguous(
                first.origin, f"each span has a file of its own in {header!r}", readings
            )
        if clip_count(files) >= fewest:
            columns[header] = files
    most = max(map(clip_count, columns.values()), default=0)
    finest = {header: files for header, files in columns.items() if clip_count(files) == most}
    if len({tuple(endings(file)[-1] for file in files) for files in finest.values()}) > 1:
        readings = [(files[0], reader.columns(video=header)) for header, files in finest.items()]
        raise ambiguous(first.origin, "several columns name a file", readings)
    return max(finest.values(), key=lambda files: len(files[0]), default=ids)


def _has_suffix(name: str) -> bool:
    return without_suffix(name) != name


def _may_name_a_file(cell: str, id: str) -> bool:
    """Whether it is like `clips/x_0.mp4`, or `x_0` beside the id `x`, and no title or number."""
    name = endings(clean_id(cell))[-1]
    extends_id = name.startswith(id) and re.fullmatch(r"([-_][^.]*)?(\.\d+)*", name[len(id) :])
    return not cell or _has_suffix(cell) or bool(extends_id)
