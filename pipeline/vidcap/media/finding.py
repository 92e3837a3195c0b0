"""Finding videos: files, and folders of numbered frames."""

import os
import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from statistics import fmean

from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest, file_stamp

_HASHING = threading.Lock()  # else each thread would hash a long video for its own span

_CONTAINERS = (
    "3g2 3gp 3gpp amv asf avi dav dif divx dv dvr-ms f4v flv gif ivf m2p m2t m2ts m4v mkv mod mov "
    "mp4 mpe mpeg mpg mts mxf nut ogm ogv qt rm rmvb tod trp ts vob vro webm wmv wtv y4m"
)
_BARE_STREAMS = "264 265 h261 h263 h264 h265 h266 hevc m1v m2v mjpeg mjpg mpv obu vc1 vvc"
SUFFIXES = frozenset(f".{name}" for name in f"{_CONTAINERS} {_BARE_STREAMS}".split())
_FRAMES_LOOKED_AT = 100  # to tell whether they are named after videos
_NUMBERED_PICTURE = re.compile(r"(.*?)(\d+)(\D*)\.(?:jpe?g|png|bmp|webp|tiff?|ppm)", re.IGNORECASE)

NOMINAL_RATE = 25  # at which a folder of frames is shown whole, where its own rate is not stated
NO_FRAME_RATE = (
    "it is a folder of frames, so its times depend on how many were taken a second. State that as "
    "frame_rate (in the data set's settings or read_frames) or --frame-rate (vidcap extract), or "
    "join the frames into a video"
)


def without_suffix(name: str) -> str:
    """The name without a video's suffix. `.264` stays, since many ids end in a time."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and (dot + suffix).lower() in SUFFIXES and not suffix.isdigit() else name


def files_under(folder: Path, suffixes: Iterable[str] = SUFFIXES) -> list[Path]:
    """Files with those suffixes at any depth, through links, leaving out what is hidden."""
    wanted = tuple(suffixes)
    return [
        parent / name
        for parent, names in walk(folder)
        for name in names
        if name.lower().endswith(wanted)
    ]


def videos_under(folder: Path) -> list[Path]:
    """Video files at any depth, and folders of numbered frames.

    Pictures that lie beside a video, or are named after videos, are thumbnails or their frames.
    """
    files: list[Path] = []
    frames_by_folder, suffixes = {}, tuple(SUFFIXES)
    for parent, names in walk(folder):
        if videos := [parent / name for name in names if name.lower().endswith(suffixes)]:
            files += videos
        elif len(frames := max(_series(names).values(), key=len, default=[])) > 1:
            frames_by_folder[parent] = frames[:_FRAMES_LOOKED_AT]
    if files or len(frames_by_folder) > 1:
        frames_by_folder.pop(folder, None)
    stems = {file.stem for file in files}
    return files + [
        parent
        for parent, frames in frames_by_folder.items()
        if parent.name not in stems and fmean(Path(name).stem in stems for name in frames) <= 0.5
    ]


def frame_series(folder: Path) -> dict[str, list[Path]]:
    """A folder's numbered pictures in order, by the form of their names, such as `img_#`."""
    series = _series(sorted(name for name in os.listdir(folder) if name[0] != "."))  # noqa: PTH208
    return {form: [folder / name for name in names] for form, names in series.items()}


def frame_number(file: Path) -> int:
    return int(re.findall(r"\d+", file.stem)[-1])


def frame_files(video: Path) -> list[Path]:
    """The pictures of a folder of frames. A video file has none."""
    return [*chain(*frame_series(video).values())] if video.is_dir() else []


def video_digest(video: Path) -> str:
    """The SHA-256 of a file or, for a folder of frames, of its frames' checksums."""
    stamp = tuple(file_stamp([video, *frame_files(video)]))
    with _HASHING:
        return _digest_while_unchanged(video, stamp)


@lru_cache(1024)
def _digest_while_unchanged(video: Path, stamp: tuple[int, ...]) -> str:
    """A video is read once for its spans, its speech and the journal of its captions."""
    return digest([*map(file_digest, frame_files(video))]) if video.is_dir() else file_digest(video)


def videos_at(path: Path) -> list[Path]:
    """The file itself, or the videos in the folder."""
    if not path.exists():
        raise VidcapError(f"{path}: no such file or folder")
    videos = videos_under(path) if path.is_dir() else [path]
    if not videos:
        raise VidcapError(
            f"{path} holds no videos ({' '.join(sorted(SUFFIXES))}) and no numbered frames"
        )
    return [video.resolve() if video.name in ("", "..") else video for video in videos]


def named_videos(paths: Iterable[Path]) -> dict[str, Path]:
    """The videos at `paths`, by id: the path below the folder given, without its suffix."""
    videos: dict[str, Path] = {}
    for path in paths:
        for file in videos_at(path):
            name = file.relative_to(path).as_posix() if path in file.parents else file.name
            other = videos.setdefault(without_suffix(unicodedata.normalize("NFC", name)), file)
            if other.resolve() != file.resolve():
                raise VidcapError(f"{other} and {file} would have the same id: rename one")
    return videos


def walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with the names of its files."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        yield Path(parent), sorted(name for name in names if name[0] != ".")


def _series(names: Iterable[str]) -> dict[str, list[str]]:
    """The numbered pictures by the form of their names, without those of optical flow."""
    numbered = defaultdict(list)
    for name in names:
        if (match := _NUMBERED_PICTURE.fullmatch(name)) and not name.startswith("flow_"):
            before, number, after = match.groups()
            numbered[f"{before}#{after}".lower()].append((int(number), name))
    return {form: [name for _, name in sorted(pairs)] for form, pairs in numbered.items()}
