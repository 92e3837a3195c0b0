"""What one experiment trains on."""

import math
from functools import cached_property
from itertools import chain
from pathlib import Path

from vidcap.backbones.resolve import Extractable
from vidcap.config.sections import Architecture, TrainParams
from vidcap.models.building import model_class
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError
from vidcap.support.strict import Strict
from vidcap.text.agreement import most_typical_first
from vidcap.text.cider import Cider
from vidcap.text.tokens import tokenize, words_and_end
from vidcap.text.vocabulary import SPECIALS
from vidcap.training.batches import MOST_VIDEOS
from vidcap.training.card import ModelCard, StreamCard
from vidcap.training.model_folder import ModelFolder

_MOST_CAPTIONS_FOR_ONE_ENCODING = 8
_WIDTH_FOR_ONE_THREAD = 128
_THREADS_FOR_A_PRETRAINED_MODEL = 64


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
    extra_text: tuple[tuple[str, ...], ...] = ()  # groups of captions, to retrieve from
    image_text: Extractable | None = None  # the first stream's backbone, if it embeds captions
    init: Path | None = None  # a model folder to start from
    live_curves: Path | None = None  # a folder for TensorBoard logs, one for each seed

    @property
    def first_work(self) -> Path:
        return self.first_phase_work or self.work

    @property
    def threads(self) -> int:
        return threads_of_a_seed(self.model, self.train)


def threads_of_a_seed(model: Architecture, train: TrainParams) -> int:
    """The most that it computes with. Their number changes the rounding, so it follows from the
    settings alone, and never from how many cores are free. Small layers gain little from more.
    """
    if train.threads:
        return train.threads
    if model.needs.checkpoint or model.needs.retrieval:  # a text tower embeds what is retrieved
        return _THREADS_FOR_A_PRETRAINED_MODEL
    width: int = getattr(model.typed_settings(), "hidden_size", 0)
    return max(1, width // _WIDTH_FOR_ONE_THREAD) ** 2


def captions_per_encoding(train: TrainParams, vectors: int) -> int:
    """Sharing an encoding makes batches less varied, which pays only where encoding costs."""
    to_fill_a_batch = math.ceil(train.batch_size / MOST_VIDEOS)
    default = max(to_fill_a_batch, min(vectors, _MOST_CAPTIONS_FOR_ONE_ENCODING))
    return train.captions_per_video or default


class TrainingData:
    """A job's stores and captions, ready for use. Validation captions give no words."""

    def __init__(self, job: TrainingJob) -> None:
        self.job = job
        self.stores = [FeatureStore(folder) for folder in job.stores.values()]
        self.ids, self.val_ids = list(job.train_captions), list(job.val_captions)
        # A model that copies its sentences needs every word of them.
        min_count = job.train.min_count if job.model.typed_settings().searches else 1
        captions = job.train_captions.values()
        self.tokenizer = model_class(job.model.name).fit_tokenizer(
            job.model.typed_settings(), [*chain(*captions, *job.extra_text)], min_count
        )
        if job.init:
            self.tokenizer = ModelFolder(job.init).tokenizer.with_tokens_of(self.tokenizer)
        self.sentences = [[*map(self.tokenizer.split, texts)] for texts in captions]  # by video
        if len(self.tokenizer) == len(SPECIALS):
            raise VidcapError(
                f"no word occurs {min_count} times in training: lower train.min_count"
            )
        streams = {
            name: StreamCard(recipe=store.recipe, shape=store.feature_shape)
            for name, store in zip(job.stores, self.stores, strict=True)
        }
        self.card = ModelCard(
            model=job.model,
            streams=streams,
            train=job.train,
            clips=len(self.ids),
            is_warm_start=bool(job.init) or None,
        )

    @cached_property
    def encoded(self) -> list[list[list[int]]]:
        """A caption cut at `max_words` gets no END, so as not to teach ending mid-phrase."""
        limit, sentences = self.job.train.max_words + 1, self.sentences
        if count := self.job.train.typical_captions:
            orders = most_typical_first(sentences)
            sentences = [
                [video[number] for number in order[:count]]
                for video, order in zip(sentences, orders, strict=True)
            ]
        return [[self.tokenizer.encode(s)[:limit] for s in video] for video in sentences]

    @cached_property
    def val_encoded(self) -> list[list[list[int]]]:
        """A few captions of each validation clip, longest first."""
        limit, tokenizer = self.job.train.max_words + 1, self.tokenizer
        videos = (
            texts[:_MOST_CAPTIONS_FOR_ONE_ENCODING] for texts in self.job.val_captions.values()
        )
        encoded = (
            [tokenizer.encode(tokenizer.split(t))[:limit] for t in texts] for texts in videos
        )
        return [sorted(captions, key=len, reverse=True) for captions in encoded]

    @cached_property
    def captions_per_video(self) -> int:
        shapes = (store.index.entries[id].shape for store in self.stores for id in self.ids)
        return captions_per_encoding(self.job.train, max(math.prod(s[:-1]) for s in shapes))

    @cached_property
    def reward(self) -> Cider:
        """For the self-critical phase. Like every score, it sees finished text and not tokens."""
        texts = ([self.tokenizer.join(s) for s in video] for video in self.sentences)
        return Cider([[words_and_end(text) for text in video] for video in texts])

    @cached_property
    def validation(self) -> Cider:
        return Cider([[*map(tokenize, texts)] for texts in self.job.val_captions.values()])
