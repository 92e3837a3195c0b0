"""Predicted and true events from files, and matching their videos."""

from collections.abc import Sequence
from dataclasses import dataclass

from vidcap.scoring.caption_entries import PREDICTIONS, REFERENCES, Side, Source, read_entries
from vidcap.scoring.caption_files import matched, name_of, warn_of_odd_captions
from vidcap.scoring.dense import Event, Events
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note


@dataclass(frozen=True)
class _EventFile:
    events: Events
    names_its_videos: bool  # subtitles such as `truth.srt` do not

    def as_of(self, video: str) -> Events:
        (events,) = self.events.values()
        return self.events if self.names_its_videos else {video: events}


def read_events(predictions: Source, references: Sequence[Source]) -> tuple[Events, list[Events]]:
    """The predictions under the references' ids, and each reference file's events."""
    files = [_read(predictions, PREDICTIONS), *(_read(source, REFERENCES) for source in references)]
    predicted, *annotated = (file.events for file in files)
    renamed, extra = _matched(predicted, annotated)
    if not renamed and all(len(file.events) == 1 for file in files):
        (video,) = next((file for file in files if file.names_its_videos), files[0]).events
        predicted, *annotated = (file.as_of(video) for file in files)
        renamed, extra = _matched(predicted, annotated)
    if extra and not renamed:
        raise VidcapError(
            f"none of the predicted videos ({some(extra, 3)}) is in the references "
            f"({some(annotated[0], 3)})"
        )
    if extra:
        note(f"left out {len(extra)} videos that are not in the references ({some(extra, 3)})")
    return renamed, annotated


def _read(source: Source, side: Side) -> _EventFile:
    entries = read_entries(source, side, needs_times=True)
    events: dict[str, list[Event]] = {}
    for entry in entries:
        if entry.span and entry.caption is not None:
            events.setdefault(entry.video, []).append(Event(*entry.span, entry.caption))
    if not events and side is REFERENCES:
        raise VidcapError(f"{name_of(source)} holds no events")
    warn_of_odd_captions(source, [event.caption for own in events.values() for event in own])
    return _EventFile(events, names_its_videos=any(entry.header for entry in entries))


def _matched(predictions: Events, references: Sequence[Events]) -> tuple[Events, list[str]]:
    """ActivityNet's ids are YouTube's, with `v_` in front."""
    aliases = {id: (id.removeprefix("v_"), f"v_{id}") for file in references for id in file}
    return matched(predictions, aliases)
