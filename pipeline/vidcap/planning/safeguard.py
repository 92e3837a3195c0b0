"""Looking after existing stores and models before DVC gets to delete or trust them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from vidcap.backbones.resolve import with_revisions
from vidcap.config.params import Params
from vidcap.config.sections import Feature
from vidcap.planning.layout import FEATURES, MODELS, TRAINED
from vidcap.store.cache import WorkCache
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import IMPORTED
from vidcap.store.writer import adopt
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import FileMemo
from vidcap.support.manifest import MANIFEST, is_damaged
from vidcap.support.paths import scratch
from vidcap.support.progress import note

_MEMO = "verified.json"


def stores_on_disk() -> Iterator[FeatureStore]:
    for index in sorted(FEATURES.glob(f"*/{INDEX}")):
        with suppress(VidcapError):  # DVC sees a changed index for itself
            yield FeatureStore(index.parent)


def forget_verification() -> None:
    """Make the next `prepare` read every entry again, even those that look untouched."""
    (scratch() / _MEMO).unlink(missing_ok=True)


def require_videos_of_outdated_stores(params: Params, absent: Collection[str]) -> None:
    """DVC would delete such a store, and its stage could not make it again."""
    for store in stores_on_disk():
        name, lacking = store.folder.name, [id for id in absent if id in store]
        is_extracted = isinstance(params.features.get(name), Feature)
        if not (lacking and is_extracted) or store.recipe.backbone == IMPORTED:
            continue
        if with_revisions(store.recipe) != store.recipe:
            raise VidcapError(
                f"{store.folder} was made before a fix to vidcap, and making it again needs videos "
                f"that are not here ({some(lacking)}). Add them, or pull after someone who has "
                "them has upgraded and pushed. To go on with these features, copy the folder "
                f"elsewhere (cp -rL) and set features.{name}: {{import: FOLDER}}"
            )


def safeguard(store: FeatureStore, videos: Mapping[str, str], is_stale: bool) -> None:
    """Keep a store's entries in the work cache.

    A pulled store's features exist nowhere else on this machine. They are always linked into the
    cache. Where that takes a copy, it waits until the stage is about to run. `videos` is the
    list that the store was made from.
    """
    with suppress(VidcapError):  # a read-only cache: `extract` says so if it matters
        adopt(store, cache := WorkCache(), may_copy=is_stale)
        for id in store.index.skipped.keys() & videos.keys():
            cache.put(cache.failure_file(videos[id]), store.index.skipped[id].encode())


def discard_damaged_entries(store: FeatureStore) -> bool:
    """Remove damaged entries, so that their stage runs. Return whether there were any."""
    with FileMemo(scratch() / _MEMO, by_change_time=False) as memo:
        damaged = [id for id in store if not _is_sound(store, id, memo)]
    if damaged:
        note(f"{store.folder}: {len(damaged)} damaged or missing ({some(damaged)}): mending")
        _discard([store.path(id) for id in damaged])
    return bool(damaged)


def discard_damaged_models(experiments: Iterable[str]) -> None:
    """Remove damaged files from model folders, so that their stages run."""
    with FileMemo(scratch() / "models.json") as memo:
        for folder in (parent / name for name in experiments for parent in (TRAINED, MODELS)):
            if damaged := [path for path in folder.glob("*") if is_damaged(path, memo.get)]:
                note(f"{some(map(str, damaged))} is damaged: mending")
                _discard([*damaged, folder / MANIFEST])  # the damage may be in the manifest itself


def _is_sound(store: FeatureStore, id: str, memo: FileMemo) -> bool:
    try:
        return memo.get(store.path(id), lambda _: str(store.is_intact(id))) == "True"
    except FileNotFoundError:
        return False


def _discard(paths: list[Path]) -> None:
    """Remove files, and the objects in DVC's cache that they are links to: DVC trusts those."""
    present = [path for path in paths if path.exists()]
    inodes = {(status.st_dev, status.st_ino) for status in map(Path.stat, present)}
    if present:
        from dvc.repo import Repo

        with Repo() as repo:
            dvc_cache = repo.cache.local
            for cached in [Path(dvc_cache.oid_to_path(checksum)) for checksum in dvc_cache.all()]:
                if ((status := cached.stat()).st_dev, status.st_ino) in inodes:
                    cached.unlink()
    for path in paths:
        path.unlink(missing_ok=True)
