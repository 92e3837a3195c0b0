"""A clip's samples in equal segments, for the networks that take a waveform."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np

from vidcap.media.jobs import NO_SEGMENTS, Segments, WaveformRequest
from vidcap.media.probe import Heartbeat, Timeline
from vidcap.media.waves import RATE, SILENCE, Wave, aligned_wave, pieces_of, sample_range

_LONGEST = 10 * RATE  # of a longer segment only the middle is heard, so an hour costs no more
_SHORTEST = RATE // 50


def answer_waveforms(
    path: Path, requests: Mapping[int, WaveformRequest], timeline: Timeline, beat: Heartbeat
) -> Iterator[tuple[int, Segments]]:
    by_place = {
        place: _ranges(*sample_range(request.span, timeline), request.count)
        for place, request in requests.items()
    }
    places = [place for place, ranges in by_place.items() for _ in ranges]
    every_range = dict(enumerate(each for ranges in by_place.values() for each in ranges))
    pieces: defaultdict[int, list[Wave]] = defaultdict(list)
    heard: defaultdict[int, list[Wave]] = defaultdict(list)
    in_ffmpegs_mix = any(request.in_ffmpegs_mix for request in requests.values())
    wave = aligned_wave(path, timeline, beat, in_ffmpegs_mix=in_ffmpegs_mix)
    for number, samples, is_last in pieces_of(every_range, wave):
        pieces[number].append(samples)
        if not is_last:
            continue
        place = places[number]
        heard[place].append(np.concatenate(pieces.pop(number)))
        if len(heard[place]) == len(by_place[place]):
            waves = tuple(heard.pop(place))
            is_silent = all(np.abs(wave).max(initial=0) < SILENCE for wave in waves)
            middles = np.mean(by_place[place], 1) / RATE
            yield place, NO_SEGMENTS if is_silent else Segments(waves, middles)


def _ranges(first: int, stop: int, count: int) -> list[tuple[int, int]]:
    count = max(1, min(count, (stop - first) // _SHORTEST))
    ranges = []
    for start, end in pairwise(
        first + number * (stop - first) // count for number in range(count + 1)
    ):
        margin = max(0, end - start - _LONGEST) // 2
        ranges.append((start + margin, end - margin))
    return ranges
