"""Looking after existing stores and models before DVC gets to delete or trust them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from vidcap.backbones.resolve import describe, with_revisions
from vidcap.config.params import Params
from vidcap.config.sections import Feature
from vidcap.planning.layout import MODELS, TRAINED, stores_on_disk
from vidcap.planning.spare_stores import keep_spare
from vidcap.store.cache import WorkCache
from vidcap.store.damage import damaged_ids
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import IMPORTED
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import file_digest
from vidcap.support.manifest import is_damaged
from vidcap.support.memo import Memo


def require_videos_of_outdated_stores(params: Params, absent: Collection[str]) -> None:
    """DVC would delete such a store, and its stage could not make it again."""
    for store in stores_on_disk() if absent else ():
        name, lacking = store.folder.name, [id for id in absent if id in store]
        feature, recipe = params.features.get(name), store.recipe
        if not (lacking and isinstance(feature, Feature)) or recipe.backbone == IMPORTED:
            continue
        has_tokens = recipe.rounds_by_token
        if recipe.precision == "int8" and not has_tokens:  # an earlier release's does not say
            with suppress(VidcapError):  # its weights may not be here either
                has_tokens = describe(feature).has_tokens
        if with_revisions(recipe, has_tokens) != recipe:
            raise VidcapError(
                f"{store.folder} was made before a fix to vidcap, and making it again needs videos "
                f"that are not here ({some(lacking)}). Add them, or pull after someone who has "
                "them has upgraded and pushed. To go on with these features, copy the folder "
                f"elsewhere (cp -rL) and set features.{name}: {{import: FOLDER}}"
            )


def protect_store(
    store: FeatureStore,
    earlier: Mapping[str, str],
    videos: Mapping[str, str],
    is_named: bool,
    is_stale: bool,
) -> None:
    """Keep a store's entries from DVC, and stop at a damaged file, which DVC would trust.

    A pulled store's features exist nowhere else on this machine. They are always linked into the
    work cache. Where that takes a copy, it waits until the stage is about to run. `earlier` is the
    list that the store was made from, and `videos` the new one. `is_stale` is for its settings.
    """
    damaged = damaged_ids(store) if is_named else set()  # no stage reads any other
    if in_place := sorted(id for id in damaged if store.path(id).exists()):  # DVC sees to the rest
        raise VidcapError(
            f"{store.folder} has damaged features of {some(in_place)}. Run: "
            f"vidcap store verify --repair {store.folder}"
        )
    kept_ids = videos if keep_spare(store) else {}
    will_run = is_stale or bool(damaged) or videos != earlier
    with suppress(VidcapError):  # a read-only cache: `extract` says so if it matters
        (cache := WorkCache()).adopt(store, damaged, will_run, kept_ids)
        for id in store.index.failures.keys() & earlier.keys():
            cache.put(cache.failure_file(earlier[id]), store.index.skipped[id].encode())


def require_intact_models(experiments: Iterable[str]) -> None:
    with Memo[str]("models") as memo:
        damaged = damaged_model_files(experiments, lambda path: memo.of_file(path, file_digest))
    if damaged:
        raise VidcapError(
            f"{some(map(str, damaged))} is damaged. Run: vidcap store verify --repair"
        )


def damaged_model_files(experiments: Iterable[str], checksum: Callable[[Path], str]) -> list[Path]:
    folders = (parent / name for name in experiments for parent in (TRAINED, MODELS))
    files = (path for folder in folders for path in sorted(folder.glob("*")) if path.exists())
    return [path for path in files if is_damaged(path, checksum)]
