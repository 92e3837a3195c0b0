"""Where a model looked for each word of a caption."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from vidcap.captioning.captioner import Captioner
from vidcap.captioning.decoding import Caption, Decoder
from vidcap.catalog.preprocess import View
from vidcap.media.frames import Frames, read_frames
from vidcap.models.base import CaptionModel, Captions
from vidcap.models.streams import Stream

Weights = NDArray[np.float64]

_MOST_FRAMES = 16
_SHOWN_SIZE = 224


@dataclass(frozen=True)
class Trace:
    """What a model does not attend to is None."""

    frames: Weights | None  # (words, times)
    streams: Weights | None  # (words, streams)
    regions: Weights | None  # (times, rows, columns), the same for every word


@dataclass(frozen=True)
class Explanation:
    video: str
    captions: list[Caption]  # the first is the one traced
    stream_names: list[str]
    frames: Frames  # as the first stream's backbone saw them
    trace: Trace  # over those frames
    model: str = ""  # which model looked, for a reader

    @property
    def caption(self) -> Caption:
        return self.captions[0]


@torch.no_grad()
def trace(decoder: Decoder, streams: Sequence[Stream], words: Sequence[str], times: int) -> Trace:
    """For one video, with weights over time gathered into `times` equal parts."""
    model, encoding = decoder.model, decoder.model.encode_features(streams)
    numbers = torch.tensor([[decoder.folder.tokenizer.encode(words)]], device=decoder.device)
    forced = CaptionModel.teacher_force(model, encoding, Captions.of(numbers))
    by_word = forced.attention[: len(words)]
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
        nearest = _middles(region_weights.shape[1], times)
        regions = np.array(region_weights[0].tolist())[nearest].reshape(times, side, side)
    return Trace(frames, shares, regions)


def explain(captioner: Captioner, path: Path) -> Explanation:
    features = captioner.features(path)
    captions = captioner.describe(features)
    recipe = next(iter(captioner.streams.values())).recipe
    view = recipe.preprocess.view if recipe.preprocess else View(_SHOWN_SIZE, _SHOWN_SIZE)
    count = min(_MOST_FRAMES, recipe.frames or _MOST_FRAMES)
    view = view.at_size(_SHOWN_SIZE)
    frames = read_frames(path, count, view=view)
    traced = trace(
        captioner.decoder, captioner.batch_of(features), captions[0].words, len(frames.pixels)
    )
    if traced.regions is not None and (sampled := len(features[0].values)) > count:
        # A map of regions belongs to one sampled frame, so that very frame is the one to show.
        every = read_frames(path, sampled, view=view)
        shown = _middles(len(every.pixels), len(frames.pixels))
        frames = Frames(every.pixels[shown], every.indices[shown], every.seconds[shown])
    model = _model_name(captioner.decoder)
    return Explanation(path.name, captions, list(captioner.streams), frames, traced, model)


def _model_name(decoder: Decoder) -> str:
    """Such as `best (mam_rnn, seed 1)`. Only the folder's name is given, since pages are shared."""
    folder, kind = decoder.folder.folder.absolute().name, decoder.folder.card.model.name
    first, *others = decoder.seeds
    seed = f"an ensemble, with the attention of seed {first}" if others else f"seed {first}"
    return f"{kind} ({seed})" if folder == kind else f"{folder} ({kind}, {seed})"


def _middles(length: int, parts: int) -> NDArray[np.int64]:
    """The place at the middle of each of so many equal parts."""
    return ((np.arange(parts) + 0.5) * length / parts).astype(np.int64)


def _rebinned(weights: Sequence[float], lengths: Sequence[int] | None, count: int) -> Weights:
    """The weights of slots of those lengths, gathered into `count` equal parts."""
    edges = np.cumsum([0, *(lengths or [1] * len(weights))])
    parts = np.linspace(0, edges[-1], count + 1)
    return np.asarray(np.diff(np.interp(parts, edges, np.cumsum([0, *weights]))))
