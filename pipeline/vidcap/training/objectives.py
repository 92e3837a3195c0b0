"""The two phases of training. Each plans an epoch's batches and gives a batch's loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vidcap.models.base import CaptionModel
from vidcap.models.sampling import sample
from vidcap.models.streams import Stream
from vidcap.text.tokens import words_and_end
from vidcap.training.batches import Group, caption_batches, padded_captions, video_batches
from vidcap.training.job import TrainingData


class CrossEntropy:
    measure = "loss"
    batch_item = "caption"  # what a batch can be split into, when memory runs out

    def __init__(self, data: TrainingData) -> None:
        self.data, self.params = data, data.job.train
        self.epochs, self.rate = self.params.epochs, self.params.learning_rate

    def batches(self, random: np.random.Generator) -> list[list[Group]]:
        return caption_batches(
            self.data.encoded, self.params.batch_size, self.data.captions_per_video, random
        )

    def size(self, groups: Sequence[Group]) -> int:
        """What the summed loss is divided by."""
        return sum(len(caption) for group in groups for caption in group.captions)

    def loss(
        self, model: CaptionModel, streams: Sequence[Stream], groups: Sequence[Group], done: float
    ) -> tuple[Tensor, Tensor]:
        """The summed loss and the summed measure, when a share `done` of the phase is over."""
        encoding, captions = (
            model.encode_features(streams),
            padded_captions(groups, streams[0].mask.device),
        )
        forced = model.teacher_force(encoding, captions, self.params.scheduled_sampling * done)
        loss = model.loss(encoding, captions, forced, self.params.label_smoothing)
        return loss, loss.detach()


class SelfCritical(CrossEntropy):
    """Sampled captions are pushed up or down by how their CIDEr-D compares with their siblings'."""

    measure = "reward"
    batch_item = "video"

    def __init__(self, data: TrainingData) -> None:
        super().__init__(data)
        self.epochs, self.rate = self.params.self_critical_epochs, self.params.self_critical_rate
        self.samples = self.params.self_critical_samples

    def batches(self, random: np.random.Generator) -> list[list[Group]]:
        return video_batches(len(self.data.ids), self.params.batch_size // self.samples, random)

    def size(self, groups: Sequence[Group]) -> int:
        return len(groups) * self.samples

    def loss(
        self, model: CaptionModel, streams: Sequence[Stream], groups: Sequence[Group], done: float
    ) -> tuple[Tensor, Tensor]:
        token_ids, log_probs = sample(
            model, model.encode_features(streams), self.samples, self.params.max_words
        )
        texts = [self.data.tokenizer.to_text(ids) for ids in token_ids.flatten(0, 1).tolist()]
        sentences = [words_and_end(text) for text in texts]
        videos = np.repeat([group.video for group in groups], self.samples)
        rewards = (
            torch.from_numpy(self.data.reward.score(sentences, videos))
            .to(log_probs)
            .view_as(log_probs)
        )
        others = (rewards.sum(1, keepdim=True) - rewards) / (self.samples - 1)
        return -((rewards - others) * log_probs).sum(), rewards.sum()
