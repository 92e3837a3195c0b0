"""Which captioner to use. It can be compared with an earlier run's, or sent to a node, unloaded."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidcap.backbones.pretrained import identity
from vidcap.catalog.settings import ServedSettings
from vidcap.media.finding import files_under
from vidcap.media.stretches import Cutting
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest, read_json
from vidcap.support.manifest import MANIFEST, folder_checksum
from vidcap.support.plugins import is_plugin, plugin_checksum
from vidcap.systems.pretrained import pretrained_model

if TYPE_CHECKING:
    from vidcap.captioning.captioner import Captioner


@dataclass(frozen=True)
class CaptionerSpec:
    model: Path | None  # None is the pretrained model
    # What `Captioner.load` or `PretrainedCaptioner` takes.
    settings: dict[str, Any] = field(default_factory=dict, hash=False)
    weights: tuple[Path, ...] = ()  # the model folder fixes their checksums
    best: int = 1  # how many captions of each video are wanted
    cutting: Cutting | None = None  # None captions whole files

    def __post_init__(self) -> None:
        if self.settings.get("beam", self.best) < self.best:
            raise VidcapError(f"--best {self.best} needs a beam at least as wide")

    def __str__(self) -> str:
        settings = self._deciding_settings | ({"best": self.best} if self.best > 1 else {})
        settings |= self._cutting_settings
        listed = (f"{name}: {value!r}" for name, value in settings.items())
        return ", ".join([self.model.name if self.model else "the pretrained model", *listed])

    def key(self) -> str:
        """A checksum of the model's files and the settings, wherever those files lie."""
        settings = self._deciding_settings
        if self.model is None:
            model, changes = pretrained_model(self.settings)
            settings = model.settings | {key: changes[key] for key in changes.keys() & settings}
            if model.needs.speech:
                settings["speech"] = identity(model.needs.speech)
            checkpoint = str(settings.pop("checkpoint"))
            files: object = identity(checkpoint) if model.needs.checkpoint else checkpoint
        elif not (self.model / "model.json").is_file():
            raise VidcapError(f"{self.model} is not a model folder: it has no model.json")
        elif is_plugin(name := _model_name(self.model)) and not _has_seeds(self.model):
            files = [folder_checksum(self.model), plugin_checksum(name)]
        else:
            paths = files_under(self.model, (".json", ".safetensors"))
            files = [file_digest(path) for path in paths if path.name != MANIFEST]
        return digest([files, settings | self._cutting_settings, self.best])[:16]

    @property
    def has_speech(self) -> bool:
        """Whether its records hold what is said. A model folder's do if its row's did."""
        match read_json(self.model / "model.json") if self.model else None:
            case {"model": {"settings": {"speech": str()}}}:
                return True
        return bool(self.settings.get("speech"))

    @property
    def _deciding_settings(self) -> dict[str, Any]:
        """The settings that decide captions. A server's address is written nowhere."""
        unstored = ServedSettings.unstored_keys()
        return {key: value for key, value in self.settings.items() if key not in unstored}

    @property
    def _cutting_settings(self) -> dict[str, Any]:
        settings = asdict(self.cutting) if self.cutting else {}
        return {f"--{name}": value for name, value in settings.items() if value}

    def load(self) -> "Captioner":
        """The captioner, with its usual beam if that is wide enough, as it was scored."""
        from vidcap.captioning.captioner import Captioner, PretrainedCaptioner
        from vidcap.training.model_folder import ModelFolder

        beam = ModelFolder(self.model).decode.beam if self.model else 1
        is_too_narrow = beam < max(self.best, 2 if self.settings.get("consensus") else 1)
        settings = ({"beam": max(self.best, 5)} if is_too_narrow else {}) | self.settings
        if self.model is None:
            return PretrainedCaptioner(**settings)
        return Captioner.load(self.model, weights=self.weights, **settings)


def _model_name(folder: Path) -> str:
    """The name on the folder's card. A damaged card has none, and is refused when it loads."""
    match read_json(folder / "model.json"):
        case {"model": {"name": str(name)}}:
            return name
    return ""


def _has_seeds(folder: Path) -> bool:
    """Whether the training loop wrote it. Its weights then say which model it is."""
    return any(folder.glob("seed-*.safetensors"))
