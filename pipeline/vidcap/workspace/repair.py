"""`vidcap store verify`: naming damage and, when asked, repairing it.

A damaged file may hold the last copy of what is intact, so it is set aside, and never deleted.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from vidcap.config.params import load_params
from vidcap.planning import layout
from vidcap.planning.outputs import locked_output, locked_stages
from vidcap.planning.protection import damaged_model_files
from vidcap.planning.spare_stores import keep_spare
from vidcap.reading.names import without_span
from vidcap.store.cache import WorkCache, link_or_copy
from vidcap.store.damage import damaged_ids, forget_verification
from vidcap.store.entry import EntryDigest, read_digest
from vidcap.store.index import DAMAGED, INDEX
from vidcap.store.reader import FeatureStore
from vidcap.store.rows import part_of
from vidcap.store.writer import Item, finish_store, only_writer, write_entries
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import file_digest, read_json, replacing
from vidcap.support.manifest import MANIFEST
from vidcap.support.paths import scratch
from vidcap.support.progress import note, tracked


def verify_workspace(repair: bool) -> bool:
    """Whether no damage is left in its models and stores."""
    damaged = damaged_model_files(load_params(layout.PARAMS).experiments, file_digest)
    for path in damaged:
        print(f"damaged: {path}")
    for folder in sorted({path.parent for path in damaged}) if repair else ():
        # The damage may be in the manifest itself.
        names = {MANIFEST, *(path.name for path in damaged if path.parent == folder)}
        for path in (*_restore(folder, names), *(folder / name for name in names)):
            path.unlink(missing_ok=True)
        note(f"`dvc repro` makes {folder} again")
    stores = sorted(index.parent for index in layout.FEATURES.glob(f"*/{INDEX}"))
    are_sound = [verify_store(folder, repair) for folder in stores]
    return all(are_sound) and (repair or not damaged)


def verify_store(folder: Path, repair: bool) -> bool:
    """Whether no damage is left in it."""
    try:
        store = FeatureStore(folder)
    except VidcapError:
        if not (repair and (folder / INDEX).is_file()):
            raise
        with _in_its_workspace(folder) as inside, only_writer(inside):
            for path in _restore(inside, {INDEX}):
                path.unlink()
        store = FeatureStore(folder)
    damaged = [*store.damaged(tracked("verifying", store))]
    if not damaged:
        print(f"all {len(store)} entries are intact in {folder}")
        return True
    for id in damaged:
        print(f"damaged: {id} ({store.path(id)})")
    with _in_its_workspace(folder) as inside:
        forget_verification()
        if repair:
            _repair(inside)
    return repair


@contextmanager
def _in_its_workspace(folder: Path) -> Iterator[Path]:
    """Go there, if it has one, and give the folder's path from there."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 - `data` may be a link to another disk
    workspace = next((parent for parent in folder.parents if (parent / ".dvc").is_dir()), None)
    with chdir(workspace or Path()):
        yield folder.relative_to(workspace) if workspace else folder


def _repair(folder: Path) -> None:
    with only_writer(folder):
        store = FeatureStore(folder)  # another command may have changed it meanwhile
        damaged = damaged_ids(store)
        damaged_copies = _restore(folder, {store.path(id).name for id in damaged})
        lost = _rewrite(store, {*store.damaged(damaged)})
        for path in damaged_copies:  # only now, since the store's files may be links to them
            path.unlink(missing_ok=True)
    if folder.parent == layout.FEATURES:
        keep_spare(FeatureStore(folder))
    note(f"{folder}: {len(damaged) - len(lost)} mended, {len(lost)} taken out")
    if lost:
        note(f"no sound copy of {some(sorted(lost))} is here: extract or import them again")
    if lost and folder.parent == layout.FEATURES:
        stage = f"extract@{folder.name}"
        note(
            f"`dvc repro` does that. Without their source, `dvc pull --force {stage}` brings them "
            f"back from a remote, and `dvc commit --force {stage}` goes on without them"
        )


def _rewrite(store: FeatureStore, damaged: Collection[str]) -> set[str]:
    """Write the store again, mended from the work cache. Return the ids that are lost."""
    cache, items, spans = WorkCache(), {}, {}
    for id, entry in store.index.entries.items():
        if entry.rows:
            spans[id] = entry.rows
        elif id not in damaged:
            items[id] = Item(entry)
        elif entry.video:
            cached = cache.path(store.recipe, entry.video)
            if read_digest(cached) == (expected := EntryDigest(entry.checksum, entry.shape)):
                items[id] = Item.new(id, cached, expected, entry.video)
    entries = write_entries(store.folder, items, items.__getitem__, f"writing {store.folder}")
    for id, rows in spans.items():
        whole = without_span(id)
        if whole in entries and (id not in damaged or whole in damaged):
            entries[id] = part_of(entries[whole], rows)
    lost = dict.fromkeys(store.keys() - entries.keys(), DAMAGED)
    finish_store(store.folder, store.recipe, entries, {**store.index.skipped, **lost})
    return set(lost)


def _restore(folder: Path, names: Collection[str]) -> list[Path]:
    """Set these files aside, and put DVC's copies in their place where those are sound.

    Return DVC's damaged copies, which it would bring back.
    """
    (parent := scratch() / "damaged").mkdir(parents=True, exist_ok=True)
    aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}-", dir=parent))
    note(f"the damaged files of {folder} are kept in {aside}")
    with_index, damaged_copies = {*names, INDEX}, []  # the damage may be in the index itself
    for name in with_index:
        if (folder / name).exists():
            link_or_copy(folder / name, aside / name)
    for name, copy, md5 in _in_dvc_cache(folder):
        if name not in with_index or not copy.exists():
            continue
        with copy.open("rb") as content:
            is_sound = hashlib.file_digest(content, "md5").hexdigest() == md5
        if not is_sound:
            damaged_copies.append(copy)
        elif name in names:
            with replacing(folder / name) as temporary:
                shutil.copyfile(copy, temporary)
    return damaged_copies


def _in_dvc_cache(folder: Path) -> list[tuple[str, Path, str]]:
    """Each file's name, copy and MD5, by `dvc.lock` and the layout that DVC's manual gives."""
    record = locked_output(folder, locked_stages())
    if "md5" not in record:
        return []
    command = [sys.executable, "-m", "dvc", "cache", "dir"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise VidcapError(f"`dvc cache dir` failed: {answer.stderr.strip()}")

    def cached(md5: str) -> Path:
        return Path(answer.stdout.strip(), "files/md5", md5[:2], md5[2:])

    files = read_json(listing) if (listing := cached(record["md5"])).exists() else ()
    return [(file["relpath"], cached(file["md5"]), file["md5"]) for file in files]
