"""The work cache: each video's file, made once, under a key of its content and its recipe.

Files appear whole or not at all, never change, and the first writer wins. So any number of
processes, users and machines share a cache with no coordination.
"""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vidcap.store.entry import Content, EntryDigest, read_digest
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError
from vidcap.support.files import temporary_beside
from vidcap.support.locks import locked
from vidcap.support.paths import scratch, user_path
from vidcap.support.progress import tracked


def link_or_copy(source: Content, target: Path) -> None:
    if isinstance(source, bytes):
        target.write_bytes(source)
        return
    try:
        os.link(source.resolve(), target)
    except OSError:  # another file system, or another user's file
        shutil.copyfile(source, target)


class WorkCache:
    def __init__(self, folder: Path | None = None) -> None:
        """The cache in `folder`, or in `VIDCAP_CACHE`, or in the workspace."""
        named = os.environ.get("VIDCAP_CACHE")
        self.is_shared = folder is None and bool(named)
        self.folder = folder or (user_path(named) if named else scratch() / "cache")
        self._locks = self.folder / "locks"

    def path(self, recipe: Recipe, video: str) -> Path:
        return self.folder / "features" / recipe.key / video[:2] / f"{video}.h5"

    def failure_file(self, video: str) -> Path:
        """Why a video was skipped, for those who have a store but not that video."""
        return self.folder / "skipped" / f"{video}.txt"

    def find(self, recipe: Recipe, video: str) -> EntryDigest | None:
        """The entry's checksum and shape. A damaged entry is removed, so that it is made again."""
        path = self.path(recipe, video)
        if not path.exists():
            return None
        entry_digest = read_digest(path)
        if entry_digest is None:
            with self._writing(path):
                path.unlink(missing_ok=True)
        return entry_digest

    def put(self, path: Path, content: Content) -> None:
        """Publish bytes, or a link to a file, unless someone else was first."""
        temporary = temporary_beside(path)
        with self._writing(path):
            try:
                link_or_copy(content, temporary)
                with suppress(PermissionError):  # a link to another user's file
                    temporary.chmod(0o444)
                self._publish(temporary, path)
            finally:
                temporary.unlink(missing_ok=True)

    def keep(self, path: Path, content: bytes) -> None:
        """`put`, in place of a damaged file. A read-only cache only costs time."""
        with suppress(VidcapError, OSError):
            path.unlink(missing_ok=True)
            self.put(path, content)

    def videos(self, recipe: Recipe) -> set[str]:
        """The keys of the videos that have an entry, which may be damaged."""
        folders = os.walk(self.path(recipe, "00").parents[1], followlinks=True)
        return {name.removesuffix(".h5") for _, _, names in folders for name in names}

    def adopt(
        self,
        store: FeatureStore,
        damaged: Collection[str] = (),
        may_copy: bool = True,
        kept_videos: Mapping[str, str] = {},
    ) -> None:
        """Take in a store's entries. They are checked when they are next wanted.

        A shard's can only be copied, so they are left there while their clips are in
        `kept_videos`: the video of each id that the store is going to keep.
        """
        cached, entries = self.videos(store.recipe), store.index.entries.items()
        uncached = {
            id: (entry.video, entry)
            for id, entry in entries
            if entry.video and entry.video not in cached and not entry.rows and id not in damaged
        }
        in_place = {id for id, (video, _) in uncached.items() if kept_videos.get(id) == video}
        wanted = {video for id, video in kept_videos.items() if id not in in_place}  # as by a copy
        lacking = {
            video: id
            for id, (video, entry) in uncached.items()
            if not entry.shard or (may_copy and (id not in in_place or video in wanted))
        }
        for video, id in tracked(f"caching {store.folder}", lacking.items()):
            file = store.path(id)
            if file.exists() and (may_copy or self.can_link(file)):
                self.put(self.path(store.recipe, video), store.content(id))

    def can_link(self, file: Path) -> bool:
        """Whether putting that file in the cache would take no room."""
        status = file.stat()
        return (
            status.st_dev == self.nearest_folder().stat().st_dev and status.st_uid == os.geteuid()
        )

    def nearest_folder(self) -> Path:
        """The cache or, before it exists, the folder that it will be made in."""
        return next(folder for folder in (self.folder, *self.folder.parents) if folder.exists())

    def require_writable(self, recipe: Recipe) -> None:
        """Fail now, not after the first video."""
        probe = temporary_beside(self.path(recipe, "00").parent)
        with self._writing(probe):
            probe.touch()
            probe.unlink()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep `vidcap store prune` away for the length of the block."""
        with ExitStack() as held:
            with suppress(OSError):  # a cache that cannot be written is still read
                self._make_folder(self._locks)
                with locked(self._locks / "all.lock", f"{self.folder} is being pruned", wait=True):
                    held.enter_context(locked(self._locks / f"run-{secrets.token_hex(8)}.lock", ""))
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Each run has a lock of its own, which it takes while it holds `all.lock`."""
        with ExitStack() as held:
            with suppress(OSError):
                self._make_folder(self._locks)
            if os.access(self._locks, os.W_OK):  # else this user cannot change the cache either
                busy = f"an extraction is using {self.folder}: try when it ends"
                held.enter_context(locked(self._locks / "all.lock", busy))
                for run in self._locks.glob("run-*.lock"):
                    held.enter_context(locked(run, busy))
            yield

    @staticmethod
    def _publish(temporary: Path, path: Path) -> None:
        try:
            os.link(temporary, path)
        except OSError:  # it exists, or this file system has no hard links
            if not path.exists():
                temporary.replace(path)

    @contextmanager
    def _writing(self, path: Path) -> Iterator[None]:
        try:
            self._make_folder(path.parent)
            yield
        except OSError as error:
            raise VidcapError(
                f"cannot write to the work cache {self.folder}: {error.strerror}. Finished videos "
                "are kept there; make room or allow writing, or point VIDCAP_CACHE elsewhere"
            ) from None

    def _make_folder(self, folder: Path) -> None:
        """Make it with the cache's own permissions, whatever the user's umask."""
        if folder.is_dir():
            return
        if folder == self.folder:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
            return
        self._make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
            folder.chmod(self.folder.stat().st_mode & 0o7777)
