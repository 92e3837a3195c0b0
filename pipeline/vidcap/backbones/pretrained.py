"""Loading from transformers, by a model's name on the hub or from a folder."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from safetensors import SafetensorError

from vidcap.backbones.resolve import checksum, local_weights
from vidcap.backbones.weights import SINGLE_FILE, fetch
from vidcap.config.sections import Feature
from vidcap.support.errors import VidcapError, some
from vidcap.support.paths import user_path

INSTALL_THE_EXTRA = "pip install 'vidcap[transformers]'"

_TOKENIZER_FILES = ("tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json")


def import_extra(module: str, what_needs_it: str = "a pretrained model") -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise VidcapError(f"{what_needs_it} needs an extra: {INSTALL_THE_EXTRA}") from None


def import_transformers(what_needs_it: str = "a pretrained model") -> ModuleType:
    transformers = import_extra("transformers", what_needs_it)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def local_folder(checkpoint: str) -> Path | None:
    """A checkpoint is a folder, if there is one of that name, and otherwise on the hub."""
    folder = user_path(checkpoint)
    if folder.is_dir():
        return folder
    if checkpoint.count("/") != 1 or checkpoint.startswith(("/", ".", "~")):
        raise VidcapError(f"{checkpoint!r} is neither a folder nor OWNER/NAME on the hub")
    return None


def hub_source(checkpoint: str) -> str:
    return f"hf://{checkpoint}/{SINGLE_FILE}"


def local_checksum(checkpoint: str) -> str | None:
    """Of its weights, if it is a folder."""
    folder = local_folder(checkpoint)
    weights = folder and local_weights(Feature(backbone="", weights=str(folder)))
    return checksum(weights) if weights else None


def weights_checksum(checkpoint: str) -> str:
    """It downloads the weights if need be."""
    return local_checksum(checkpoint) or checksum(fetch(hub_source(checkpoint), "checkpoint"))


def load(kind: str, checkpoint: str, **options: Any) -> Any:
    """`kind` names a class of transformers, such as AutoProcessor."""
    place = str(local_folder(checkpoint) or checkpoint)
    try:
        return getattr(import_transformers(), kind).from_pretrained(
            place, trust_remote_code=False, **options
        )
    except ImportError as error:
        raise VidcapError(f"{checkpoint}: {str(error).strip():.200} {INSTALL_THE_EXTRA}") from None
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise VidcapError(f"cannot load {place}: {str(error).strip().splitlines()[0]}") from None


def load_model(kind: str, checkpoint: str, needed: tuple[str, ...] = ("",)) -> Any:
    """In float32. Weights whose names start with any of `needed` must be in the checkpoint."""
    model, loading = load(
        kind, checkpoint, use_safetensors=True, output_loading_info=True, dtype="float32"
    )
    if lacking := sorted(key for key in loading["missing_keys"] if key.startswith(needed)):
        raise VidcapError(
            f"{checkpoint} lacks {some(lacking)}, which would be filled with random numbers"
        )
    return model.eval().requires_grad_(False)


def load_tokenizer(checkpoint: str) -> Any:
    """Without its files, transformers would make an empty tokenizer."""
    folder = local_folder(checkpoint)
    if folder and not any((folder / name).is_file() for name in _TOKENIZER_FILES):
        raise VidcapError(f"{folder} has no tokenizer: save the model's tokenizer there too")
    return load("AutoTokenizer", checkpoint)
