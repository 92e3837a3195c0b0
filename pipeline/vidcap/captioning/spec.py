"""Which captioner to use. It can be compared with an earlier run's, or sent to a node, unloaded."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidcap.backbones.pretrained import identity
from vidcap.catalog.models import PRETRAINED_MODEL
from vidcap.config.params import architecture
from vidcap.media.finding import files_under
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest
from vidcap.support.manifest import MANIFEST

if TYPE_CHECKING:
    from vidcap.captioning.captioner import Captioner


@dataclass(frozen=True)
class CaptionerSpec:
    model: Path | None  # None is the pretrained model
    # What `Captioner.load` or `PretrainedCaptioner` takes.
    settings: dict[str, Any] = field(default_factory=dict, hash=False)
    weights: tuple[Path, ...] = ()  # the model folder fixes their checksums
    best: int = 1  # how many captions of each video are wanted

    def __post_init__(self) -> None:
        if self.settings.get("beam", self.best) < self.best:
            raise VidcapError(f"--best {self.best} needs a beam at least as wide")

    def __str__(self) -> str:
        settings = self.settings | ({"best": self.best} if self.best > 1 else {})
        listed = (f"{name}: {value!r}" for name, value in settings.items())
        return ", ".join([self.model.name if self.model else "the pretrained model", *listed])

    def key(self) -> str:
        """It changes with the model's files and with the settings, and not with where they lie."""
        if self.model is None:
            settings = architecture(PRETRAINED_MODEL, {}).settings | self.settings
            files: object = identity(str(settings.pop("checkpoint")))
        elif not (self.model / "model.json").is_file():
            raise VidcapError(f"{self.model} is not a model folder: it has no model.json")
        else:
            settings, paths = self.settings, files_under(self.model, (".json", ".safetensors"))
            files = [file_digest(path) for path in paths if path.name != MANIFEST]
        return digest([files, settings, self.best])[:16]

    def load(self) -> "Captioner":
        """The usual beam is kept if it is wide enough, so the first caption is the scored one."""
        from vidcap.captioning.captioner import Captioner, PretrainedCaptioner
        from vidcap.training.model_folder import ModelFolder

        beam = ModelFolder(self.model).decode.beam if self.model else 1
        is_too_narrow = beam < max(self.best, 2 if self.settings.get("consensus") else 1)
        settings = ({"beam": max(self.best, 5)} if is_too_narrow else {}) | self.settings
        if self.model is None:
            return PretrainedCaptioner(**settings)
        return Captioner.load(self.model, weights=self.weights, **settings)
