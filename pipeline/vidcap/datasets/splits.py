"""Giving each clip its split."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from vidcap.datasets.dataset import Dataset, check_id, clean_id, hashed_split, split_of_file
from vidcap.datasets.source import NoAnnotations, Source
from vidcap.errors import VidcapError
from vidcap.files import read_json, read_text
from vidcap.progress import note

_LISTS = ("train.*", "val.*", "valid.*", "test.*", "*_list.txt")


def read_id_list(path: Path, encoding: str = "utf-8-sig") -> list[str]:
    """A JSON array of ids, or one id on each line."""
    text = read_text(path, encoding)
    names = read_json(path, encoding) if text.lstrip().startswith("[") else text.split("\n")
    for number, name in enumerate(names, 1):
        check_id(str(name), f"{path}, entry {number}")
    return [id for name in names if (id := clean_id(str(name)))]


def with_splits(dataset: Dataset, source: Source) -> Dataset:
    """Split lists come first, then what the annotations say, then a hash of the id."""
    params = source.params
    if params.splits:
        folder = source.root / params.splits
        lists = [path for path in sorted(folder.glob("[!.]*")) if split_of_file(path)]
        if not lists:
            raise NoAnnotations(f"dataset.splits: {folder} holds no train, val or test list")
        return _from_lists(dataset, lists, params.encoding)
    unplaced = [clip for clip in dataset.clips if not clip.split]
    if not unplaced:
        return dataset
    if len(unplaced) < len(dataset.clips):
        if params.format in ("msvd", "msrvtt"):  # MSVD's CSV lists clips that were never released
            return _keeping_placed(dataset)
        raise VidcapError(
            f"{unplaced[0].origin}: clip {unplaced[0].id!r} has no split, though others have"
        )
    lists = [path for path in source.matching(*_LISTS) if path not in source.read]
    if lists and params.format in ("msvd", "table"):
        return _from_lists(dataset, lists, params.encoding)
    if params.format != "msvd":
        note(f"{source.root} gives no splits: they are assigned by a hash of each id")
        clips = (replace(clip, split=hashed_split(clip.id)) for clip in dataset.clips)
        return replace(dataset, clips=tuple(clips))
    raise VidcapError(
        f"{source.root}: MSVD's standard split needs youtube_mapping.txt, or lists of clips named "
        "train, val and test (in the root, or in the folder that dataset.splits names)"
    )


def _from_lists(dataset: Dataset, lists: list[Path], encoding: str) -> Dataset:
    ids = {name: clip.id for clip in dataset.clips for name in clip.aliases}
    ids |= {clip.id: clip.id for clip in dataset.clips}
    listed_in: dict[str, Path] = {}
    strangers = 0
    for path in lists:
        for number, name in enumerate(read_id_list(path, encoding), 1):
            if name not in ids:
                strangers += 1
            elif split_of_file(first := listed_in.setdefault(ids[name], path)) != split_of_file(
                path
            ):
                raise VidcapError(f"{path}, entry {number}: clip {name!r} is also in {first}")
    splits = {id: split_of_file(path) or "" for id, path in listed_in.items()}
    clips = tuple(replace(clip, split=splits.get(clip.id, "")) for clip in dataset.clips)
    dropped = dataset.dropped | {"listed clips with no annotations": strangers}
    return _keeping_placed(Dataset(clips, dropped))


def _keeping_placed(dataset: Dataset) -> Dataset:
    clips = tuple(clip for clip in dataset.clips if clip.split)
    lost = Counter({"clips in no split": len(dataset.clips) - len(clips)})
    return Dataset(clips, dict(Counter(dataset.dropped) + lost))
