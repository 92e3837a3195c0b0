"""A decoded frame as ordinary RGB, whatever its colour matrix and transfer curve."""

from functools import lru_cache

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from vidcap.media.jobs import Pixels

# These are numbers of H.273.
_BT709, _UNSPECIFIED, _BT601, _YCGCO, _BT2020 = 1, 2, 5, 8, 9
_HDR_CURVES = (16, 18)  # PQ and HLG
# FFmpeg's converter refuses these matrices. That of constant luminance is read as BT.2020's usual
# one, and the rest as BT.601, as ffmpeg 5 does.
_STAND_INS = {10: _BT2020, **dict.fromkeys((3, *range(11, 256)), _BT601)}


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _HDR_CURVES


def needs_more_than_a_matrix(frame: av.VideoFrame) -> bool:
    """decord would give such a frame wrong colours."""
    return is_hdr(frame) or frame.colorspace == _YCGCO


def to_rgb(frame: av.VideoFrame, width: int, height: int, reformatter: VideoReformatter) -> Pixels:
    options = {
        "width": width,
        "height": height,
        "interpolation": Interpolation.BICUBIC,
        "threads": 1,
    }
    if frame.colorspace == _YCGCO:
        return _from_ycgco(frame, reformatter, options)
    frame.colorspace = _STAND_INS.get(frame.colorspace, frame.colorspace)
    if is_hdr(frame):
        if frame.color_primaries == _UNSPECIFIED:
            frame.color_primaries = _BT2020
        graph = _tone_mapper(frame.format.name, frame.width, frame.height, width, height)
        graph.vpush(frame)
        return np.asarray(graph.vpull().to_ndarray(), np.uint8)
    return np.asarray(reformatter.reformat(frame, format="rgb24", **options).to_ndarray(), np.uint8)


@lru_cache(4)
def _tone_mapper(format: str, width: int, height: int, new_width: int, new_height: int) -> Graph:
    """Its first frame takes seconds, so files of one kind share it. `reformat` would only clip."""
    graph = Graph()
    graph.threads = 1
    mapping = "out_transfer=bt709:out_primaries=bt709:intent=perceptual"
    try:
        graph.link_nodes(
            graph.add("buffer", f"video_size={width}x{height}:pix_fmt={format}:time_base=1"),
            graph.add("scale", f"{new_width}:{new_height}:flags=bicubic:{mapping}"),
            graph.add("format", "rgb24"),
            graph.add("buffersink"),
        ).configure()
    except av.FFmpegError as error:  # which would be taken for the video's
        raise RuntimeError("this build of PyAV cannot convert HDR") from error
    return graph


def _from_ycgco(
    frame: av.VideoFrame, reformatter: VideoReformatter, options: dict[str, int]
) -> Pixels:
    """FFmpeg only scales the planes here, and takes them for BT.601's to do so."""
    frame.colorspace = _BT601
    planes = reformatter.reformat(
        frame,
        format="yuv444p",
        src_color_range=frame.color_range,
        dst_color_range=ColorRange.JPEG,
        **options,
    ).to_ndarray()
    frame.colorspace = _YCGCO
    luma, green, orange = planes.astype(np.int16) - np.array([0, 128, 128])[:, None, None]
    rgb = np.stack([luma - green + orange, luma + green, luma - green - orange], -1)
    return np.asarray(rgb.clip(0, 255), np.uint8)
