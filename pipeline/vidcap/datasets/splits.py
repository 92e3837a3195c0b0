"""Giving each clip its split."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from vidcap.datasets.dataset import Dataset, hashed_split
from vidcap.reading.matching import find_videos
from vidcap.reading.names import (
    LIST_SUFFIXES,
    SPLIT_NAMES,
    SPLITS,
    check_id,
    clean_id,
    endings,
    is_split_list,
    split_of_file,
    split_of_folder,
    words_in_name,
)
from vidcap.reading.source import NoAnnotations, Source
from vidcap.support.errors import VidcapError
from vidcap.support.files import parse_json, read_text
from vidcap.support.paths import path_below
from vidcap.support.progress import note

_PUBLISHED_FORMATS = ("msvd", "msrvtt", "charades", "vatex", "activitynet", "youcook2")


def read_id_list(path: Path, *decoding: str) -> list[str]:
    """A JSON array of ids, or one id on each line. `decoding` is as for `read_text`."""
    text = read_text(path, *decoding)
    is_json = text.lstrip().startswith("[") and text.rstrip().endswith("]")
    names = parse_json(text, str(path)) if is_json else text.split("\n")
    for number, name in enumerate(names, 1):
        check_id(str(name), f"{path}, entry {number}")
    return [id for name in names if (id := clean_id(str(name)))]


def with_splits(dataset: Dataset, source: Source) -> Dataset:
    """The data set split by lists, or else by its annotations or folders, or else by a hash.

    Clips with no caption are dropped, unless they are a whole test split that has no references.
    """
    placed = _placed(dataset, source)
    is_resplit = any(
        given.split and clip.split and given.split != clip.split
        for given, clip in zip(dataset.clips, placed.clips, strict=True)
    )
    is_standard = source.params.format in _PUBLISHED_FORMATS and not is_resplit
    placed = replace(placed, is_published=is_standard or source.params.published)
    has_references = any(clip.captions for clip in placed.split("test"))
    placed = placed.keeping(
        lambda clip: bool(clip.captions) or (clip.split == "test" and not has_references),
        "clips with no caption",
    )
    return placed.keeping(lambda clip: bool(clip.split), "clips in no split")


def _placed(dataset: Dataset, source: Source) -> Dataset:
    params = source.params
    if params.splits:
        folder = source.root / params.splits
        lists = [path for path in sorted(folder.glob("[!.]*")) if split_of_file(path)]
        if not lists:
            raise NoAnnotations(f"dataset.splits: {folder} holds no train, val or test list")
        return _from_lists(dataset, lists, params.encoding)
    others = source.others() if params.format in ("msvd", "table", "subtitles") else []
    named_like_lists = [p for p in others if split_of_file(p) or _mentions_ids(p)]
    lists = [path for path in named_like_lists if is_split_list(path)]
    if any(clip.split for clip in dataset.clips):
        unplaced = [clip for clip in dataset.clips if clip.captions and not clip.split]
        # MSVD's CSV lists clips that were never released.
        if unplaced and params.format not in ("msvd", "msrvtt"):
            raise VidcapError(
                f"{unplaced[0].origin}: clip {unplaced[0].id!r} has no split, though others have"
            )
        _warn_unused(lists, "the annotations give the splits")
        return dataset
    lists = [path for path in lists if len(path.parts) == len(lists[0].parts)]
    unused = [path for path in named_like_lists if path not in lists]
    _warn_unused(unused, "it was not taken for one")
    if lists:
        return _from_lists(dataset, lists, params.encoding)
    if in_folders := _from_folders(dataset, source):
        return in_folders
    if source.is_test_set:
        return dataset.split_by(lambda clip: "test")
    if not any(clip.captions for clip in dataset.clips):
        return dataset
    if doubtful := [path for path in _may_be_lists(unused) if split_of_file(path)]:
        raise VidcapError(
            f"{doubtful[0]} may be a split list. If so, name its folder in dataset.splits. If not, "
            "rename it, and vidcap will make a split"
        )
    if params.format != "msvd":
        note(f"{source.root} gives no splits: they are assigned by a hash of each file's id")
        dataset = replace(dataset, chosen_splits=SPLITS)
        return dataset.split_by(
            lambda c: hashed_split(c.source_id or c.video) if c.captions else ""
        )
    raise VidcapError(
        f"{source.root}: MSVD's standard split needs youtube_mapping.txt, or lists of clips named "
        "train.txt, val.txt and test.txt. Put them in this folder, or name the lists' folder in "
        "dataset.splits"
    )


def _from_folders(dataset: Dataset, source: Source) -> Dataset | None:
    """The data set split by the folders that its ids name, or else that its videos lie in."""
    paths = {
        clip.id: max((clip.video, *clip.aliases), key=lambda name: name.count("/"))
        for clip in dataset.clips
        if clip.captions or split_of_folder(clip.video)
    }
    if not _are_split_by_folder(paths.values(), source):
        is_own = source.params.format not in _PUBLISHED_FORMATS and not source.is_test_set
        if not (is_own and _are_split_by_folder(source.videos, source)):
            return None
        files = find_videos(dataset.clips, source.video_folder)
        paths = {id: path_below(source.video_folder, file) for id, file in files.items()}
        if not _are_split_by_folder(paths.values(), source):
            return None
        note(
            f"{source.root}: the videos' folders give the splits. To have the same splits where "
            "the videos are absent, put those folders in the ids"
        )
    for clip in dataset.clips:
        if clip.captions and clip.id in paths and not split_of_folder(paths[clip.id]):
            raise VidcapError(
                f"{clip.origin}: clip {clip.id!r} has no split, though others lie in folders that "
                "are named for one. Move it into train, val or test, or give the splits in a "
                "column or in lists"
            )
    return dataset.split_by(lambda clip: split_of_folder(paths.get(clip.id, "")))


def _are_split_by_folder(paths: Collection[str], source: Source) -> bool:
    """Whether folders give splits. /home/dev for all does not, nor does `dog_training` alone."""
    splits = set(map(split_of_folder, paths))
    if len(splits - {""}) > 1:
        return True
    has_plain_name = any(
        not SPLIT_NAMES.keys().isdisjoint(p.lower().split("/")[:-1]) for p in paths
    )
    is_apart = len(splits) > 1 or source.params.format == "subtitles"
    return has_plain_name and is_apart and not source.is_test_set


def _mentions_ids(path: Path) -> bool:
    return "ids" in words_in_name(path.stem)


def _may_be_lists(paths: list[Path]) -> list[Path]:
    return [p for p in paths if p.suffix.lower() in LIST_SUFFIXES or _mentions_ids(p)]


def _warn_unused(paths: list[Path], why: str) -> None:
    for path in _may_be_lists(paths):
        note(f"warning: {path} is not used as a split list: {why}. See dataset.splits")


def _from_lists(dataset: Dataset, lists: list[Path], encoding: str) -> Dataset:
    """The data set split by lists, which name clips, or files or sources and all their clips."""
    ids = {name: clip.video for clip in dataset.clips for name in clip.aliases}
    ids |= {id: id for clip in dataset.clips for id in (clip.id, clip.video, clip.source_id) if id}
    ends = Counter(end for video in set(ids.values()) for end in endings(video))
    shortened = {end: video for video in ids.values() for end in endings(video) if ends[end] == 1}
    listed_in: dict[str, tuple[str, Path]] = {}
    strangers = 0
    for path in lists:
        split = split_of_file(path) or ""
        for number, entry in enumerate(read_id_list(path, encoding), 1):
            # A list of paths may have more folders than the ids, or fewer.
            name = next((end for end in endings(entry) if end in ids), shortened.get(entry, ""))
            if name not in ids:
                strangers += 1
                continue
            first_split, first_path = listed_in.setdefault(ids[name], (split, path))
            if first_split != split:
                raise VidcapError(f"{path}, entry {number}: clip {name!r} is also in {first_path}")
    splits = {id: split for id, (split, _) in listed_in.items()}
    dropped = dataset.dropped | {"listed clips with no annotations": strangers}
    dataset = replace(dataset, dropped=dropped, chosen_splits=())
    return dataset.split_by(
        lambda c: splits.get(c.id) or splits.get(c.video) or splits.get(c.source_id, "")
    )
