"""A `System` that fits by the training loop."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from vidcap.config.params import changed_decoding
from vidcap.config.sections import DecodeParams
from vidcap.decoding.ensemble import Ensemble
from vidcap.models.caption_memory import memory_of
from vidcap.support.errors import VidcapError
from vidcap.systems.clip import Clip
from vidcap.systems.searching import SearchingSystem
from vidcap.systems.system import Caption
from vidcap.systems.trace import Trace, trace
from vidcap.text.cider import Frequencies
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingJob
from vidcap.training.model_folder import ModelFolder


class TrainedModel(SearchingSystem):
    """One seed, or several as an ensemble."""

    def __init__(self, folder: ModelFolder, seeds: Sequence[int], options: DecodeParams) -> None:
        self.run_name = "ensemble" if options.ensemble else f"seed-{seeds[0]}"
        if not folder.card.model.typed_settings().searches:  # it has one sentence to give
            options = DecodeParams(max_words=options.max_words)
        models = [folder.model(seed) for seed in seeds]
        model = Ensemble(models) if len(models) > 1 else models[0]
        unused = 0 if options.retrieved_consensus else models[0].retrieval_only_streams
        streams = dict([*folder.card.streams.items()][unused:])  # the others are not extracted
        card = folder.card.model_copy(update={"streams": streams})
        super().__init__(card, model, folder.tokenizer, options)
        self.folder, self._model_folder, self._seeds = folder.folder, folder, seeds

    @classmethod
    def write_folder(
        cls, job: TrainingJob, clips: Iterable[Clip], folder: Path
    ) -> dict[int, float]:
        return train_experiment(job, folder)

    @classmethod
    def load(cls, folder: ModelFolder, seed: int | None, changes: Mapping[str, Any]) -> Self:
        """Without a seed, it takes the one that did best on validation, or the ensemble."""
        one_seed = {} if seed is None else {"ensemble": False}
        options = changed_decoding(folder.decode, {**one_seed, **changes})
        if not options.ensemble:
            return cls(folder, [folder.card.best_seed() if seed is None else seed], options)
        if seed is not None:
            raise VidcapError("an ensemble uses every seed: give one or the other")
        return cls(folder, folder.card.train.seeds, options)

    def trace(self, clip: Clip, caption: Caption, times: int) -> Trace:
        token_ids = self.tokenizer.encode(caption.tokens)
        return trace(self.model, self._streams([clip]), token_ids, times)

    @cached_property
    def frequencies(self) -> Frequencies:
        memory = memory_of(self.model)
        return memory.frequencies() if memory else self._model_folder.frequencies()

    @property
    def title(self) -> str:
        """Such as `best (mam_rnn, seed 1)`. The folder has no path, since pages are shared."""
        name, model = self._model_folder.folder.absolute().name, self.card.model.name
        first, *others = self._seeds
        seed = f"an ensemble, with the attention of seed {first}" if others else f"seed {first}"
        return f"{model} ({seed})" if name == model else f"{name} ({model}, {seed})"
