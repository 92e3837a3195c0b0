"""Ranking captions by how well they agree with others that the model might have written."""

from collections.abc import Sequence

import torch

from vidcap.models.base import CaptionModel
from vidcap.models.sampling import sample
from vidcap.models.streams import Stream
from vidcap.support.memory import PieceLimit


@torch.no_grad()
def repeatable_samples(
    model: CaptionModel, video: Sequence[Stream], count: int, max_words: int, limit: PieceLimit
) -> list[list[int]]:
    """One video's samples, always drawn with the same random numbers.

    So they depend neither on the other videos of a batch, nor on the device or its free memory.
    """
    uniform = torch.rand(1, count, max_words + 1, generator=torch.Generator().manual_seed(0))

    def draw_samples(pieces: list[slice]) -> list[list[int]]:
        encoding, samples = model.encode_features(video), []
        for piece in pieces:
            numbers = uniform[:, piece].to(video[0].mask.device)
            token_ids, _ = sample(model, encoding, numbers.shape[1], max_words, numbers)
            samples += token_ids[0].tolist()
        return samples

    return limit.run(draw_samples, count)
