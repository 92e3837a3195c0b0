"""What is said in a clip. Each video is transcribed once, into the work cache."""

import math
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from vidcap.backbones.pretrained import identity, require_whisper
from vidcap.catalog.revisions import REVISIONS
from vidcap.media.jobs import BadVideo, Span
from vidcap.media.listening import cut_at_pauses, sound_pieces
from vidcap.media.waves import RATE
from vidcap.store.cache import WorkCache
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest
from vidcap.systems.clip import Clip, ClipError, video_checksum

if TYPE_CHECKING:
    from vidcap.systems.whisper import Whisper, Word

_WINDOW = 30 * RATE  # all that Whisper hears at once


class Transcriber:
    def __init__(self, checkpoint: str) -> None:
        require_whisper(checkpoint)
        revisions = REVISIONS["speech"], REVISIONS["sound_decoder"]
        self.key = digest([identity(checkpoint), revisions])[:32]
        self._checkpoint, self._cache = checkpoint, WorkCache()
        self._turn = threading.Lock()  # else each thread would transcribe a video for its own span
        self._recent_transcript = lru_cache(32)(self._transcript)

    def with_speech(self, clip: Clip) -> Clip:
        if clip.in_memory:
            return clip
        if clip.path is None:
            raise VidcapError(f"the system listens to the video of {clip.id}, which is not here")
        try:
            return replace(clip, speech=self.speech(clip.path, clip.span))
        except BadVideo as error:
            raise ClipError(str(error), clip) from None

    def speech(self, path: Path, span: Span | None) -> str:
        """Each word has one time, so spans that follow each other share none."""
        if path.is_dir():  # of frames
            return ""
        checksum, (start, end) = video_checksum(path), span or (0, math.inf)
        with self._turn:
            words = self._recent_transcript(path, checksum)
        return " ".join("".join(text for second, text in words if start <= second < end).split())

    def _transcript(self, path: Path, checksum: str) -> "list[Word]":
        file = self._cache.folder / "speech" / self.key / checksum[:2] / f"{checksum}.json"
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=list[tuple[float, str]])
        words, first = [], 0
        for window in cut_at_pauses(sound_pieces(path), _WINDOW):
            heard = self._whisper.words(window) if window.any() else []
            words += [(round(first / RATE + second, 2), text) for second, text in heard]
            first += len(window)
        if checksum:
            self._cache.keep(file, msgspec.json.encode(words))
        return words

    @cached_property
    def _whisper(self) -> "Whisper":
        from vidcap.systems.whisper import Whisper

        return Whisper(self._checkpoint)
