"""`init`: starting from the weights of a model that was trained before."""

from pathlib import Path

import torch

from vidcap.models.base import CaptionModel
from vidcap.models.caption_memory import memory_of
from vidcap.support.errors import VidcapError
from vidcap.training.card import ModelCard
from vidcap.training.model_folder import ModelFolder


@torch.no_grad()
def start_from(path: Path, model: CaptionModel, card: ModelCard, vocabulary_size: int) -> None:
    """Copy its best seed's weights and feature statistics. Rows of new words stay as they are."""
    folder = ModelFolder(path)
    _require_same_features(folder, card)
    earlier, earlier_size = folder.model(folder.card.best_seed()), len(folder.tokenizer)
    tensors, earlier_tensors = model.state_dict(), earlier.state_dict()
    memory = memory_of(model)  # it is filled afresh, with this experiment's captions
    skipped = tuple(f"{name}." for name, part in model.named_modules() if part is memory)
    for name in sorted(tensors.keys() | earlier_tensors.keys()):
        if name.startswith(skipped):
            continue
        new, old = tensors.get(name), earlier_tensors.get(name)
        if (
            new is None
            or old is None
            or not _fits(old.shape, new.shape, (earlier_size, vocabulary_size))
        ):
            raise VidcapError(
                f"init: {path} does not fit this model at {name}. Leave out the settings that "
                "give the model's sizes, and they are taken from the folder"
            )
        new[tuple(map(slice, old.shape))] = old


def _fits(old: torch.Size, new: torch.Size, vocabularies: tuple[int, int]) -> bool:
    sizes = zip(old, new, strict=False)
    return len(old) == len(new) and all(a == b or (a, b) == vocabularies for a, b in sizes)


def _require_same_features(folder: ModelFolder, card: ModelCard) -> None:
    """The number of frames may differ, but not what a channel means."""

    def meaning(card: ModelCard) -> list[object]:
        return [
            (stream.recipe.backbone, stream.recipe.layer, stream.recipe.weights, stream.shape[-1])
            for stream in card.streams.values()
        ]

    def described(card: ModelCard) -> str:
        return " and ".join(str(stream.recipe) for stream in card.streams.values())

    if meaning(folder.card) != meaning(card):
        raise VidcapError(
            f"init: {folder.folder} was trained on {described(folder.card)}, and these streams are "
            f"{described(card)}. Their backbones, weights, layers and widths must be the same"
        )
