"""Looking after existing stores and models before DVC gets to delete or trust them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from vidcap.backbones.resolve import with_revisions
from vidcap.config.params import Params
from vidcap.config.sections import Feature
from vidcap.planning.layout import FEATURES, MODELS, TRAINED
from vidcap.planning.spare_stores import keep_spare, remove_spare
from vidcap.store.cache import WorkCache
from vidcap.store.damage import damaged_files
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import IMPORTED
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import FileMemo
from vidcap.support.manifest import MANIFEST, is_damaged
from vidcap.support.paths import scratch
from vidcap.support.progress import note


def stores_on_disk() -> Iterator[FeatureStore]:
    for index in sorted(FEATURES.glob(f"*/{INDEX}")):
        with suppress(VidcapError):  # DVC sees a changed index for itself
            yield FeatureStore(index.parent)


def require_videos_of_outdated_stores(params: Params, absent: Collection[str]) -> None:
    """DVC would delete such a store, and its stage could not make it again."""
    for store in stores_on_disk() if absent else ():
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


def safeguard(
    store: FeatureStore,
    earlier: Mapping[str, str],
    videos: Mapping[str, str],
    is_named: bool,
    is_stale: bool,
) -> None:
    """Keep a store's entries from DVC, and remove damaged files so that its stage runs.

    A pulled store's features exist nowhere else on this machine. They are always linked into the
    work cache. Where that takes a copy, it waits until the stage is about to run. `earlier` is the
    list that the store was made from, and `videos` the new one. `is_stale` is for its settings.
    """
    damaged = damaged_files(store) if is_named else set()  # no stage would mend any other
    staying = videos if keep_spare(store) else {}
    will_run = is_stale or bool(damaged) or videos != earlier
    with suppress(VidcapError):  # a read-only cache: `extract` says so if it matters
        (cache := WorkCache()).adopt(store, damaged, will_run, staying)
        for id in store.index.skipped.keys() & earlier.keys():
            cache.put(cache.failure_file(earlier[id]), store.index.skipped[id].encode())
    if damaged:
        note(
            f"{store.folder}: {len(damaged)} damaged or missing ({some(sorted(damaged))}): mending"
        )
        _discard([store.folder / name for name in damaged])
        remove_spare(store.folder.name)  # a damaged file that came back would stop `dvc pull`
        keep_spare(store)


def discard_damaged_models(experiments: Iterable[str]) -> None:
    """Remove damaged files from model folders, so that their stages run."""
    with FileMemo(scratch() / "models.json") as memo:
        for folder in (parent / name for name in experiments for parent in (TRAINED, MODELS)):
            if damaged := [path for path in folder.glob("*") if is_damaged(path, memo.get)]:
                note(f"{some(map(str, damaged))} is damaged: mending")
                _discard([*damaged, folder / MANIFEST])  # the damage may be in the manifest itself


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
