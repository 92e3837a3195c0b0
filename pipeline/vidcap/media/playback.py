"""Asking how players show files."""

from collections.abc import Iterable
from pathlib import Path

from vidcap.media.jobs import Job, Playback, PlaybackRequest
from vidcap.media.pool import Part, decode, decode_one


def playback_of(path: Path) -> Playback:
    (playback,) = decode_one(Job(path, (PlaybackRequest(),)))
    assert isinstance(playback, Playback)
    return playback


def playbacks(paths: Iterable[Path]) -> dict[Path, Playback]:
    """A broken file is passed over. It is listed with its cause when it is extracted."""
    events = decode((path, Job(path, (PlaybackRequest(),))) for path in set(paths))
    return {
        event.tag: event.answer
        for event in events
        if isinstance(event, Part) and isinstance(event.answer, Playback)
    }
