"""A whole file's preview from its own packets, where every browser can play them."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from av.audio.stream import AudioStream
from av.bitstream import BitStreamFilterContext
from av.sidedata.sidedata import Type as SideData
from av.stream import Stream
from av.video.stream import VideoStream

from vidcap.media.colours import needs_more_than_a_matrix
from vidcap.media.decoders import container_crop
from vidcap.media.leaps import demux
from vidcap.media.previews import encoded_sound, new_preview, write_tracks
from vidcap.media.probe import Timeline, format_of, open_file, picture_stream, sound_stream
from vidcap.media.waves import Wave

_PROFILES = ("Constrained Baseline", "Baseline", "Main", "High")  # of H.264: 8 bits and 4:2:0
# A report gets passed on, so a camera's heavy files are encoded to make them small.
_MOST_BYTES_A_SECOND, _LONGEST_SIDE = 1_000_000, 1920
# Slices and their parameter sets. Other units hold notes, such as a camcorder's place and date.
_PICTURES_ONLY = "filter_units=pass_types=1|5|7|8"
_SOUND_GAP = 0.2  # seconds. No packet of sound lasts that long


def remux(path: Path, target: Path, clip: Timeline, wave: Iterable[Wave]) -> bool:
    """Return whether it could. Sound that cannot be copied is encoded from `wave`."""
    if path.stat().st_size > _MOST_BYTES_A_SECOND * clip.duration:
        return False
    if not (stamps := _display_stamps(path)):
        return False
    with open_file(path) as file, open_file(path) as for_sound, new_preview(target) as preview:
        picture, sound = picture_stream(file), sound_stream(for_sound)
        tracks = [_copied_picture(picture, preview.add_stream_from_template(picture), stamps, clip)]
        if sound and _is_plain_sound(path, sound, clip):
            tracks.append(_copied_sound(sound, preview.add_stream_from_template(sound), clip))
        elif sound:
            tracks.append(encoded_sound(preview, wave))
        write_tracks(preview, tracks)
    return True


def _display_stamps(path: Path) -> list[int] | None:
    """When each picture is shown, in decoding order. None if a browser may show it otherwise."""
    with open_file(path) as file:
        stream = picture_stream(file)
        codec = stream.codec_context
        aspects = codec.sample_aspect_ratio or 1, stream.sample_aspect_ratio or 1
        if not (
            (codec.name, codec.pix_fmt) in (("h264", "yuv420p"), ("h264", "yuvj420p"))
            and codec.profile in _PROFILES
            and max(codec.width, codec.height) <= _LONGEST_SIDE
            and math.isclose(*aspects, rel_tol=0.01)  # the container may overrule the pictures
            and not any(container_crop(stream))
        ):
            return None
        stamps: list[int] = []
        shown: list[int | None] = []
        # AVI stores no times at which frames are shown, so their order takes decoding them all.
        is_avi = format_of(file) == "avi"
        codec.options = {"skip_loop_filter": "all"}  # nobody looks at these pixels
        for packet in demux(file, stream):
            if packet.is_discard:  # footage that an editor cut off must not be passed on
                return None
            stamps += [packet.pts or 0] if packet.size else []
            for frame in stream.decode(packet) if is_avi or not shown else []:
                is_turned = frame.side_data.get(SideData.DISPLAYMATRIX) is not None
                if is_turned or frame.interlaced_frame or needs_more_than_a_matrix(frame):
                    return None
                if max(codec.coded_width - frame.width, codec.coded_height - frame.height) >= 16:
                    return None  # more is cropped than the blocks' padding, and the packets hold it
                shown.append(frame.pts)
    if not is_avi:
        return stamps if shown else None
    times = dict(zip(shown, stamps, strict=False))
    return [times[stamp] for stamp in stamps] if times.keys() == set(stamps) else None


def _copied_picture(
    source: VideoStream, copy: VideoStream, stamps: list[int], clip: Timeline
) -> Iterator[Any]:
    """Matroska stores no decoding times, so all are worked out: each as late as it can be."""
    shown = np.array(stamps) - min(stamps)
    in_order = np.sort(shown)
    decoded = in_order - (in_order - shown).max()
    unit = source.time_base or Fraction(1)
    end = round(clip.duration / unit)
    durations = np.diff(in_order, append=end)
    cleaner = BitStreamFilterContext(_PICTURES_ONLY, source, copy)
    copy.codec_context.codec_tag = "avc1"  # the filter hands on the name that the file had for it
    times = zip(shown.tolist(), decoded.tolist(), durations.tolist(), strict=True)
    for packet, its_times in zip(_packets(source), times, strict=True):
        for cleaned in cleaner.filter(packet):
            cleaned.pts, cleaned.dts, cleaned.duration = its_times
            cleaned.time_base, cleaned.stream = unit, copy
            yield cleaned


def _is_plain_sound(path: Path, sound: AudioStream, clip: Timeline) -> bool:
    """Whether browsers decode it, and it runs from the first frame on without a gap."""
    codec = sound.codec_context
    is_known = codec and (codec.codec.canonical_name == "mp3" or codec.profile in ("LC", "HE-AAC"))
    if not is_known or codec.layout.nb_channels > 2:
        return False
    with open_file(path) as file:
        starts = [p.pts * p.time_base for p in _sound_of_clip(file.streams[sound.index], clip)]
    steps = np.diff(np.array(starts, float))
    return bool(starts) and starts[0] <= 0.02 and all((steps > 0) & (steps < _SOUND_GAP))


def _copied_sound(source: AudioStream, copy: Stream, clip: Timeline) -> Iterator[Any]:
    for packet in _sound_of_clip(source, clip):
        packet.stream = copy
        yield packet


def _sound_of_clip(stream: Stream, clip: Timeline) -> Iterator[Any]:
    """On the clip's clock. A little before its start is kept, as the decoder's run-up."""
    unit = float(stream.time_base or 1)
    origin, end = round(clip.origin / unit), round(clip.duration / unit)
    for packet in _packets(stream):
        if packet.pts is not None and -_SOUND_GAP / unit < (start := packet.pts - origin) < end:
            packet.pts = packet.dts = start
            packet.duration = min(packet.duration or 0, end - start)
            yield packet


def _packets(stream: Any) -> Iterator[Any]:
    return (packet for packet in demux(stream.container, stream) if packet.size)
