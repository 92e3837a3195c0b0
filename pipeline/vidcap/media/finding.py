"""Finding video files."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from vidcap.support.errors import VidcapError

SUFFIXES = frozenset(
    [
        ".3gp",
        ".asf",
        ".avi",
        ".divx",
        ".flv",
        ".gif",
        ".m2ts",
        ".m4v",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpeg",
        ".mpg",
        ".mts",
        ".mxf",
        ".ogv",
        ".ts",
        ".vob",
        ".webm",
        ".wmv",
        ".y4m",
    ]
)


def without_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and (dot + suffix).lower() in SUFFIXES else name


def files_under(folder: Path, suffixes: Iterable[str] = SUFFIXES) -> list[Path]:
    """Files with those suffixes at any depth, through links, leaving out what is hidden."""
    wanted = tuple(suffixes)
    paths, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        paths += [
            Path(parent, n) for n in sorted(names) if n[0] != "." and n.lower().endswith(wanted)
        ]
    return paths


def videos_at(path: Path) -> list[Path]:
    """The file itself, or the videos in the folder."""
    if not path.exists():
        raise VidcapError(f"{path}: no such file or folder")
    files = files_under(path) if path.is_dir() else [path]
    if not files:
        raise VidcapError(f"{path} holds no videos ({' '.join(sorted(SUFFIXES))})")
    return files


def named_videos(paths: Iterable[Path]) -> dict[str, Path]:
    """The videos at `paths`, by id: the path below the folder given, without its suffix."""
    videos: dict[str, Path] = {}
    for path in paths:
        for file in videos_at(path):
            name = file.relative_to(path).as_posix() if path.is_dir() else file.name
            other = videos.setdefault(without_suffix(unicodedata.normalize("NFC", name)), file)
            if other.resolve() != file.resolve():
                raise VidcapError(f"{other} and {file} would have the same id: rename one")
    return videos
