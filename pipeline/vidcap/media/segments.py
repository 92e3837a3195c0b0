"""A clip's samples in equal segments, for the networks that take a waveform."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np

from vidcap.media.jobs import NO_SEGMENTS, Segments, WaveformRequest
from vidcap.media.probe import Timeline
from vidcap.media.waves import RATE, SILENCE, Wave, pieces_of, sample_range

_LONGEST = 10  # seconds. Of a longer segment only the middle is heard, so an hour costs no more
_MOST_IN_A_SECOND = 50

_Range = tuple[int, int]  # a first sample, and the one after the last


def answer_waveforms(
    requests: Mapping[int, WaveformRequest], timeline: Timeline, wave: Iterable[Wave]
) -> Iterator[tuple[int, Segments]]:
    """Each request's segments, from one pass over a wave that is at their sampling rate."""
    ranges: dict[tuple[int, int], _Range] = {}  # by the place of a request, and a segment's number
    middles = {}
    for place, request in requests.items():
        rate = sampling_rate(request)
        segments = _ranges(*sample_range(request.span, timeline, rate), request.counts[0], rate)
        middles[place] = np.mean(segments, 1) / rate
        if request.window:
            clip = sample_range(None if request.is_piece else request.span, timeline, rate)
            least = round(request.window.least_seconds * rate)
            segments = [_widened(segment, least, clip) for segment in segments]
        ranges |= {(place, number): segment for number, segment in enumerate(segments)}
    pieces: defaultdict[tuple[int, int], list[Wave]] = defaultdict(list)
    heard: defaultdict[int, list[Wave]] = defaultdict(list)
    for (place, number), samples, is_last in pieces_of(ranges, wave):
        pieces[place, number].append(samples)
        if not is_last:
            continue
        heard[place].append(np.concatenate(pieces.pop((place, number))))
        if len(heard[place]) == len(middles[place]):
            waves = tuple(heard.pop(place))
            is_silent = all(np.abs(segment).max(initial=0) < SILENCE for segment in waves)
            yield place, NO_SEGMENTS if is_silent else Segments(waves, middles[place])


def sampling_rate(request: WaveformRequest) -> int:
    return request.window.rate if request.window else RATE


def _ranges(first: int, stop: int, count: int, rate: int) -> list[_Range]:
    count = max(1, min(count, (stop - first) // (rate // _MOST_IN_A_SECOND)))
    ranges = []
    for start, end in pairwise(
        first + number * (stop - first) // count for number in range(count + 1)
    ):
        margin = max(0, end - start - _LONGEST * rate) // 2
        ranges.append((start + margin, end - margin))
    return ranges


def _widened(segment: _Range, least: int, clip: _Range) -> _Range:
    """The segment at `least` samples around its middle, and moved to fit in the clip."""
    length = min(max(segment[1] - segment[0], least), clip[1] - clip[0])
    start = min(max((sum(segment) - length) // 2, clip[0]), clip[1] - length)
    return start, start + length
