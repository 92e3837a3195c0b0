"""A clip's samples in equal segments, for the networks that take a waveform."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np

from vidcap.media.jobs import NO_SEGMENTS, Segments, WaveformRequest
from vidcap.media.probe import Heartbeat, Timeline
from vidcap.media.waves import RATE, SILENCE, Wave, aligned_wave, pieces_of, sample_range

_LONGEST = 10  # seconds. Of a longer segment only the middle is heard, so an hour costs no more
_MOST_IN_A_SECOND = 50

_Range = tuple[int, int]  # a first sample, and the one after the last


def answer_waveforms(
    path: Path, requests: Mapping[int, WaveformRequest], timeline: Timeline, beat: Heartbeat
) -> Iterator[tuple[int, Segments]]:
    """Each request's segments, from one decoding of the sound for each sampling rate."""
    by_rate: defaultdict[int, dict[int, WaveformRequest]] = defaultdict(dict)
    for place, request in requests.items():
        by_rate[request.window.rate if request.window else RATE][place] = request
    for rate, at_rate in by_rate.items():
        yield from _answer_at(rate, path, at_rate, timeline, beat)


def _answer_at(
    rate: int,
    path: Path,
    requests: Mapping[int, WaveformRequest],
    timeline: Timeline,
    beat: Heartbeat,
) -> Iterator[tuple[int, Segments]]:
    by_place, middles = {}, {}
    for place, request in requests.items():
        ranges = _ranges(*sample_range(request.span, timeline, rate), request.counts[0], rate)
        middles[place] = np.mean(ranges, 1) / rate
        if request.window:
            clip = sample_range(None if request.is_piece else request.span, timeline, rate)
            least = round(request.window.least_seconds * rate)
            ranges = [_widened(segment, least, clip) for segment in ranges]
        by_place[place] = ranges
    places = [place for place, ranges in by_place.items() for _ in ranges]
    every_range = dict(enumerate(segment for ranges in by_place.values() for segment in ranges))
    pieces: defaultdict[int, list[Wave]] = defaultdict(list)
    heard: defaultdict[int, list[Wave]] = defaultdict(list)
    in_ffmpegs_mix = any(request.in_ffmpegs_mix for request in requests.values())
    wave = aligned_wave(path, timeline, beat, rate, in_ffmpegs_mix=in_ffmpegs_mix)
    for number, samples, is_last in pieces_of(every_range, wave):
        pieces[number].append(samples)
        if not is_last:
            continue
        place = places[number]
        heard[place].append(np.concatenate(pieces.pop(number)))
        if len(heard[place]) == len(by_place[place]):
            waves = tuple(heard.pop(place))
            is_silent = all(np.abs(wave).max(initial=0) < SILENCE for wave in waves)
            yield place, NO_SEGMENTS if is_silent else Segments(waves, middles[place])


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
