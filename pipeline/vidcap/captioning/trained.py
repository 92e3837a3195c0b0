"""A `CaptionModel` as a `System`: it fits by the training loop, and captions by search."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from vidcap.captioning.system import Caption, ClipFeatures, System
from vidcap.captioning.trace import Trace, trace
from vidcap.catalog.models import model_entry
from vidcap.config.params import check_ranking, validated
from vidcap.config.sections import DecodeParams
from vidcap.decoding.beam import Hypothesis, search_within_memory
from vidcap.decoding.consensus import repeatable_samples
from vidcap.decoding.ensemble import Ensemble
from vidcap.models.caption_memory import Retrieved, memory_of
from vidcap.models.streams import Stream, videos_of
from vidcap.scoring.agreement import agreement, weighted_agreement
from vidcap.scoring.cider import Frequencies
from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError
from vidcap.support.memory import PieceLimit, memory_for
from vidcap.training.experiment import train_experiment
from vidcap.training.features import moved, padded
from vidcap.training.job import TrainingJob
from vidcap.training.model_folder import ModelFolder


class TrainedModel(System):
    """One seed, or several as an ensemble. It computes in float32, so batches change no caption."""

    def __init__(self, folder: ModelFolder, seeds: Sequence[int], options: DecodeParams) -> None:
        super().__init__(folder.card)
        self.run_name = "ensemble" if options.ensemble else f"seed-{seeds[0]}"
        self.title = _title(folder, seeds)
        if not model_entry(folder.card.model.name).is_neural:  # it has one sentence to give
            options = DecodeParams(max_words=options.max_words)
        self.folder, self.options, self.device = folder, options, devices()[0]
        models = [folder.model(seed) for seed in seeds]
        model = Ensemble(models) if len(models) > 1 else models[0]
        with memory_for("the model"):
            self.model = model.to(self.device).eval()
        self.parameter_count = sum(parameter.numel() for parameter in model.parameters())
        self.vocabulary = folder.tokenizer.tokens
        self._video_limit, self._sample_limit = PieceLimit("video"), PieceLimit("sample")

    @classmethod
    def fit(cls, job: TrainingJob, folder: Path) -> dict[int, float]:
        return train_experiment(job, folder)

    @classmethod
    def load(cls, folder: ModelFolder, seed: int | None, decode: Mapping[str, Any]) -> Self:
        """Without a seed, it takes the one that did best on validation, or the ensemble."""
        one_seed = {} if seed is None else {"ensemble": False}
        options = validated(DecodeParams, {**dict(folder.decode), **one_seed, **decode})
        if decode.get("consensus") or decode.get("length_penalty"):
            check_ranking(options)
        if not options.ensemble:
            return cls(folder, [folder.card.best_seed() if seed is None else seed], options)
        if seed is not None:
            raise VidcapError("an ensemble uses every seed: give one or the other")
        return cls(folder, folder.card.train.seeds, options)

    def caption(self, clips: Sequence[ClipFeatures]) -> list[list[Caption]]:
        streams = self._streams(clips)
        beams = search_within_memory(self.model, streams, self.options, self._video_limit)
        captions = [[self._caption(hypothesis) for hypothesis in beam] for beam in beams]
        if not (self.options.consensus or self.options.retrieved_consensus):
            return captions
        return [
            self._by_consensus(beam, videos_of(streams, slice(video, video + 1)))
            for video, beam in enumerate(captions)
        ]

    def trace(self, clip: ClipFeatures, caption: Caption, times: int) -> Trace:
        token_ids = self.folder.tokenizer.encode(caption.tokens)
        return trace(self.model, self._streams([clip]), token_ids, times)

    def _streams(self, clips: Sequence[ClipFeatures]) -> list[Stream]:
        streams = []
        for place, (name, card) in enumerate(self.card.streams.items()):
            streams.append(padded([clip.features[place].values for clip in clips]))
            if (width := streams[-1].values.shape[-1]) != card.shape[-1]:
                raise VidcapError(
                    f"the model's stream {name!r} was {card.shape[-1]} wide in training, and this "
                    f"vidcap's {card.recipe} is {width} wide: train it again"
                )
        with memory_for("a group of videos' features"):
            return moved(streams, self.device)

    def _caption(self, hypothesis: Hypothesis) -> Caption:
        tokens = self.folder.tokenizer.decode(hypothesis.token_ids)
        return Caption(self.folder.tokenizer.join(tokens), hypothesis.score, tuple(tokens))

    def _by_consensus(self, beam: list[Caption], video: Sequence[Stream]) -> list[Caption]:
        """Rank by agreement with the model's samples, with retrieved captions, or with both."""
        tokenizer, texts, votes = self.folder.tokenizer, [caption.text for caption in beam], []
        if self.options.retrieved_consensus:
            others, shares = self._retrieved(video).texts(0, tokenizer)
            texts = [*dict.fromkeys([*texts, *others])]  # those may win too
            votes.append(weighted_agreement(texts, others, shares, self._frequencies))
        if count := self.options.consensus:
            max_words = self.options.max_words
            samples = repeatable_samples(self.model, video, count, max_words, self._sample_limit)
            others = [tokenizer.to_text(ids) for ids in samples]
            votes.append(np.array(agreement(texts, others, self._frequencies)))
        scores, written = np.mean(votes, 0), {caption.text: caption.tokens for caption in beam}
        ranked = [(texts[at], scores[at]) for at in np.argsort(-scores, kind="stable")[: len(beam)]]
        return [
            Caption(text, float(score), written.get(text) or tuple(tokenizer.split(text)))
            for text, score in ranked
        ]

    def _retrieved(self, video: Sequence[Stream]) -> Retrieved:
        """Every seed has the same memory."""
        model = self.model.members[0] if isinstance(self.model, Ensemble) else self.model
        memory, standardise = memory_of(model), model.standardise[0]
        if memory is None:
            raise VidcapError("retrieved_consensus needs a model that retrieves captions")
        return memory.search(standardise.centred_mean(standardise(video[0])))

    @cached_property
    def _frequencies(self) -> Frequencies:
        memory = memory_of(self.model)
        return memory.frequencies() if memory else self.folder.frequencies()


def _title(folder: ModelFolder, seeds: Sequence[int]) -> str:
    """Such as `best (mam_rnn, seed 1)`. Only the folder's name is given, since pages are shared."""
    name, model = folder.folder.absolute().name, folder.card.model.name
    first, *others = seeds
    seed = f"an ensemble, with the attention of seed {first}" if others else f"seed {first}"
    return f"{model} ({seed})" if name == model else f"{name} ({model}, {seed})"
