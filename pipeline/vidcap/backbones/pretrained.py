"""Loading from transformers, by OWNER/NAME[@COMMIT] on the hub or from a folder."""

import math
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from safetensors import SafetensorError, safe_open

from vidcap.backbones.resolve import checksum, local_weights
from vidcap.backbones.weights import SHARD_INDEX, SINGLE_FILE, commit_of, fetch, hub_source, shards
from vidcap.catalog.backbones import TOKENS
from vidcap.config.sections import Feature
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import digest, read_json
from vidcap.support.paths import user_path

INSTALL_THE_EXTRA = "pip install 'vidcap[transformers]'"
VIDEO_LANGUAGE_MODELS = ("smolvlm",)  # by transformers' `model_type`

_TOKENIZER_FILES = ("tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json")
_SETTINGS_SUFFIXES = (".json", ".jinja", ".model", ".txt")
_IS_WHOLE = ".vidcap-has-every-setting"  # a mark in the hub's cache
# A load sets torch's default number type and then restores it, so two at once would leave it wrong.
_ONE_LOAD_AT_A_TIME = threading.Lock()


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


def pinned(checkpoint: str, earlier: str | None = None) -> str:
    """A name on the hub with its commit, which is that of `earlier` if it is the same name."""
    if local_folder(checkpoint):
        return checkpoint
    name, _, recorded = (earlier or "").partition("@")
    commit = commit_of(
        hub_source(checkpoint), recorded if name == checkpoint else None, "checkpoint"
    )
    return f"{checkpoint.partition('@')[0]}@{commit}"


def identity(checkpoint: str) -> str:
    """It changes with the weights, the configuration, the tokenizer and the prompt template."""
    folder = local_folder(checkpoint)
    if folder is None:
        return pinned(checkpoint)
    settings = sorted(path for path in folder.iterdir() if path.suffix in _SETTINGS_SUFFIXES)
    return digest([weights_checksum(checkpoint), *map(checksum, settings)])


def has_cached_tokens(checkpoint: str) -> bool:
    """Whether vidcap can run its vision tower as a backbone, and its language model apart."""
    return _model_type(checkpoint) in VIDEO_LANGUAGE_MODELS


def require_whisper(checkpoint: str) -> None:
    if _model_type(checkpoint) != "whisper":
        raise VidcapError(f"speech: {checkpoint} is not a Whisper, such as openai/whisper-base")


def _model_type(checkpoint: str) -> object:
    if folder := local_folder(checkpoint):
        config = folder / "config.json"
    else:
        config = fetch(hub_source(pinned(checkpoint), "config.json"), "checkpoint")
    return read_json(config).get("model_type")


def tower_feature(checkpoint: str, frames: int, precision: str = "auto") -> Feature:
    """The tokens that a video-language model reads."""
    if not has_cached_tokens(checkpoint):
        raise VidcapError(
            f"only SmolVLM2 is tuned, or read from cached tokens. To run {checkpoint} as it is, "
            "give its row no streams and no train"
        )
    if folder := local_folder(checkpoint):
        source = {"backbone": f"hf:local/{folder.resolve().name}", "weights": f"{checkpoint}/"}
    else:
        name, commit = pinned(checkpoint).split("@")
        source = {"backbone": f"hf:{name}", "commit": commit}
    sampling = {"layer": TOKENS, "frames": frames, "precision": precision}
    return Feature.model_validate(source | sampling)


def weights_file(checkpoint: str) -> Path:
    """The file, or the index of its shards. It downloads the weights if need be."""
    folder = local_folder(checkpoint)
    if folder and not any((folder / name).is_file() for name in (SINGLE_FILE, SHARD_INDEX)):
        raise VidcapError(f"{folder} has no {SINGLE_FILE}: vidcap reads only safetensors")
    weights = folder and local_weights(Feature(backbone="", weights=str(folder)))
    return weights or fetch(hub_source(checkpoint), "checkpoint")


def weights_checksum(checkpoint: str) -> str:
    return checksum(weights_file(checkpoint))


def weight_count(checkpoint: str) -> int:
    """From its files' headers, without loading it."""
    count, path = 0, weights_file(checkpoint)
    for file in shards(path) or [path]:
        try:
            with safe_open(file, "numpy") as weights:
                names = weights.keys()
                count += sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
        except SafetensorError as error:
            raise VidcapError(f"cannot load {file}: {error}") from None
    return count


def folder_of(checkpoint: str) -> Path:
    """Its own folder, or its commit's in the hub's cache, with every file but the weights.

    Given a name, transformers would ask the hub for each optional file on every load, which takes
    minutes with no network, and would then go on without the file.
    """
    if folder := local_folder(checkpoint):
        return folder
    from huggingface_hub import model_info

    checkpoint = pinned(checkpoint)
    folder = fetch(hub_source(checkpoint, "config.json"), "checkpoint").parent
    if (folder / _IS_WHOLE).exists():
        return folder
    repository, commit = checkpoint.split("@")
    try:
        files = model_info(repository, revision=commit, timeout=10).siblings or []
    except Exception:  # no network: the folder is taken as it is, like a user's own
        return folder
    for name in (file.rfilename for file in files):
        if "/" not in name and name.endswith(_SETTINGS_SUFFIXES) and ".index." not in name:
            fetch(hub_source(checkpoint, name), "checkpoint")
    with suppress(OSError):  # a read-only cache
        (folder / _IS_WHOLE).touch()
    return folder


def load(kind: str, checkpoint: str, **options: Any) -> Any:
    """`kind` names a class of transformers, such as AutoProcessor."""
    place = str(folder_of(checkpoint))
    try:
        with _ONE_LOAD_AT_A_TIME:
            return getattr(import_transformers(), kind).from_pretrained(
                place, trust_remote_code=False, **options
            )
    except ImportError as error:
        raise VidcapError(f"{checkpoint}: {str(error).strip():.200} {INSTALL_THE_EXTRA}") from None
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise VidcapError(f"cannot load {place}: {str(error).strip().splitlines()[0]}") from None


def load_model(
    kind: str,
    checkpoint: str,
    needed: tuple[str, ...] = ("",),
    dtype: Any = "float32",
    **options: Any,
) -> Any:
    """Weights whose names start with any of `needed` must be in the checkpoint."""
    if not local_folder(checkpoint):
        fetch(hub_source(checkpoint), "checkpoint")  # the very file that is checksummed
    model, loading = load(
        kind, checkpoint, use_safetensors=True, output_loading_info=True, dtype=dtype, **options
    )
    if lacking := sorted(key for key in loading["missing_keys"] if key.startswith(needed)):
        raise VidcapError(
            f"{checkpoint} lacks {some(lacking)}, which would be filled with random numbers"
        )
    return model.eval().requires_grad_(False)


def load_chat_processor(checkpoint: str) -> Any:
    """It refuses a checkpoint that cannot be asked about pictures, and downloads no weights."""
    known = import_transformers().models.auto.modeling_auto
    kind = _model_type(checkpoint)
    if kind not in known.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise VidcapError(
            f"{checkpoint} is of type {kind}, which this transformers does not have as an "
            "image-text-to-text model. vidcap runs no code from a checkpoint: if it brings its "
            "own, look for a version in transformers' format, whose name often ends in -hf"
        )
    processor = load("AutoProcessor", checkpoint)
    if not (hasattr(processor, "image_processor") and processor.chat_template):
        raise VidcapError(f"{checkpoint} has no processor with a chat template to ask it through")
    return processor


def load_tokenizer(checkpoint: str) -> Any:
    """Without its files, transformers would make an empty tokenizer."""
    folder = folder_of(checkpoint)
    if not any((folder / name).is_file() for name in _TOKENIZER_FILES):
        raise VidcapError(f"{folder} has no tokenizer: save the model's tokenizer there too")
    return load("AutoTokenizer", checkpoint)
