"""What a score reads: predictions, references and events, from a file, a folder or a value."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from vidcap.config.sections import DatasetParams
from vidcap.media.finding import files_under, videos_under, without_suffix
from vidcap.media.jobs import Span
from vidcap.reading.annotations import Annotation, read_annotations
from vidcap.reading.captions import answer_in, clean_caption
from vidcap.reading.clips import Collector
from vidcap.reading.folders import add_subtitle_file, read_subtitles
from vidcap.reading.ids import matched, under_reference_ids
from vidcap.reading.names import clean_id, span_id
from vidcap.reading.reader import Reader
from vidcap.reading.records import Captions, name_of, text_of
from vidcap.reading.source import Source
from vidcap.reading.subtitles import SUBTITLE_SUFFIXES
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note

PREDICTIONS, REFERENCES = Reader("predictions", section=None), Reader("references", section=None)

Events = dict[str, list[tuple[Span, str]]]  # by video

_LIKE_AN_ID = re.compile(r"\S*\d\S*")
_STARTS_AS_SUBTITLES = re.compile(r"\s*(WEBVTT|\d+\s*\n[\d:,.]+ --> )")


def read_references(source: Captions, reader: Reader = REFERENCES) -> dict[str, list[str]]:
    references: dict[str, list[str]] = {}
    for row in _rows(source, reader):
        for caption in filter(None, row.captions):
            references.setdefault(span_id(row.video, row.span), []).append(caption)
    if not references:
        raise VidcapError(f"{name_of(source)} holds no captions")
    _warn_of_empty(source, [text for texts in references.values() for text in texts])
    return references


def read_predictions(source: Captions, reader: Reader = PREDICTIONS) -> dict[str, str]:
    """Each clip's caption. A video that could not be captioned has none."""
    return _one_caption_each(source, _rows(source, reader))


def _one_caption_each(source: Captions, rows: Sequence[Annotation]) -> dict[str, str]:
    captions = {}
    for row in rows:
        for caption in row.captions:
            if (id := span_id(row.video, row.span)) in captions:
                raise VidcapError(
                    f"{row.origin}: a second caption for {id!r}. Predictions come first"
                )
            captions[id] = caption
    if failed := [row.video for row in rows if row.has_failed and row.video not in captions]:
        note(
            f"warning: {name_of(source)}: captioning failed for {len(failed)} videos, so they "
            f"have no prediction ({some(failed)})"
        )
    _warn_of_empty(source, captions.values())
    return captions


def predictions_for(
    references: Collection[str],
    source: Captions,
    subset: bool = False,
    reader: Reader = PREDICTIONS,
) -> dict[str, str]:
    """The predictions under the references' ids. With `subset`, some clips may have none."""
    rows = _rows(source, reader)
    captions = _one_caption_each(source, rows)
    if isinstance(source, Path) and rows and not rows[0].has_header:
        captions = _without_title(source, captions, references)
    return under_reference_ids(captions, references, subset)


def _without_title(path: Path, captions: dict[str, str], ids: Iterable[str]) -> dict[str, str]:
    """The captions without a title such as `Results`, which only the references show up."""
    renamed, extra = matched(captions, dict.fromkeys(ids, ()))
    title = list(takewhile(lambda id: id in extra and not _LIKE_AN_ID.fullmatch(id), captions))
    if not title or not renamed:
        return captions
    note(f"{path}: {some(map(repr, title))} is taken for a title, and not for an id")
    return {id: caption for id, caption in captions.items() if id not in title}


def read_events(
    predictions: Captions, references: Sequence[Captions], readers: Mapping[str, Reader]
) -> tuple[Events, list[Events]]:
    """The predictions under the references' ids, and each reference file's events."""
    files = [_events(predictions, readers["predictions"])]
    files += [_events(source, readers["references"]) for source in references]
    predicted, *annotated = (events for events, _ in files)
    renamed, extra = _matched_videos(predicted, annotated)
    if not renamed and all(len(events) == 1 for events, _ in files):
        # Subtitles such as `truth.srt` need not be named after the one video.
        (video,) = next((events for events, are_cues in files if not are_cues), predicted)
        predicted, *annotated = (
            {video: events.popitem()[1]} if are_cues else events for events, are_cues in files
        )
        renamed, extra = _matched_videos(predicted, annotated)
    if extra and not renamed:
        raise VidcapError(
            f"none of the predicted videos ({some(extra, 3)}) is in the references "
            f"({some(annotated[0], 3)})"
        )
    if extra:
        note(f"left out {len(extra)} videos that are not in the references ({some(extra, 3)})")
    return renamed, annotated


def _events(source: Captions, reader: Reader) -> tuple[Events, bool]:
    """A file's events, and whether they are the cues of subtitles."""
    rows, events = _rows(source, replace(reader, needs_times=True)), Events()
    for row in rows:
        for caption in row.captions:
            if row.span is None:
                raise VidcapError(f"{row.origin}: dense scores need each caption's start and end")
            events.setdefault(row.video, []).append((row.span, caption))
    if not events and reader.purpose == "references":
        raise VidcapError(f"{name_of(source)} holds no events")
    _warn_of_empty(source, [caption for cues in events.values() for _, caption in cues])
    return events, not any(row.has_header for row in rows)


def _matched_videos(predictions: Events, references: Sequence[Events]) -> tuple[Events, list[str]]:
    """The result of `matched`, where an id may have or lack ActivityNet's `v_`."""
    aliases = {id: (id.removeprefix("v_"), f"v_{id}") for file in references for id in file}
    return matched(predictions, aliases)


def _rows(source: Captions, reader: Reader) -> list[Annotation]:
    if isinstance(source, Path) and source.is_dir():
        return _cues(source, None, reader) if reader.needs_times else [*_sidecars(source, reader)]
    text = text_of(source, reader)
    if isinstance(source, Path) and (
        source.suffix.lower() in SUBTITLE_SUFFIXES or _STARTS_AS_SUBTITLES.match(text)
    ):
        return _cues(source, text, reader)
    rows = read_annotations(source, reader, text)
    if nameless := [row.origin for row in rows if not row.video]:
        note(f"left out {len(nameless)} rows with no video ({some(nameless, 3)})")
    return [
        row._replace(captions=[] if row.has_failed else [*map(clean_caption, row.captions)])
        for row in rows
        if row.video
    ]


def _cues(path: Path, text: str | None, reader: Reader) -> list[Annotation]:
    """The cues of a folder of subtitles, or of one file whose `text` is given."""
    collector, encoding = Collector(), reader.settings.encoding
    if text is None:
        params = DatasetParams(format="subtitles", root=str(path), encoding=encoding)
        read_subtitles(Source(path, params), collector)
    else:
        add_subtitle_file(path, text, collector)
    for what, count in collector.dropped.items():
        note(f"left out of the subtitles: {count} {what}")
    return [Annotation(c.origin, c.video, c.span, [*c.captions]) for c in collector.clips()]


def _sidecars(folder: Path, reader: Reader) -> Iterator[Annotation]:
    """Each line of NAME.txt is a caption. Where there are videos, other text files are not read."""
    videos = [*map(str, videos_under(folder))]
    names = {*videos, *map(without_suffix, videos)}
    texts = files_under(folder, [".txt"])
    if not (paths := [path for path in texts if not names or str(path.with_suffix("")) in names]):
        raise VidcapError(f"{folder} holds no captions in files such as VIDEO.txt")
    cut = []
    for path in paths:
        text = answer_in(reader.text_of(path), reader, str(path))
        lines = [clean_caption(line) for line in text.split("\n") if line.strip()] or [""]
        if reader.purpose == "predictions" and len(lines) > 1:
            lines = lines[:1]
            cut.append(path.name)
        video = clean_id(path.relative_to(folder).with_suffix("").as_posix())
        yield Annotation(str(path), video, None, lines, has_header=True)
    if cut:
        note(f"{folder}: only the first line of a file is scored ({some(cut, 3)})")


def _warn_of_empty(source: Captions, captions: Collection[str]) -> None:
    if empty := sum(not any(map(str.isalnum, caption)) for caption in captions):
        count = "all" if empty == len(captions) else f"{empty} of"
        note(f"warning: {name_of(source)}: {count} its {len(captions)} captions are empty")
