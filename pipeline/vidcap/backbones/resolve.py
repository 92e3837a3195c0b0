"""From a feature's settings to its recipe. torch is loaded only the first time that one is seen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType

from pydantic import TypeAdapter, ValidationError

from vidcap.backbones.weights import (
    SHARD_INDEX,
    SINGLE_FILE,
    NotDownloaded,
    fetch,
    fetch_with_checksum,
    local_copy,
    manually_downloaded,
    shards,
)
from vidcap.catalog.backbones import BACKBONES, PIXELS, Backbone, family_of
from vidcap.catalog.preprocess import Preprocess
from vidcap.config.sections import Feature
from vidcap.store.recipe import IMPORTED, Recipe
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import FileMemo, digest, write_text
from vidcap.support.paths import scratch, user_path
from vidcap.support.plugins import MissingPlugin
from vidcap.support.progress import note

_LIBRARIES = {"timm_model": "timm", "hf": "transformers", "c3d": "vidcap"}
_STORED = TypeAdapter(Backbone)
_HF_FILES = ("config.json", "preprocessor_config.json")
# Raised by hand when a fix to `precision.py`, or to `int8/`, changes the numbers.
_PRECISION_REVISIONS = {"auto": 1, "int8": 0}


@dataclass(frozen=True)
class Extractable:
    """A recipe, with the weights that it names."""

    recipe: Recipe
    weights: Path | None
    layers: tuple[str, ...]  # all that the backbone has
    embeds_text: bool = False  # in the space of the recipe's features


def family_module(backbone: str) -> ModuleType:
    return import_module(f"vidcap.backbones.{family_of(backbone)}")


def local_weights(feature: Feature) -> Path | None:
    """The file that the feature's `weights` names, if it names one."""
    if feature.weights_path is None:
        return None
    path = user_path(feature.weights_path)
    if path.is_dir():
        is_sharded = (path / SHARD_INDEX).is_file() and not (path / SINGLE_FILE).is_file()
        path /= SHARD_INDEX if is_sharded else SINGLE_FILE
    if not path.is_file():
        raise VidcapError(f"weights: no such file: {path}. Give a path, pretrained or random")
    if absent := [shard.name for shard in shards(path) if not shard.is_file()]:
        raise VidcapError(f"weights: {path} names {some(absent)}, which its folder lacks")
    return path


def checksum(path: Path) -> str:
    """The SHA-256 of a file or, for a shard index, of its shards' checksums."""
    with FileMemo(scratch() / "weights.json") as memo:
        of_shards = [memo.get(shard) for shard in shards(path)]
        return digest(of_shards) if of_shards else memo.get(path)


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


def embeds_text(feature: Feature) -> bool:
    """Whether captions can be compared with the feature's vectors."""
    is_candidate = family_of(feature.backbone) == "hf" and feature.weights != "random"
    return is_candidate and feature.layer == "pool" and describe(feature).embeds_text


def resolve(feature: Feature) -> Extractable:
    backbone = describe(feature)
    weights, identity = _weights(feature, backbone)
    if backbone.caveat and feature.weights != "random":
        note(f"warning: {backbone.caveat}")
    layer = backbone.layer(feature.layer)
    precision = feature.precision if backbone.is_network else None
    if precision == "int8" and not (backbone.preprocess and backbone.preprocess.window == 1):
        raise VidcapError(
            f"int8 is for backbones of single frames: give {feature.backbone} precision: auto"
        )
    recipe = Recipe(
        backbone=feature.backbone,
        layer=layer,
        weights=identity,
        frames=feature.frames,
        grid=feature.grid if layer in backbone.maps else None,
        decoder=feature.decoder if backbone.preprocess else None,
        preprocess=backbone.preprocess and _adjusted(backbone.preprocess, feature),
        precision=precision,
        revision=_revision(backbone, precision),
    )
    return Extractable(recipe, weights, backbone.layers, embeds_text(feature))


def recover(recipe: Recipe, files: Sequence[Path]) -> Extractable:
    """Find the weights that a recipe was made with: among `files`, or else the published ones."""
    if recipe.backbone == PIXELS:
        return Extractable(recipe, None, ())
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
            if backbone.manual_download and choice == "pretrained":
                fetch_with_checksum(backbone.manual_download, str(recipe.weights))
            path, identity = _weights(feature, backbone)
        except MissingPlugin:
            raise
        except VidcapError as error:
            cause = error.cause if isinstance(error, NotDownloaded) else str(error)
            continue
        if backbone.family == "custom":
            cause = "its code, the modules beside it that it imports, or its weights have changed"
        if identity == recipe.weights or has_first_release_checksum(recipe, path):
            recipe = _as_computed_now(recipe, backbone)
            return Extractable(recipe, path, backbone.layers, embeds_text(feature))
    raise VidcapError(
        f"it needs the {recipe.backbone} weights with SHA-256 {recipe.weights}, but {cause}. "
        "Give that file with --weights"
    )


def has_first_release_checksum(recipe: Recipe, weights: Path | None) -> bool:
    """Whether a recipe names a user's unchanged backbone as the first release did."""
    if family_of(recipe.backbone) != "custom":
        return False
    checksum = family_module(recipe.backbone).first_release_checksum(recipe.backbone, weights)
    return bool(checksum == recipe.weights)


def _revision(backbone: Backbone, precision: str | None) -> int:
    return backbone.revision + _PRECISION_REVISIONS.get(precision or "", 0)


def _as_computed_now(recipe: Recipe, backbone: Backbone) -> Recipe:
    """The recipe that gives a trained model its features. It warns if none gives them exactly."""
    current = _revision(backbone, recipe.precision)
    if recipe.revision == current:
        return recipe
    is_revision_1 = recipe.revision == _revision(replace(backbone, revision=1), recipe.precision)
    if is_revision_1 and recipe.layer in backbone.revision_1_layers:
        return recipe.model_copy(update={"layer": backbone.revision_1_layers[recipe.layer]})
    note(
        f"warning: the model was trained on revision {recipe.revision} of {recipe.backbone}'s "
        f"features, and this vidcap computes revision {current}, whose numbers differ. Its "
        "captions may be worse: train it again, or use the vidcap that trained it"
    )
    return recipe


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
    path = path or _published_weights(feature.backbone, backbone)
    sha256 = checksum(path)
    if backbone.repacks and sha256 == backbone.repacks.sha256:
        return path, backbone.repacks.original_sha256
    return path, sha256


def _published_weights(name: str, backbone: Backbone) -> Path:
    if backbone.repacks and (original := local_copy(backbone.repacks.original)):
        return original
    if backbone.manual_download:
        return manually_downloaded(backbone.manual_download)
    if backbone.source is None:
        raise VidcapError(f"{name} has no published weights: set weights: PATH")
    if backbone.family == "hf":
        for file in _HF_FILES:
            fetch(backbone.source.replace(SINGLE_FILE, file))
    return fetch(backbone.source)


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
    code = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob(f"{family}*.py"))]
    memo = scratch() / "backbones" / f"{digest([name, size, version, files, code])[:32]}.json"
    with suppress(OSError, ValidationError):
        return _STORED.validate_json(memo.read_bytes())
    backbone: Backbone = family_module(name).describe(name, weights, size)
    with suppress(OSError):
        write_text(memo, _STORED.dump_json(backbone).decode())
    return backbone
