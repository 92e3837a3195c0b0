"""A model folder's `model.json`. Reading and writing it needs no torch."""

from pathlib import Path

from pydantic import field_validator

from vidcap.config.sections import Architecture, TrainParams
from vidcap.store.recipe import Recipe
from vidcap.support.files import write_text
from vidcap.support.manifest import write_manifest
from vidcap.support.strict import Strict
from vidcap.training.curves import Epoch

FORMAT = 1


class StreamCard(Strict):
    recipe: Recipe
    shape: tuple[int, ...] = ()  # of one time's features, as they were in training


class ModelCard(Strict):
    format: int = FORMAT
    model: Architecture
    streams: dict[str, StreamCard] = {}
    train: TrainParams = TrainParams()
    clips: int = 0  # in the training split
    curves: tuple[Epoch, ...] = ()
    is_warm_start: bool | None = None

    @field_validator("train", mode="before")
    @classmethod
    def _without_patience(cls, train: object) -> object:
        """The file leaves out what is None, so there it does not mean the default."""
        return {"patience": None} | train if isinstance(train, dict) else train

    def best_seed(self) -> int:
        """By validation CIDEr-D."""
        return max(self.curves, key=lambda epoch: epoch.val_cider).seed


def write_card(folder: Path, card: ModelCard) -> None:
    """It comes last, and makes the folder a model folder."""
    write_text(folder / "model.json", card.model_dump_json(indent=1, exclude_none=True) + "\n")
    write_manifest(folder)
