"""Recorded streams whose timestamps leap or start again. They are played on, as ffmpeg does."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Stream

from vidcap.media.jobs import beat

RECORDINGS = ("mpegts", "mpeg", "flv")  # in other containers, a long gap is a picture that is held

# Steps of so many seconds are leaps, as in ffmpeg. A shorter gap is where packets were lost.
_FORWARD, _BACK = 10.0, 0.1
_USUAL_STEPS = 3  # a leap is longer than these too, since a time lapse has only long steps
_SOUNDS_LEAD = 2.0  # seconds by which sound may start before its pictures, or after their end


@dataclass(frozen=True)
class Run:
    """Pictures with no leap among them."""

    start: float  # in seconds, as the file states them
    end: float
    shift: float  # which makes it follow the run before


def demux(container: InputContainer, *streams: Stream) -> Iterator["av.Packet[Any]"]:
    """The packets. After the last, PyAV may trip over a track that began during the file."""
    with suppress(IndexError):
        for packet in container.demux(*streams):
            beat()
            yield packet


def find_runs(container: InputContainer, picture: Stream, sound: Stream | None) -> tuple[Run, ...]:
    """The runs, if anything leaps. A gap in the pictures is no leap if the sound goes on in it."""
    decoded, shown, heard = [], [], []
    for packet in demux(container, *filter(None, (picture, sound))):
        if (time := _time_of(packet)) is None:
            continue
        if packet.stream.index == picture.index:
            decoded.append(time)
            shown.append(time + _delay(packet) * float(packet.time_base))
        else:
            heard.append(time)
    steps = np.diff(decoded)
    if not (steps > 0).any():
        return ()
    usual = float(np.median(steps[steps > 0]))
    heard_seconds = np.unique(np.floor(heard))

    def is_leap(place: int) -> bool:
        first, last = np.searchsorted(heard_seconds, decoded[place : place + 2])
        return bool(steps[place] < 0 or last - first < steps[place] / 2)

    is_long = (abs(steps) > _USUAL_STEPS * usual) & ((steps > _FORWARD) | (steps < -_BACK))
    leaps = [place + 1 for place in np.flatnonzero(is_long).tolist() if is_leap(place)]
    runs: list[Run] = []
    for first, stop in pairwise([0, *leaps, len(shown)]) if leaps else ():
        start, end = min(shown[first:stop]), max(shown[first:stop]) + usual
        runs.append(Run(start, end, runs[-1].end + runs[-1].shift - start if runs else 0.0))
    return tuple(runs)


def without_leaps(
    packets: Iterable["av.Packet[Any]"], runs: Sequence[Run]
) -> Iterator["av.Packet[Any]"]:
    """One track's packets. Where their time leaps, they take the shift of the run that it is in."""
    number, previous = 0, None
    for packet in packets:
        if runs and (time := _time_of(packet)) is not None:
            if previous is None or not -_BACK <= time - previous <= _FORWARD:
                order = [*range(number, len(runs))]  # the first that fits is taken
                if previous is not None and time < previous:
                    order = [*order[1:], number]
                number = min(order, key=lambda other: _distance(time, runs[other]))
            previous, shift = time, round(runs[number].shift / packet.time_base)
            if packet.pts is not None:
                packet.pts = _stamp(packet) + _delay(packet) + shift
            if packet.dts is not None:
                packet.dts += shift
        yield packet


def _distance(time: float, run: Run) -> float:
    return max(run.start - time, time - run.end, _SOUNDS_LEAD)


def _time_of(packet: "av.Packet[Any]") -> float | None:
    """When it is decoded."""
    is_stamped = packet.size and (packet.dts, packet.pts) != (None, None)
    return _stamp(packet) * float(packet.time_base) if is_stamped else None


def _stamp(packet: "av.Packet[Any]") -> int:
    return (packet.pts or 0) if packet.dts is None else packet.dts


def _delay(packet: "av.Packet[Any]") -> int:
    """The wait until it is shown. FFmpeg may take that from a packet across a leap."""
    delay = 0 if packet.pts is None else packet.pts - _stamp(packet)
    return delay if 0 <= delay * packet.time_base <= _FORWARD else packet.duration or 0
