"""A model folder: all that captioning needs, besides the backbones' weights. No pickles."""

import math
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
from numpy.typing import NDArray
from pydantic import ValidationError
from torch import Tensor

from vidcap.catalog.models import model_entry
from vidcap.config.params import Section, validated
from vidcap.config.sections import DecodeParams
from vidcap.models.base import CaptionModel
from vidcap.models.building import build_model, model_class
from vidcap.models.migration import migrated
from vidcap.models.streams import StreamShape
from vidcap.support.errors import VidcapError, at
from vidcap.support.files import PathLike, read_json, replacing, write_text
from vidcap.support.manifest import MANIFEST, add_to_manifest, is_damaged
from vidcap.support.progress import note
from vidcap.text.cider import Frequencies
from vidcap.text.subwords import PIECES_FILE
from vidcap.text.tokenizer import Tokenizer
from vidcap.text.vocabulary import VOCABULARY_FILE, Vocabulary
from vidcap.training.card import FORMAT, ModelCard, write_card

DECODE_FILE = "decode.json"


def model_of(card: ModelCard, vocabulary_size: int) -> CaptionModel:
    shapes = [StreamShape(s.shape[-1], math.prod(s.shape[:-1])) for s in card.streams.values()]
    return build_model(card.model, shapes, vocabulary_size)


def weights_file(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}.safetensors"


def save_tensors(path: Path, tensors: Mapping[str, Tensor], about: str = "") -> None:
    on_cpu = {
        name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
    }
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(on_cpu, {"about": about}))


def write_folder(
    folder: Path, card: ModelCard, vocabulary: Vocabulary, frequencies: Frequencies
) -> None:
    """Complete a folder that already holds the seeds' weights."""
    vocabulary.save(folder)
    arrays: dict[str, NDArray[Any]] = {
        "keys": frequencies.keys,
        "counts": frequencies.counts.astype(np.int32),
    }
    with replacing(folder / "ngrams.safetensors") as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays))
    write_card(folder, card)


def copy_with_decoding(source: Path, target: Path, decode: DecodeParams) -> "ModelFolder":
    """The copy carries the settings, so whoever loads it gets the captions that were scored."""
    if target.exists():  # its files may be links into DVC's cache, which must not be written
        shutil.rmtree(target)
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    write_text(target / DECODE_FILE, decode.model_dump_json(indent=1) + "\n")
    add_to_manifest(target / DECODE_FILE)
    copy = ModelFolder(target)
    if notice := copy.captions_notice():
        note(f"{target} {notice}")
    return copy


class ModelFolder:
    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        path = self._intact(self.folder / "model.json")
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

    @cached_property
    def decode(self) -> DecodeParams:
        """The settings that it was scored with. A folder without them gets its model's defaults."""
        beam = model_entry(self.card.model.name).beam
        usual = DecodeParams(beam=beam, max_words=self.card.train.max_words)
        return self.optional_settings(DECODE_FILE, DecodeParams) or usual

    def optional_settings(self, name: str, kind: type[Section]) -> Section | None:
        """What its JSON file of that name holds, if it has one."""
        path = self._intact(self.folder / name)
        with at(str(path)):
            return validated(kind, read_json(path)) if path.is_file() else None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        for name in (VOCABULARY_FILE, PIECES_FILE):
            self._intact(self.folder / name)
        return model_class(self.card.model.name).tokenizer_type.load(self.folder)

    def model(self, seed: int) -> CaptionModel:
        path = self._intact(weights_file(self.folder, seed))
        model = model_of(self.card, len(self.tokenizer))
        model.use_tokenizer(self.tokenizer)
        try:
            model.load_state_dict(migrated(safetensors.torch.load_file(path), model))
        except (safetensors.SafetensorError, RuntimeError) as error:
            raise VidcapError(f"{path} is damaged or is another model's: {error!s:.200}") from None
        return model.eval()

    def captions_notice(self) -> str | None:
        """What to say after its name, if it holds captions. Every seed holds the same ones."""
        if not weights_file(self.folder, self.card.train.seeds[0]).exists():
            return None
        held = self.model(self.card.train.seeds[0]).held_captions()
        return held and f"holds {held}. Whoever gets the folder can read what it holds."

    def frequencies(self) -> Frequencies:
        """Of n-grams in the training captions, for consensus decoding."""
        arrays = safetensors.numpy.load_file(self._intact(self.folder / "ngrams.safetensors"))
        return Frequencies(arrays["keys"], arrays["counts"], self.card.clips)

    @staticmethod
    def _intact(path: Path) -> Path:
        if is_damaged(path):
            raise VidcapError(
                f"{path} is damaged: it does not match {MANIFEST}. Copy the folder again, or in "
                "its workspace run: vidcap store verify --repair. If you changed the file on "
                f"purpose, delete {MANIFEST}"
            )
        return path
