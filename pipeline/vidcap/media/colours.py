"""A decoded frame as ordinary RGB, whatever its colour matrix and transfer curve."""

from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from numpy.typing import NDArray

from vidcap.media.jobs import Pixels

# These are numbers of H.273.
_BT709, _BT601, _YCGCO, _BT2020, _P3, _PQ, _HLG = 1, 5, 8, 9, 12, 16, 18
# FFmpeg's converter refuses these matrices. That of constant luminance is read as BT.2020's usual
# one, and the rest as BT.601, as ffmpeg 5 does.
_STAND_INS = {10: _BT2020, **dict.fromkeys((3, *range(11, 256)), _BT601)}

_WHITE = 203  # nits, in HDR (ITU-R BT.2408)
_KNEE = 0.3  # of white's light. What is brighter is compressed
_BT2020_LUMA = np.array([0.2627, 0.678, 0.0593], np.float32)
# To the primaries of BT.709.
_FROM_BT2020 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_FROM_P3 = np.array([[1.2249, -0.2249, 0], [-0.042, 1.042, 0], [-0.0197, -0.0786, 1.0983]], "f4")


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (_PQ, _HLG)


def needs_more_than_a_matrix(frame: av.VideoFrame) -> bool:
    """Whether its colours need more than decord does to them."""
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
        signal = reformatter.reformat(frame, format="rgb48le", **options).to_ndarray()
        return _tone_mapped(np.asarray(signal, np.uint16), frame.color_trc, frame.color_primaries)
    return np.asarray(reformatter.reformat(frame, format="rgb24", **options).to_ndarray(), np.uint8)


def _tone_mapped(signal: NDArray[np.uint16], curve: int, primaries: int) -> Pixels:
    """HDR as ordinary RGB. Mid-tones stay as they were graded, and brighter light nears white.

    FFmpeg's converter either clips, or darkens the whole picture by up to a quarter.
    """
    light = _light(curve)[signal.transpose(2, 0, 1).reshape(3, -1)]
    if curve == _HLG:  # as a display of 1,000 nits shows it
        light *= 1000 / _WHITE * (_BT2020_LUMA @ light) ** 0.2
    if primaries != _BT709:
        light = (_FROM_P3 if primaries == _P3 else _FROM_BT2020) @ light
    excess = (light.max(0) - _KNEE).clip(min=0)  # of the brightest channel, so that hues are kept
    light *= (_KNEE + excess / (1 + excess / (1 - _KNEE))) / (_KNEE + excess)
    rgb = (255 * light.clip(min=0) ** (1 / 2.4) + 0.5).astype(np.uint8)
    return np.asarray(rgb.T.reshape(signal.shape))


@cache
def _light(curve: int) -> NDArray[np.float32]:
    """For each 16-bit signal, by ITU-R BT.2100: PQ's light in whites, or HLG's of the scene."""
    signal = np.linspace(0, 1, 1 << 16, dtype=np.float32)
    if curve == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    root = signal ** (1 / 78.84375)
    share = ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    return np.asarray(share * 10_000 / _WHITE, np.float32)


def _from_ycgco(
    frame: av.VideoFrame, reformatter: VideoReformatter, options: dict[str, int]
) -> Pixels:
    """The frame as RGB. FFmpeg only scales the planes, and takes them for BT.601's to do so."""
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
