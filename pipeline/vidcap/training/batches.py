"""Which captions go together. A video is encoded once for several of its captions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from vidcap.models.base import Captions
from vidcap.text.vocabulary import PAD

Encoded = Sequence[int]

MOST_VIDEOS = 128  # in a batch, however few captions each has


@dataclass(frozen=True)
class Group:
    """Some of one video's captions, longest first."""

    video: int
    captions: Sequence[Encoded]


def caption_batches(
    captions: Sequence[Sequence[Encoded]],
    batch_size: int,
    per_video: int,
    random: np.random.Generator,
) -> list[list[Group]]:
    """One epoch: every caption once, in batches of about `batch_size` captions."""
    groups = []
    for video, video_captions in enumerate(captions):
        count = len(video_captions)
        for part in np.array_split(random.permutation(count), math.ceil(count / per_video)):
            chosen = (video_captions[at] for at in part)
            groups.append(Group(video, sorted(chosen, key=len, reverse=True)))
    total = sum(map(len, captions))
    return _shuffled(groups, min(MOST_VIDEOS, round(batch_size * len(groups) / total)), random)


def video_batches(videos: int, size: int, random: np.random.Generator) -> list[list[Group]]:
    """One epoch in which every video comes once, without captions."""
    return _shuffled([Group(video, ()) for video in range(videos)], size, random)


def _shuffled(groups: Sequence[Group], size: int, random: np.random.Generator) -> list[list[Group]]:
    parts = np.array_split(random.permutation(len(groups)), math.ceil(len(groups) / max(size, 1)))
    return [[groups[at] for at in part] for part in parts]


def caption_owners(groups: Sequence[Group]) -> list[int]:
    """Which of the groups each of a batch's captions is in. A group with none counts once."""
    return [place for place, group in enumerate(groups) for _ in range(len(group.captions) or 1)]


def piece_of(groups: Sequence[Group], piece: slice) -> tuple[slice, list[Group]]:
    """For a run of a batch's captions: which of the groups it touches, and those cut down to it."""
    owners = caption_owners(groups)
    touched = slice(owners[piece][0], owners[piece][-1] + 1)
    cut = []
    for place, group in enumerate(groups[touched], touched.start):
        first = owners.index(place)
        captions = group.captions[max(0, piece.start - first) : piece.stop - first]
        cut.append(Group(group.video, captions))
    return touched, cut


def padded_captions(groups: Sequence[Group], device: torch.device) -> Captions:
    most_captions = max(len(group.captions) for group in groups)
    length = max(len(group.captions[0]) for group in groups)
    token_ids = np.full((len(groups), most_captions, length), PAD)
    for video_rows, group in zip(token_ids, groups, strict=True):
        for row, caption in zip(video_rows, group.captions, strict=False):
            row[: len(caption)] = caption
    return Captions(
        torch.from_numpy(token_ids).to(device), Captions.of(torch.from_numpy(token_ids)).active_rows
    )
