"""How a model does on the validation clips, after each epoch."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from vidcap.config.sections import DecodeParams
from vidcap.decoding.beam import search_within_memory
from vidcap.models.base import CaptionModel
from vidcap.models.streams import Stream, videos_of
from vidcap.support.memory import PieceLimit
from vidcap.text.tokens import tokenize
from vidcap.text.vocabulary import UNKNOWN
from vidcap.training.batches import Group, caption_owners, padded_captions, piece_of
from vidcap.training.features import in_groups
from vidcap.training.job import TrainingData

Validation = Callable[[CaptionModel, TrainingData, torch.device], float]


@torch.no_grad()
def validation_cider(model: CaptionModel, data: TrainingData, device: torch.device) -> float:
    """CIDEr-D of greedy captions."""
    greedy, sentences = DecodeParams(max_words=data.job.train.max_words), []
    limit = PieceLimit("video")
    for streams in in_groups(data.stores, data.val_ids, device):
        beams = search_within_memory(model.eval(), streams, greedy, limit)
        sentences += [tokenize(data.tokenizer.to_text(beam[0].token_ids)) for beam in beams]
    return float(data.validation.score(sentences).mean())


@torch.no_grad()
def validation_loss(model: CaptionModel, data: TrainingData, device: torch.device) -> float:
    """The cross-entropy of a word, in batches that are no larger than those of training.

    Unknown words do not count, since a model that never meets one finds them ever less likely.
    """
    captions, limit, total = iter(data.val_encoded), PieceLimit("caption"), 0.0
    videos = max(1, data.job.train.batch_size // max(map(len, data.val_encoded)))
    for streams in in_groups(data.stores, data.val_ids, device, videos):
        groups = [Group(video, next(captions)) for video in range(len(streams[0].mask))]
        summed = partial(_summed_loss, model.eval(), streams, groups)
        total += limit.run(summed, len(caption_owners(groups)))
    return total / sum(id != UNKNOWN for video in data.val_encoded for ids in video for id in ids)


def _summed_loss(
    model: CaptionModel, streams: Sequence[Stream], groups: Sequence[Group], pieces: list[slice]
) -> float:
    losses = []
    for piece in pieces:
        videos, captions = piece_of(groups, piece)
        encoding = model.encode_features(videos_of(streams, videos))
        forced = model.teacher_force(encoding, padded_captions(captions, streams[0].mask.device))
        of_words = forced.losses(model.logits(forced.outputs), 0.0)
        losses.append(of_words.masked_fill(forced.targets == UNKNOWN, 0).sum())
    return float(torch.stack(losses).sum())
