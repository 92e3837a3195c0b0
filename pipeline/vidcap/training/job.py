"""What one experiment trains on."""

import math
from functools import cached_property
from pathlib import Path

from vidcap.catalog.models import Strict, model_entry
from vidcap.config.sections import Architecture, TrainParams
from vidcap.errors import VidcapError
from vidcap.models.folder import ModelCard, StreamCard
from vidcap.scoring.cider import Cider
from vidcap.store.reader import FeatureStore
from vidcap.text.tokens import tokenize
from vidcap.text.vocabulary import END, SPECIALS, Vocabulary
from vidcap.training.batches import MOST_VIDEOS

END_WORD = SPECIALS[END]

_MOST_SHARED = 8


class TrainingJob(Strict):
    """It is handed to other processes as JSON."""

    model: Architecture
    train: TrainParams
    stores: dict[str, Path]  # by stream
    train_captions: dict[str, tuple[str, ...]]  # by video
    val_captions: dict[str, tuple[str, ...]]
    word_vectors: Path | None = None
    work: Path  # where checkpoints and finished seeds are kept
    first_phase_work: Path | None = None  # the `work` of this job without its self-critical phase


class TrainingData:
    """A job's stores and captions, ready for use. Only the training split gives words."""

    def __init__(self, job: TrainingJob) -> None:
        self.job = job
        self.stores = [FeatureStore(folder) for folder in job.stores.values()]
        self.ids, self.val_ids = list(job.train_captions), list(job.val_captions)
        self.sentences = [[*map(tokenize, own)] for own in job.train_captions.values()]
        # A model that copies its sentences needs every word of them.
        min_count = job.train.min_count if model_entry(job.model.name).is_neural else 1
        self.vocabulary = Vocabulary.of((s for own in self.sentences for s in own), min_count)
        if len(self.vocabulary) == len(SPECIALS):
            raise VidcapError(
                f"no word occurs {min_count} times in training: lower train.min_count"
            )
        streams = {
            name: StreamCard(recipe=store.recipe, shape=store.row_shape)
            for name, store in zip(job.stores, self.stores, strict=True)
        }
        self.card = ModelCard(
            model=job.model, streams=streams, train=job.train, clips=len(self.ids)
        )

    @cached_property
    def encoded(self) -> list[list[list[int]]]:
        """A caption cut at `max_words` gets no END, so as not to teach ending mid-phrase."""
        limit = self.job.train.max_words + 1
        return [[self.vocabulary.encode(s)[:limit] for s in own] for own in self.sentences]

    @cached_property
    def captions_per_video(self) -> int:
        """Sharing an encoding makes batches less varied, which pays only where encoding costs."""
        if asked := self.job.train.captions_per_video:
            return asked
        shapes = (store.index.entries[id].shape for store in self.stores for id in self.ids)
        vectors = max(math.prod(shape[:-1]) for shape in shapes)
        to_fill_a_batch = math.ceil(self.job.train.batch_size / MOST_VIDEOS)
        return max(to_fill_a_batch, min(vectors, _MOST_SHARED))

    @cached_property
    def reward(self) -> Cider:
        """The end counts as a word, so a caption gains nothing by stopping short of its noun."""
        return Cider([[[*sentence, END_WORD] for sentence in own] for own in self.sentences])

    @cached_property
    def validation(self) -> Cider:
        return Cider([[*map(tokenize, own)] for own in self.job.val_captions.values()])
