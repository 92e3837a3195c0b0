"""From a feature's settings to its recipe. torch is loaded only the first time that one is seen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType

from pydantic import TypeAdapter, ValidationError

from vidcap.backbones.weights import fetch
from vidcap.catalog.backbones import BACKBONES, Backbone, family_of
from vidcap.catalog.preprocess import Preprocess
from vidcap.config.sections import Feature
from vidcap.errors import VidcapError
from vidcap.files import FileMemo, digest, write_text
from vidcap.store.cache import home, scratch
from vidcap.store.recipe import IMPORTED, Recipe

_LIBRARIES = {"timm_model": "timm", "hf": "transformers", "c3d": "vidcap"}
_STORED = TypeAdapter(Backbone)
_HF_FILES = ("config.json", "preprocessor_config.json")
_HALF_PRECISION_REVISION = 1  # raised by hand when a fix to `precision.py` changes the numbers


@dataclass(frozen=True)
class Extractable:
    """A recipe, with the weights that it names."""

    recipe: Recipe
    weights: Path | None
    layers: tuple[str, ...]  # all that the backbone has


def family_module(backbone: str) -> ModuleType:
    return import_module(f"vidcap.backbones.{family_of(backbone)}")


def local_weights(feature: Feature) -> Path | None:
    """The file that the feature's `weights` names, if it names one."""
    if feature.weights_path is None:
        return None
    path = home() / Path(feature.weights_path).expanduser()
    path = path / "model.safetensors" if path.is_dir() else path
    if not path.is_file():
        raise VidcapError(f"weights: no such file: {path}. Give a path, pretrained or random")
    return path


def checksum(path: Path) -> str:
    with FileMemo(scratch() / "weights.json") as memo:
        return memo.get(path)


def describe(feature: Feature) -> Backbone:
    """The feature's backbone, checked to have its layer. No weights are downloaded."""
    name, weights = feature.backbone, local_weights(feature)
    family = family_of(name)
    if family == "custom":
        backbone: Backbone = family_module(name).describe(name, weights, feature.size)
    elif name in BACKBONES and not (family == "c3d" and weights):
        backbone = BACKBONES[name]
    else:
        backbone = _remembered(name, weights, feature.size)
    backbone.layer(feature.layer)
    return backbone


def resolve(feature: Feature) -> Extractable:
    backbone = describe(feature)
    weights, identity = _weights(feature, backbone)
    layer = backbone.layer(feature.layer)
    precision = feature.precision if backbone.is_network else None
    recipe = Recipe(
        backbone=feature.backbone,
        layer=layer,
        weights=identity,
        frames=feature.frames,
        grid=feature.grid if layer in backbone.maps else None,
        decoder=feature.decoder if backbone.preprocess else None,
        preprocess=backbone.preprocess and _adjusted(backbone.preprocess, feature),
        precision=precision,
        revision=backbone.revision + (_HALF_PRECISION_REVISION if precision == "auto" else 0),
    )
    return Extractable(recipe, weights, backbone.layers)


def recover(recipe: Recipe, files: Sequence[Path]) -> Extractable:
    """Find the weights that a recipe was made with: among `files`, or else the published ones."""
    if recipe.backbone == IMPORTED:
        raise VidcapError(
            "it was imported, so vidcap cannot compute it for a new video. Extract those features "
            "with the program that made them and add the video to the data set's test split"
        )
    choices = ["random"] if recipe.weights == "random" else [*map(str, files), "pretrained"]
    size = recipe.preprocess.view.crop if recipe.preprocess else None
    cause = "they are not the published ones"
    for choice in choices:
        is_file = choice not in ("random", "pretrained")
        weights = str(Path(choice).absolute()) if is_file else choice
        try:
            feature = Feature(
                backbone=recipe.backbone, layer=str(recipe.layer), size=size, weights=weights
            )
            backbone = describe(feature)
            path, identity = _weights(feature, backbone)
        except VidcapError as error:
            cause = str(error).partition(". Fetch")[0]
            continue
        if identity == recipe.weights:
            return Extractable(recipe, path, backbone.layers)
    raise VidcapError(
        f"it needs the {recipe.backbone} weights with SHA-256 {recipe.weights}, but {cause}. "
        "Give that file with --weights"
    )


def _weights(feature: Feature, backbone: Backbone) -> tuple[Path | None, str | None]:
    """The file to load, and what the recipe says of it."""
    if not backbone.is_network:
        return None, None
    path = local_weights(feature)
    if backbone.family == "custom":
        if feature.weights == "random":
            raise VidcapError(f"{feature.backbone} makes its own weights: they cannot be random")
        return path, family_module(feature.backbone).checksum(feature.backbone, path)
    if feature.weights == "random":
        return None, "random"
    if path is None:
        if backbone.source is None:
            raise VidcapError(f"{feature.backbone} has no published weights: set weights: PATH")
        if backbone.family == "hf":
            for file in _HF_FILES:
                fetch(backbone.source.replace("model.safetensors", file))
        path = fetch(backbone.source)
    return path, checksum(path)


def _adjusted(preprocess: Preprocess, feature: Feature) -> Preprocess:
    return replace(
        preprocess,
        view=preprocess.view.at_size(feature.size or preprocess.view.crop),
        mean=feature.mean or preprocess.mean,
        std=feature.std or preprocess.std,
        bgr=preprocess.bgr if feature.bgr is None else feature.bgr,
    )


def _remembered(name: str, weights: Path | None, size: int | None) -> Backbone:
    family = family_of(name)
    version = ""
    with suppress(metadata.PackageNotFoundError):  # the family's module says what to install
        version = metadata.version(_LIBRARIES[family])
    beside = [weights.with_name(file) for file in _HF_FILES] if weights and family == "hf" else []
    files = [checksum(path) for path in (weights, *beside) if path and path.is_file()]
    code = Path(__file__).with_name(f"{family}.py").read_text("utf-8")
    memo = scratch() / "backbones" / f"{digest([name, size, version, files, code])[:32]}.json"
    with suppress(OSError, ValidationError):
        return _STORED.validate_json(memo.read_bytes())
    backbone: Backbone = family_module(name).describe(name, weights, size)
    with suppress(OSError):
        write_text(memo, _STORED.dump_json(backbone).decode())
    return backbone
