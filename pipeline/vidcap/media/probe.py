"""What a file's packets say: its frames' times, whether it is whole, and who can decode it."""

import math
import re
import struct
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

import av
import av.logging
import numpy as np
from av.audio.stream import AudioStream
from av.container import Container, InputContainer
from av.format import Flags
from av.stream import Discard, Disposition
from av.video.stream import VideoStream

from vidcap.media.jobs import BadVideo, Indices, Seconds
from vidcap.media.leaps import RECORDINGS, Run, demux, find_runs

MAX_SIDE = 8192
MAX_HOURS = 12

_HELD = 1.5  # times the usual gap. Less than that is the rounding of timestamps
_INDEXED = ("mov", "avi", "matroska")
_STATE_THEIR_LENGTH = (*_INDEXED, "flv", "mxf")
_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
# PyAV 18 must be told to bear tags that are not UTF-8. Later ones do, and have no such argument.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
)
# The tests hold seeking in each of these against ffmpeg.
_SEEKABLE_CODECS = ("h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "mjpeg", "prores")


@dataclass(frozen=True)
class Timeline:
    seconds: Seconds  # when each frame appears, from 0
    duration: float
    origin: float = 0.0  # the first frame's own timestamp, in seconds
    runs: tuple[Run, ...] = ()  # between the leaps of its timestamps, if there are any

    @classmethod
    def of(
        cls, times: Sequence[float | None] | Seconds, rate: float, last_duration: float
    ) -> "Timeline":
        """The timeline of times in display order. Missing or disordered ones give way to `rate`.

        The last frame lasts as long as the one before. If either is held, the file's word counts.
        """
        seconds = np.array(times, dtype=np.float64)
        gaps, origin = np.diff(seconds), float(np.nan_to_num(seconds[0]))
        if np.isnan(seconds).any() or (gaps <= 0).any():
            return cls(np.arange(len(times)) / rate, len(times) / rate, origin)
        seconds -= origin
        gaps = gaps if len(gaps) else np.array([1 / rate])
        is_held = max(last_duration, gaps[-1]) > _HELD * min(gaps[-1], np.median(gaps))
        last = last_duration if is_held and last_duration else gaps[-1]
        return cls(seconds, float(seconds[-1] + last), origin)


@dataclass(frozen=True)
class SeekIndex:
    stamps: Indices  # each frame's timestamp, in display order and in the stream's own unit
    keyframes: Indices  # the numbers of the frames that decoding can start from, and 0

    def keyframe_before(self, frame: int) -> int:
        return int(self.keyframes[np.searchsorted(self.keyframes, frame, "right") - 1])


@dataclass(frozen=True)
class Probe:
    timeline: Timeline | None = None  # None where only decoding can tell which packets give frames
    suits_decord: bool = False
    seek_index: SeekIndex | None = None  # None where seeking is not known to be exact
    runs: tuple[Run, ...] = ()


@dataclass
class _Packets:
    """What a stream's packets say. The stamps are arrays, since an hour has some 100,000."""

    stamps: "array[int]" = field(default_factory=partial(array, "q"))  # in decoding order
    key_stamps: "array[int]" = field(default_factory=partial(array, "q"))
    unstamped: int = 0
    discarded: int = 0
    starts_on_keyframe: bool = False
    end: float = 0.0  # in seconds
    last_duration: int = 0  # of the frame that is shown last
    last_is_cut: bool = False


def open_file(path: Path, **options: str) -> InputContainer:
    if not path.is_file():
        raise BadVideo("no such file")
    if path.stat().st_size == 0:
        raise BadVideo("the file is empty")
    # Only local files: a playlist may name addresses, and a name with a colon is no protocol.
    options["protocol_whitelist"] = "file"
    file: InputContainer = av.open(str(path.absolute()), container_options=options, **_ANY_TAGS)
    return file


def picture_stream(container: InputContainer) -> VideoStream:
    """The video stream that players show. Cover art does not count."""
    for stream in sorted(container.streams.video, key=_is_not_default):
        if not stream.disposition & Disposition.attached_pic:
            if stream.codec_context is None or not stream.codec_context.width:
                raise BadVideo("its pictures are damaged, or in a codec that FFmpeg cannot decode")
            stream.codec_context.thread_count = 1  # the workers are the parallelism
            return stream
    raise BadVideo(
        "it has sound but no picture" if container.streams.audio else "it has no picture"
    )


def sound_stream(container: InputContainer) -> AudioStream | None:
    return min(container.streams.audio, key=_is_not_default, default=None)


def _is_not_default(stream: VideoStream | AudioStream) -> bool:
    return not stream.disposition & Disposition.default


def format_of(container: Container) -> str:
    return container.format.name.split(",")[0]


def frame_rate(stream: VideoStream) -> float:
    """The stated rate. A bare stream's average is FFmpeg's 25, whatever its pictures say."""
    is_bare = Flags.no_timestamps in Flags(stream.container.format.flags)
    if is_bare and stream.codec_context.framerate:
        return float(stream.codec_context.framerate)
    return float(stream.average_rate or stream.guessed_rate or 25)


def runs_of(path: Path, kind: str) -> tuple[Run, ...]:
    if kind not in RECORDINGS:
        return ()
    with open_file(path) as container:
        return find_runs(container, picture_stream(container), sound_stream(container))


def probe(path: Path) -> Probe:
    with open_file(path) as container:
        stream = picture_stream(container)
        codec = stream.codec_context
        check_size(codec.width, codec.height)
        kind = format_of(container)
        if runs := runs_of(path, kind):  # what such a file states of its length is wrong
            _check_duration(sum(run.end - run.start for run in runs))
            return Probe(runs=runs)
        _check_duration((container.duration or 0) / av.time_base)
        packets = _read_packets(container, stream)
        if kind in _STATE_THEIR_LENGTH:
            _check_whole(path, container, stream, packets)
        elif kind == "asf":
            _check_asf_size(path)
        stamps = np.unique(packets.stamps)
        one_frame_each = (
            kind in _INDEXED
            and packets.starts_on_keyframe
            and len(stamps) == len(packets.stamps) + packets.unstamped
            and (packets.discarded > 0 or packets.stamps[0] == stamps[0])  # none before the first
            and not (kind == "avi" and codec.has_b_frames and codec.name != "h264")  # packed ones
        )
        if not one_frame_each:
            return Probe()
        plain = (
            not packets.discarded
            and container.duration is not None
            and len(container.streams.video) == 1
            and codec.name in ("h264", "hevc", "mpeg4")
            and codec.pix_fmt == "yuv420p"
            and codec.width % 2 == codec.height % 2 == 0
            and codec.width >= 192  # in narrow frames, it takes the padding for more channels
        )
        unit = float(stream.time_base or 0)
        timeline = Timeline.of(stamps * unit, frame_rate(stream), packets.last_duration * unit)
        if kind == "avi" or codec.codec.canonical_name not in _SEEKABLE_CODECS:
            return Probe(timeline, plain)  # AVI stores no times at which frames are shown
        keyframes = np.union1d([0], np.searchsorted(stamps, packets.key_stamps))
        return Probe(timeline, plain, SeekIndex(stamps, keyframes))


def check_size(width: int, height: int) -> None:
    if cause := _past_the_limit(width, height):
        raise BadVideo(cause)


@contextmanager
def ffmpeg_logging(level: int) -> Iterator[None]:
    av.logging.set_level(level)
    av.logging.set_skip_repeated(False)
    try:
        yield
    finally:
        av.logging.set_level(None)


def oversize_cause(path: Path) -> str | None:
    """The cause, if the picture is too large. FFmpeg calls it damaged, and only logs its size."""
    with (
        ffmpeg_logging(av.logging.ERROR),
        av.logging.Capture() as log,
        suppress(Exception),
        open_file(path) as container,
    ):
        next(container.demux(video=0)).decode()
    for _, _, message in log:
        if size := re.match(r"Picture size (\d+)x(\d+) is invalid", message):
            return _past_the_limit(*map(int, size.groups()))
    return None


def _past_the_limit(width: int, height: int) -> str | None:
    is_past = max(width, height) > MAX_SIDE
    return f"{width}x{height} is past the limit of {MAX_SIDE} pixels" if is_past else None


def _check_duration(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise BadVideo(f"{seconds / 3600:.1f} hours is past the limit of {MAX_HOURS}")


def _read_packets(container: InputContainer, stream: VideoStream) -> _Packets:
    # This loop is what a span of a long file costs, so it does little for each packet.
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    packets, unit, last, end = _Packets(), float(stream.time_base or 0), None, 0
    latest = -math.inf
    for packet in demux(container, stream):
        if not packet.size:
            continue
        last, stamp = packet, packet.pts
        end = max(end, _end_of(packet))
        if not (packets.stamps or packets.unstamped or packets.discarded):
            packets.starts_on_keyframe = packet.is_keyframe
        if packet.is_discard:
            packets.discarded += 1
        elif stamp is None:
            packets.unstamped += 1
        else:
            packets.stamps.append(stamp)
            if stamp > latest:
                latest, packets.last_duration = stamp, packet.duration or 0
            if packet.is_keyframe:
                packets.key_stamps.append(stamp)
                _check_duration((stamp - packets.stamps[0]) * unit)
    if last is None or not (packets.stamps or packets.unstamped):
        raise BadVideo("it holds no frames")
    if packets.stamps:
        _check_duration((packets.stamps[-1] - packets.stamps[0]) * unit)
    packets.last_is_cut = last.is_corrupt
    packets.end = end * unit
    return packets


def _end_of(packet: "av.Packet[Any]") -> int:
    return ((packet.dts or 0) if packet.pts is None else packet.pts) + (packet.duration or 0)


def _check_whole(
    path: Path, container: InputContainer, stream: VideoStream, packets: _Packets
) -> None:
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg scales a short AVI's duration, but not its count
        stated = stream.frames * float(stream.time_base or 0)
    if container.format.name == "flv":
        with open_file(path, flv_full_metadata="1") as again:
            if again.metadata.get("duration", "0") == "0":
                return  # a live recording states none, and FFmpeg guesses
    end, enough = packets.end, stated - max(0.25, 2 / frame_rate(stream))
    if end < enough:  # the sound may go on after the picture
        with open_file(path) as again:
            whole = (packet for packet in demux(again) if packet.size and not packet.is_corrupt)
            end = max((_end_of(p) * float(p.time_base or 0) for p in whole), default=0)
    if packets.last_is_cut or end < enough:
        raise BadVideo(
            f"it is cut short, as after a broken download: {end:.1f} of {stated:.1f} "
            "seconds are there"
        )


def _check_asf_size(path: Path) -> None:
    """Refuse a WMV that is cut short. FFmpeg withholds its length if a twentieth is gone."""
    with path.open("rb") as file:
        _, _, properties = file.read(1 << 20).partition(_ASF_FILE_PROPERTIES)
    stated, flags = struct.unpack_from("<24xQ40xI", properties.ljust(76, b"\0"))
    is_broadcast, size = flags & 1, path.stat().st_size
    if size < 0.95 * stated and not is_broadcast:
        raise BadVideo(
            f"it is cut short, as after a broken download: {size:,} of {stated:,} bytes are there"
        )
