"""Where a model looked for each word of a caption."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from vidcap.media.sampling import middles
from vidcap.models.base import CaptionModel, Captions
from vidcap.models.streams import Stream

Weights = NDArray[np.float64]


@dataclass(frozen=True)
class Trace:
    """What a model does not attend to is None."""

    frames: Weights | None  # (words, times)
    streams: Weights | None  # (words, streams)
    regions: Weights | None  # (times, rows, columns), the same for every word


@torch.no_grad()
def trace(
    model: CaptionModel, streams: Sequence[Stream], token_ids: list[int], times: int
) -> Trace:
    """For one video, with weights over time gathered into `times` equal parts."""
    encoding = model.encode_features(streams)
    caption = Captions.of(torch.tensor([[token_ids]], device=streams[0].mask.device))
    by_word = CaptionModel.teacher_force(model, encoding, caption).attention[:-1]  # without END
    frames = shares = regions = None
    if by_word[0].streams is not None:
        shares = np.array(
            [
                attention.streams[0, 0].tolist()
                for attention in by_word
                if attention.streams is not None
            ]
        )
    if by_word[0].frames:
        lengths = model.slot_lengths(streams)
        by_stream = np.array(
            [
                [_rebinned(w[0, 0].tolist(), lengths, times) for w in attention.frames]
                for attention in by_word
            ]
        )
        frames = (by_stream if shares is None else by_stream * shares[..., None]).sum(1)
        frames /= np.maximum(frames.sum(1, keepdims=True), 1e-9)
    if (region_weights := model.regions(encoding)) is not None:
        side = math.isqrt(region_weights.shape[-1])
        nearest = middles(region_weights.shape[1], times)
        regions = np.array(region_weights[0].tolist())[nearest].reshape(times, side, side)
    return Trace(frames, shares, regions)


def _rebinned(weights: Sequence[float], lengths: Sequence[int] | None, count: int) -> Weights:
    """The weights of slots of those lengths, gathered into `count` equal parts."""
    edges = np.cumsum([0, *(lengths or [1] * len(weights))])
    parts = np.linspace(0, edges[-1], count + 1)
    return np.asarray(np.diff(np.interp(parts, edges, np.cumsum([0, *weights]))))
