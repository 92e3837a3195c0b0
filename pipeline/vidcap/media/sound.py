"""`mfcc`: 13 cepstral coefficients with two orders of deltas, pooled over equal segments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidcap.media.jobs import NO_SOUND, Features, WaveformRequest, beat
from vidcap.media.probe import Timeline
from vidcap.media.waves import RATE, SILENCE, Wave, pieces_of, sample_range

WINDOW, HOP = 400, 160  # 25 ms and 10 ms

_FILTERS, _COEFFICIENTS, _LIFTER = 26, 13, 22
_BLOCK = 30 * RATE  # samples held at a time


def mfcc(wave: Wave) -> Wave:
    """The (13, steps) coefficients, with a step for each whole window.

    These are the steps of `librosa.feature.mfcc`, around librosa's filters. Importing that function
    makes numba compile unrelated loops, for about 25 seconds in a new installation.
    """
    import librosa
    from scipy.fft import dct

    windows = sliding_window_view(wave, WINDOW)[::HOP] * librosa.filters.get_window("hann", WINDOW)
    power = np.abs(np.fft.rfft(windows)) ** 2
    filters = librosa.filters.mel(sr=RATE, n_fft=WINDOW, n_mels=_FILTERS, htk=True, dtype=float)
    decibels = 10 * np.log10(np.maximum(power @ filters.T, 1e-10))
    lifter = 1 + _LIFTER / 2 * np.sin(np.pi * np.arange(1, _COEFFICIENTS + 1) / _LIFTER)
    return np.asarray(dct(decibels, norm="ortho")[:, :_COEFFICIENTS] * lifter, np.float32).T


def with_deltas(coefficients: Wave) -> Wave:
    """The (13, steps) coefficients and their deltas, as (steps, 39)."""
    import librosa

    deltas = [librosa.feature.delta(coefficients, width=5, order=n, mode="nearest") for n in (1, 2)]
    return np.concatenate([coefficients, *deltas]).T


class Cepstra:
    """The cepstral coefficients of samples as they arrive, a block at a time."""

    def __init__(self) -> None:
        self._held: list[Wave] = [np.zeros(1, np.float32)]  # pre-emphasis needs a sample before
        self._blocks: list[Wave] = []
        self._peak = 0.0

    def add(self, samples: Wave) -> None:
        self._held.append(samples)
        if sum(map(len, self._held)) > _BLOCK:
            self._analyse()

    def steps(self) -> Wave:
        """(steps, 39), with a step every 10 ms. No steps where there is no sound."""
        self._analyse()
        if self._peak < SILENCE:
            return np.zeros((0, 39), np.float32)
        return with_deltas(np.concatenate(self._blocks, axis=1))

    def pooled(self, count: int, start: float) -> Features:
        """The mean and the standard deviation of each of `count` segments, timed from `start`."""
        steps = self.steps()
        if not len(steps):
            return NO_SOUND
        count = min(count, len(steps))
        edges = np.arange(count + 1) * len(steps) // count
        segments = np.split(steps, edges[1:-1])
        values = np.stack([np.concatenate([part.mean(0), part.std(0)]) for part in segments])
        return Features(values, start + (edges[:-1] + edges[1:]) / 2 * HOP / RATE)

    def _analyse(self) -> None:
        """Analyse what is held. Blocks overlap just so that their windows follow each other."""
        wave = np.concatenate(self._held)
        emphasised = wave[1:] - np.float32(0.97) * wave[:-1]
        if len(emphasised) >= WINDOW:
            self._peak = max(self._peak, float(np.abs(emphasised).max()))
            self._blocks.append(mfcc(emphasised))
            self._held = [wave[((len(emphasised) - WINDOW) // HOP + 1) * HOP :]]


def answer_sounds(
    requests: Mapping[int, WaveformRequest], timeline: Timeline, wave: Iterable[Wave]
) -> Iterator[tuple[int, Features]]:
    """Each request's features, from one pass. A span's are those of a file cut down to it."""
    _load_librosa()
    ranges = {place: sample_range(request.span, timeline) for place, request in requests.items()}
    listening: defaultdict[int, Cepstra] = defaultdict(Cepstra)
    for place, samples, is_last in pieces_of(ranges, wave):
        listening[place].add(samples)
        if is_last:
            (count,), start = requests[place].counts, ranges[place][0] / RATE
            yield place, listening.pop(place).pooled(count, start)


def _load_librosa() -> None:
    """Import it, with heartbeats, since many seconds of that must not look like a hung decoder."""
    with ThreadPoolExecutor(1) as thread:
        loading = thread.submit(lambda: with_deltas(mfcc(np.zeros(WINDOW, np.float32))))
        while not wait([loading], timeout=0.2).done:
            beat()
        loading.result()
