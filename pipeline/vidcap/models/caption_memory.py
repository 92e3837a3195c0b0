"""Captions to retrieve for a video: those of the clips that are most like it.

A clip is a training video with its captions, or a group of captions from the extra text. It is
compared with a video through its most typical caption, in an image-text backbone's space. A
training clip is also compared through its own frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.text.cider import Frequencies
from vidcap.text.tokenizer import Tokenizer
from vidcap.text.vocabulary import PAD

CAPTIONS_PER_CLIP = 20

_SAME_VIDEO = 0.9999  # as a cosine
_CLIPS_TO_FIT_ON = 512
_FRAME_WEIGHTS = (0.0, 0.25, 0.5, 0.75)
_TRAINING_BONUSES = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)
_TEMPERATURES = (0.125, 0.25, 0.5, 1.0, 2.0)


class Retrieved(NamedTuple):
    token_ids: Tensor  # (videos, captions, length), padded
    shares: Tensor  # (videos, captions): how much each counts. A video's add up to 1

    def word_counts(self, vocabulary_size: int) -> Tensor:
        """(videos, vocabulary): how often each word is expected in one caption."""
        shares = self.shares[..., None] * (self.token_ids != PAD)
        counts = shares.new_zeros(len(shares), vocabulary_size)
        return counts.scatter_add_(1, self.token_ids.flatten(1), shares.flatten(1))

    def texts(self, video: int, tokenizer: Tokenizer) -> tuple[list[str], list[float]]:
        """One video's captions, and their shares."""
        is_real = self.shares[video] > 0
        texts = [
            tokenizer.to_text(token_ids) for token_ids in self.token_ids[video, is_real].tolist()
        ]
        return texts, self.shares[video, is_real].tolist()


@dataclass(frozen=True)
class Contents:
    """What a memory is filled with. The training clips come first."""

    captions: Sequence[Sequence[Sequence[int]]]  # each clip's, the most typical first
    videos: Tensor  # (training clips, width): their mean features, centred
    texts: Tensor | None  # (clips, width), if the backbone embeds captions
    frequencies: Frequencies


class CaptionMemory(nn.Module):
    """A model that holds one has it filled before training, and saved with its weights."""

    captions: Tensor  # (captions, length), clip after clip
    starts: Tensor  # (clips + 1,): where each clip's captions begin
    video_keys: Tensor
    text_keys: Tensor
    word_shares: Tensor  # (vocabulary,), over all captions
    weighting: Tensor  # the arguments of `_nearest`, as fitted
    ngram_keys: Tensor
    ngram_counts: Tensor

    def __init__(self, clips: int, vocabulary_size: int) -> None:
        """`clips` is how many are retrieved for a video."""
        super().__init__()
        self.clips, self.vocabulary_size = clips, vocabulary_size
        for name in CaptionMemory.__annotations__:
            self.register_buffer(name, torch.empty(0))

    @property
    def is_filled(self) -> bool:
        return len(self.captions) > 0

    def fill(self, contents: Contents) -> None:
        captions = [*chain.from_iterable(contents.captions)]
        table = np.full((len(captions), max(map(len, captions))), PAD, np.int32)
        for row, caption in zip(table, captions, strict=True):
            row[: len(caption)] = caption
        self.captions = torch.from_numpy(table)
        self.starts = torch.tensor([0, *map(len, contents.captions)]).cumsum(0)
        counts = 1 + self.captions[self.captions != PAD].bincount(minlength=self.vocabulary_size)
        self.word_shares = counts / counts.sum()
        self.ngram_keys = torch.from_numpy(contents.frequencies.keys.view(np.int64))
        self.ngram_counts = torch.from_numpy(contents.frequencies.counts).int()
        self.video_keys = F.normalize(contents.videos)
        if contents.texts is not None:
            # Each source has a style of its own, which its mean holds and which no video shows.
            sources = contents.texts.tensor_split([len(contents.videos)])
            centred = [texts - texts.mean(0) if len(texts) > 1 else texts for texts in sources]
            self.text_keys = F.normalize(torch.cat(centred))
        self.weighting = self._best_weighting()

    def search(self, videos: Tensor) -> Retrieved:
        """From (videos, width) centred mean features. In training, a clip never finds itself."""
        with torch.autocast(videos.device.type, enabled=False):
            return self._nearest(*self._similarities(videos.float(), self.training), self.weighting)

    def frequencies(self) -> Frequencies:
        """Of the n-grams of all its captions."""
        keys, counts = self.ngram_keys.cpu().numpy(), self.ngram_counts.cpu().numpy()
        return Frequencies(keys.view(np.uint64), counts, len(self.starts) - 1)

    def held_captions(self) -> str:
        of_training = int(self.starts[len(self.video_keys)])
        of_extra = len(self.captions) - of_training
        extra = f", and {of_extra:,} of the extra text's" if of_extra else ""
        return f"{of_training:,} of the training captions{extra}"

    def _similarities(
        self, videos: Tensor, leave_out_itself: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Standard scores by text and by frames, and which training clips to leave out."""
        queries = F.normalize(videos)
        cosines = queries @ self.video_keys.T
        left_out = (cosines > _SAME_VIDEO) & leave_out_itself
        by_frames = _standard_scores(cosines, ~left_out)
        if not len(self.text_keys):
            return by_frames, by_frames, left_out
        by_text = queries @ self.text_keys.T
        counted = F.pad(~left_out, (0, by_text.shape[1] - left_out.shape[1]), value=True)
        return _standard_scores(by_text, counted), by_frames, left_out

    def _nearest(
        self, by_text: Tensor, by_frames: Tensor, left_out: Tensor, weighting: Tensor
    ) -> Retrieved:
        frame_weight, training_bonus, temperature = weighting
        of_training, of_extra = by_text.tensor_split([by_frames.shape[1]], dim=1)
        of_training = of_training.lerp(by_frames, frame_weight) + training_bonus
        scores = torch.cat([of_training.masked_fill(left_out, -torch.inf), of_extra], 1)
        scores, clips = scores.topk(min(self.clips, scores.shape[1]))
        return self._captions_of(clips, (scores / temperature).softmax(1).nan_to_num())

    def _captions_of(self, clips: Tensor, shares: Tensor) -> Retrieved:
        first, sizes = self.starts[clips], self.starts.diff()[clips]
        places = torch.arange(CAPTIONS_PER_CLIP, device=clips.device)
        is_real = places < sizes[..., None]
        token_ids = self.captions[(first[..., None] + places * is_real).flatten(1)].long()
        return Retrieved(token_ids, ((shares / sizes)[..., None] * is_real).flatten(1))

    def _best_weighting(self) -> Tensor:
        """The one under which a training clip's neighbours best foretell its own words.

        So extra text counts for much where it resembles the training captions, and else for little.
        """
        count = len(self.video_keys)
        clips = torch.linspace(0, count - 1, min(count, _CLIPS_TO_FIT_ON)).long()
        similarities = self._similarities(self.video_keys[clips], leave_out_itself=True)

        def word_vectors(retrieved: Retrieved) -> Tensor:
            """Rare words count for more, as they do in CIDEr-D."""
            return F.normalize(
                retrieved.word_counts(self.vocabulary_size) * self.word_shares.log() ** 2
            )

        true_words = word_vectors(self._captions_of(clips[:, None], torch.ones(len(clips), 1)))

        def quality(weighting: Tensor) -> float:
            return float((word_vectors(self._nearest(*similarities, weighting)) * true_words).sum())

        frame_weights = _FRAME_WEIGHTS if len(self.text_keys) else [0.0]
        bonuses = _TRAINING_BONUSES if len(self.text_keys) > count else [0.0]
        return max(map(torch.tensor, product(frame_weights, bonuses, _TEMPERATURES)), key=quality)

    def _load_from_state_dict(
        self, state_dict: dict[str, Tensor], prefix: str, *args: Any, **options: Any
    ) -> None:
        """Its tensors have sizes that only the data knew."""
        for name, buffer in list(self.named_buffers()):
            saved = state_dict.get(prefix + name, buffer)
            setattr(self, name, torch.empty_like(saved, device=buffer.device).copy_(saved))
        super()._load_from_state_dict(state_dict, prefix, *args, **options)


def memory_of(model: nn.Module) -> CaptionMemory | None:
    return next((part for part in model.modules() if isinstance(part, CaptionMemory)), None)


def _standard_scores(values: Tensor, counted: Tensor) -> Tensor:
    """Along each row, by the mean and the spread of those values that are counted."""
    count = counted.sum(1, keepdim=True).clamp(min=1)
    centred = values - (values * counted).sum(1, keepdim=True) / count
    variance = (centred.square() * counted).sum(1, keepdim=True) / count
    return centred / (variance + 1e-8).sqrt()
