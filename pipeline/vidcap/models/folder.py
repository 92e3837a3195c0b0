"""A model folder: all that captioning needs, besides the backbones' weights. No pickles."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
from numpy.typing import NDArray
from pydantic import ValidationError
from torch import Tensor

from vidcap.catalog.models import Strict
from vidcap.config.sections import Architecture, TrainParams
from vidcap.errors import VidcapError, unknown
from vidcap.files import PathLike, read_json, replacing, write_json, write_text
from vidcap.models.base import CaptionModel
from vidcap.models.building import build_model
from vidcap.models.streams import StreamShape
from vidcap.scoring.cider import Frequencies
from vidcap.scoring.results import Epoch
from vidcap.store.recipe import Recipe
from vidcap.text.vocabulary import Vocabulary

FORMAT = 1


class StreamCard(Strict):
    recipe: Recipe
    shape: tuple[int, ...]  # of one time's features


class ModelCard(Strict):
    format: int = FORMAT
    model: Architecture
    streams: dict[str, StreamCard]
    train: TrainParams
    clips: int  # in the training split
    curves: tuple[Epoch, ...] = ()

    def build(self, words: int) -> CaptionModel:
        shapes = [StreamShape(s.shape[-1], math.prod(s.shape[:-1])) for s in self.streams.values()]
        return build_model(self.model, shapes, words)

    def best_seed(self) -> int:
        """By validation CIDEr-D."""
        return max(self.curves, key=lambda epoch: epoch.val_cider).seed


def weights_file(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}.safetensors"


def save_tensors(path: Path, tensors: Mapping[str, Tensor], about: str = "") -> None:
    own = {
        name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
    }
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(own, {"about": about}))


def write_folder(
    folder: Path, card: ModelCard, vocabulary: Vocabulary, frequencies: Frequencies
) -> None:
    """Everything but the seeds' weights."""
    write_json(folder / "vocabulary.json", vocabulary.words)
    arrays: dict[str, NDArray[Any]] = {
        "keys": frequencies.keys,
        "counts": frequencies.counts.astype(np.int32),
    }
    with replacing(folder / "ngrams.safetensors") as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays))
    write_text(folder / "model.json", card.model_dump_json(indent=1) + "\n")


class ModelFolder:
    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        path = self.folder / "model.json"
        if not path.is_file():
            raise VidcapError(f"{folder} is not a model folder: it has no model.json")
        values = read_json(path)
        if isinstance(values, dict) and values.get("format") != FORMAT:
            raise VidcapError(
                f"{folder} has format {values.get('format')}, and this vidcap reads {FORMAT}"
            )
        try:
            self.card = ModelCard.model_validate(values)
        except ValidationError as error:
            raise VidcapError(f"{path} is damaged at {error.errors()[0]['loc']}") from None
        self.vocabulary = Vocabulary(read_json(self.folder / "vocabulary.json"))

    def model(self, seed: int) -> CaptionModel:
        if seed not in self.card.train.seeds:
            raise VidcapError(unknown("seed", seed, map(str, self.card.train.seeds)))
        model, path = self.card.build(len(self.vocabulary)), weights_file(self.folder, seed)
        try:
            model.load_state_dict(safetensors.torch.load_file(path))
        except (safetensors.SafetensorError, RuntimeError) as error:
            raise VidcapError(f"{path} is damaged or is another model's: {error!s:.200}") from None
        return model.eval()

    def frequencies(self) -> Frequencies:
        """Of n-grams in the training captions, for consensus decoding."""
        arrays = safetensors.numpy.load_file(self.folder / "ngrams.safetensors")
        return Frequencies(arrays["keys"], arrays["counts"], self.card.clips)
