"""A whole file's sound, a piece at a time, so that an hour of it is never held at once."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from vidcap.media.jobs import BadVideo, Job, Piece, RateRequest, Segments, WaveformRequest
from vidcap.media.pool import Finished, kept_workers
from vidcap.media.waves import RATE, Wave

_SEGMENTS_A_SECOND = 0.2  # of a segment that is over ten seconds long, only a part is given
_PAUSE = RATE // 5  # samples
_ROOM_FOR_A_PAUSE = 5 * RATE


def sound_pieces(path: Path) -> Iterator[Wave]:
    """The sound's pieces in order, from the first frame on. A file without any gives silence."""
    request, given = RateRequest(_SEGMENTS_A_SECOND, WaveformRequest((1,))), 0
    with kept_workers.borrow() as worker:
        for event in worker.run(None, Job(path, (request,))):
            if isinstance(event, Finished):
                if event.error:
                    raise BadVideo(event.error)
                continue
            piece = event.answer
            assert isinstance(piece, Piece) and isinstance(piece.answer, Segments)
            span = request.pieces(piece.duration)[piece.number].span
            first, stop = (round(seconds * RATE) for seconds in span or ())
            wave = np.concatenate(piece.answer.waves or [np.zeros(stop - first, np.float32)])
            yield wave[given - first :]  # a decoder that is tried again starts again
            given = max(given, stop)


def cut_at_pauses(pieces: Iterable[Wave], longest: int) -> Iterator[Wave]:
    """Windows of up to `longest` samples. Each ends where its last seconds are quietest."""
    held = np.zeros(0, np.float32)
    for piece in pieces:
        held = np.concatenate([held, piece])
        while len(held) > longest:
            earliest = longest - _ROOM_FOR_A_PAUSE
            energy = np.cumsum(held[earliest:longest] ** 2, dtype=np.float64)
            cut = earliest + int(np.argmin(energy[_PAUSE:] - energy[:-_PAUSE])) + _PAUSE // 2
            yield held[:cut]
            held = held[cut:]
    if len(held):
        yield held
