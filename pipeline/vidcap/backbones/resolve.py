"""From a feature's settings to its recipe. torch is loaded only the first time that one is seen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType

from pydantic import TypeAdapter

from vidcap.backbones.weights import (
    SHARD_INDEX,
    SINGLE_FILE,
    NotDownloaded,
    at_commit,
    commit_of,
    fetch,
    fetch_processor,
    fetch_with_checksum,
    hub_source,
    local_copy,
    manually_downloaded,
    processor_files,
    shards,
)
from vidcap.catalog.backbones import BACKBONES, Backbone, family_of
from vidcap.catalog.preprocess import Preprocess
from vidcap.catalog.revisions import REVISIONS
from vidcap.config.sections import Feature
from vidcap.store.recipe import IMPORTED, Recipe
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import digest, file_digest
from vidcap.support.memo import Memo
from vidcap.support.paths import user_path
from vidcap.support.plugins import MissingPlugin

_LIBRARIES = {"timm_model": "timm", "hf": "transformers", "c3d": "vidcap"}
_STORED = TypeAdapter(Backbone)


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
    with Memo[str]("weights") as memo:
        of_shards = [memo.of_file(shard, file_digest) for shard in shards(path)]
        return digest(of_shards) if of_shards else memo.of_file(path, file_digest)


def content_checksum(feature: Feature) -> str | None:
    """Of the local files that the feature's `weights` names, if it names any."""
    weights = local_weights(feature)
    if weights is None:
        return None
    return digest([checksum(weights), _config_checksum(feature.backbone, weights)])


def describe(feature: Feature) -> Backbone:
    """The feature's backbone, checked to have its layer. No weights are downloaded."""
    backbone = _described(feature)
    if not backbone.is_crop_reproduced:
        raise VidcapError(
            f"vidcap cannot resize and crop frames as the image processor of {feature.backbone} "
            "does, so its features would differ from transformers'. Choose another checkpoint, or "
            "wrap this one as a module:factory backbone"
        )
    if feature.window_fps and (backbone.input != "frames" or backbone.takes_single_frames):
        raise VidcapError(
            f"window_fps is for video networks, and {feature.backbone} is not one. To sample by "
            "time, set fps"
        )
    return backbone


def with_commit(feature: Feature, recorded: str | None = None) -> Feature:
    """The feature with the commit of its weights, if they are on the hub."""
    if feature.weights != "pretrained":
        return feature.model_copy(update={"commit": None})
    if feature.commit:
        return feature
    if family_of(feature.backbone) == "hf":  # it cannot be described without a commit
        source: str | None = hub_source(feature.backbone.removeprefix("hf:"))
    else:
        source = _described(feature).source
    return feature.model_copy(update={"commit": source and commit_of(source, recorded)})


def embeds_text(feature: Feature) -> bool:
    """Whether captions can be compared with the feature's vectors."""
    is_candidate = family_of(feature.backbone) == "hf" and feature.weights != "random"
    return is_candidate and feature.layer == "pool" and _described(feature).embeds_text


def resolve(feature: Feature) -> Extractable:
    feature = with_commit(feature)
    backbone = describe(feature)
    weights, identity = _weights(feature, backbone)
    layer = backbone.layer(feature.layer)
    precision = feature.precision if backbone.is_network else None
    if precision == "int8" and not backbone.takes_single_frames:
        raise VidcapError(
            f"int8 is for backbones of single frames: give {feature.backbone} precision: auto"
        )
    recipe = Recipe(
        backbone=backbone.right_name or feature.backbone,
        layer=layer,
        weights=identity,
        config=_config_checksum(feature.backbone, weights),
        commit=feature.commit,
        frames=None if feature.fps else feature.frames,
        fps=feature.fps,
        grid=backbone.grid(layer, feature.grid),
        decoder=feature.decoder if backbone.preprocess else None,
        preprocess=backbone.preprocess and _adjusted(backbone.preprocess, feature),
        sound_window=backbone.sound_window,
        precision=precision,
    )
    recipe = with_revisions(recipe, backbone.has_tokens)
    return Extractable(recipe, weights, backbone.layers, embeds_text(feature))


def with_revisions(recipe: Recipe, has_tokens: bool) -> Recipe:
    """The recipe with the revisions of the code that computes it now."""
    runner = "int8" if recipe.precision == "int8" else "runner"
    rounds_tokens = runner == "int8" and has_tokens
    revisions = {
        "revision": REVISIONS[family_of(recipe.backbone)],
        "decoder_revision": REVISIONS["frame_decoder" if recipe.preprocess else "sound_decoder"],
        "runner_revision": REVISIONS[runner] if recipe.precision and recipe.preprocess else None,
        "token_rounding_revision": REVISIONS["int8_tokens"] if rounds_tokens else None,
    }
    return recipe.model_copy(update=revisions)


def recover(recipe: Recipe, files: Sequence[Path]) -> Extractable:
    """Find the weights that a recipe was made with: among `files`, or else the published ones."""
    if recipe.backbone == IMPORTED:
        raise VidcapError(
            "it was imported, so vidcap cannot compute it for a new video. Extract those features "
            "with the program that made them and add the video to the data set's test split"
        )
    size = recipe.preprocess.view.crop if recipe.preprocess else None
    published = Feature(
        backbone=recipe.backbone, layer=str(recipe.layer), size=size, commit=recipe.commit
    )
    paths = [str(path.absolute()) for path in files]
    cause = "they are not the published ones"
    for choice in ["random"] if recipe.weights == "random" else [*paths, "pretrained"]:
        try:
            feature = with_commit(published.model_copy(update={"weights": choice}))
            backbone = _described(feature)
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
        if identity == recipe.weights or _has_first_release_checksum(recipe, path):
            if recipe.config in (None, _config_checksum(recipe.backbone, path)):
                recipe = _as_computed_now(recipe, backbone).model_copy(
                    update={"commit": feature.commit}
                )
                return Extractable(recipe, path, backbone.layers, embeds_text(feature))
            raise VidcapError(
                f"config.json or the processor's file beside {path} is not the one that the model "
                "was trained with. Give the folder as it was then with --weights"
            )
    raise VidcapError(
        f"it needs the {recipe.backbone} weights with SHA-256 {recipe.weights}, but {cause}. "
        "Give that file with --weights"
    )


def _described(feature: Feature) -> Backbone:
    name, weights = feature.backbone, local_weights(feature)
    family = family_of(name)
    if family == "custom":
        backbone: Backbone = family_module(name).describe(name, weights, feature.size)
    elif name in BACKBONES and not (family == "c3d" and weights):
        backbone = BACKBONES[name]
    else:
        if family == "hf" and (commit := with_commit(feature).commit):
            name = f"{name.partition('@')[0]}@{commit}"
        backbone = _remembered(name, weights, feature.size)
    backbone.layer(feature.layer)
    if backbone.source and feature.commit:
        return replace(backbone, source=at_commit(backbone.source, feature.commit))
    return backbone


def _has_first_release_checksum(recipe: Recipe, weights: Path | None) -> bool:
    """Whether a recipe names a user's unchanged backbone as the first release did."""
    if family_of(recipe.backbone) != "custom":
        return False
    checksum = family_module(recipe.backbone).first_release_checksum(recipe.backbone, weights)
    return bool(checksum == recipe.weights)


def _as_computed_now(recipe: Recipe, backbone: Backbone) -> Recipe:
    """The recipe that gives a trained model features that mean what they did in its training.

    A fix to the decoder or the runner is no obstacle: the same network then sees the file rightly.
    """
    trained_on, current = recipe.revision or 1, REVISIONS[backbone.family]
    if recipe.decoder_revision is None and recipe.precision == "auto":
        trained_on = max(1, trained_on - 1)  # early recipes added one for a fix to half precision
    if trained_on == current:
        return recipe
    if trained_on == 1 and recipe.layer in backbone.revision_1_layers:
        return recipe.model_copy(update={"layer": backbone.revision_1_layers[recipe.layer]})
    raise VidcapError(
        f"it was trained on revision {trained_on} of {recipe.backbone}'s features, and this vidcap "
        f"computes revision {current}, whose numbers differ. Train it again, or use the vidcap "
        "that trained it"
    )


def _config_checksum(name: str, weights: Path | None) -> str | None:
    if family_of(name) != "hf" or weights is None:
        return None
    config = weights.with_name("config.json")
    if not config.is_file():  # transformers says so, when it is loaded
        return None
    processors = [path for path in processor_files(config) if path.is_file()]
    return digest([checksum(path) for path in (config, *processors[:1])])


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
        fetch_processor(backbone.source.removeprefix("hf://").removesuffix(f"/{SINGLE_FILE}"))
    return fetch(backbone.source)


def _adjusted(preprocess: Preprocess, feature: Feature) -> Preprocess:
    return replace(
        preprocess,
        view=preprocess.view.at_size(feature.size or preprocess.view.crop),
        mean=feature.mean or preprocess.mean,
        std=feature.std or preprocess.std,
        bgr=preprocess.bgr if feature.bgr is None else feature.bgr,
        window_fps=feature.window_fps or preprocess.window_fps,
    )


def _remembered(name: str, weights: Path | None, size: int | None) -> Backbone:
    """What the family's module says of it. Asking that loads torch, so the answer is kept."""
    files = weights and [checksum(weights), _config_checksum(name, weights)]

    def described() -> str:
        return _STORED.dump_json(family_module(name).describe(name, weights, size)).decode()

    with Memo[str]("backbones", version=_version_of(family_of(name))) as memo:
        return _STORED.validate_json(memo.get(digest([name, size, files]), described))


@cache
def _version_of(family: str) -> str:
    """Of all that decides a description: the family's library, and vidcap's own code."""
    library = ""
    with suppress(metadata.PackageNotFoundError):  # the family's module says what to install
        library = metadata.version(_LIBRARIES[family])
    package = Path(__file__).parents[1]
    sources = [*package.glob("backbones/*.py"), *package.glob("catalog/*.py")]
    return digest([library, *map(file_digest, sorted(sources))])
