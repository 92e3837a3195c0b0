"""Which file each of a table's rows is about, where its id alone does not say."""

import re
from collections import Counter
from collections.abc import Sequence

from vidcap.datasets.dataset import Collector, clean_id, endings
from vidcap.datasets.headers import FILES, Matching
from vidcap.datasets.table_rows import Row
from vidcap.media.finding import without_suffix
from vidcap.media.jobs import Span
from vidcap.support.progress import note

FILE_HEADERS = Matching(r"^((video|clip) ?(file)?|file|(?=path)) ?(path|name|id)?$")


def files_of(rows: Sequence[Row], spans: Sequence[Span | None]) -> list[str]:
    """`video_id` may be a number, or the source that clips were cut from, beside their `path`."""
    names = [row.text("video") for row in rows]
    ids = best = [*map(clean_id, names)]
    # Against a column that holds file names itself, another must tell more clips apart.
    clips_to_beat = len(set(zip(ids, spans, strict=True))) - (not any(map(_has_suffix, names)))
    id_headers = {row.headers.get("video", "") for row in rows}
    for header in sorted({header for row in rows for header in row.under(FILES)} - id_headers):
        cells = [row.under(FILES).get(header) for row in rows]
        texts = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
        files = [clean_id(text) or id for text, id in zip(texts, ids, strict=True)]
        if files == ids or not all(map(_may_name_a_file, texts, ids)):
            continue
        clip_count = len(set(zip(files, spans, strict=True)))
        if any(spans) and len(set(ids)) < len(set(files)) == clip_count:  # a file for each span
            note(
                f"the times are read as those of {min(id_headers)!r}. If {header!r} names files "
                "that are cut already, set dataset.spans: false"
            )
        elif clip_count > clips_to_beat:
            best, clips_to_beat = files, clip_count
    return best


def clip_names(ids: Sequence[str], files: Sequence[str], collector: Collector) -> Sequence[str]:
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


def _has_suffix(name: str) -> bool:
    return without_suffix(name) != name


def _may_name_a_file(cell: str, id: str) -> bool:
    """`clips/x_0.mp4` may, and so may `x_0` beside the id `x`. A title or a number may not."""
    name = endings(clean_id(cell))[-1]
    extends_id = name.startswith(id) and re.fullmatch(r"([-_][^.]*)?(\.\d+)*", name[len(id) :])
    return not cell or _has_suffix(cell) or bool(extends_id)
