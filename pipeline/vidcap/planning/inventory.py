"""What a workspace's data set holds, and which of its videos are here."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from vidcap.catalog.published import DATASETS
from vidcap.config.params import Params
from vidcap.config.sections import DatasetParams
from vidcap.datasets.dataset import DataCard, Dataset, stored_id
from vidcap.datasets.exclusion import without_excluded
from vidcap.datasets.overlap import overlaps, with_copies_together
from vidcap.media.jobs import Span
from vidcap.planning.annotations import read_annotations
from vidcap.planning.extra_text import ExtraText, extra_texts
from vidcap.planning.footage import broken_checksums, footage_checksums
from vidcap.reading.clips import Clip
from vidcap.reading.matching import find_videos
from vidcap.reading.names import SPLITS, without_span
from vidcap.reading.source import NoAnnotations, Source
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import digest
from vidcap.support.paths import user_path

_PAIRS_NAMED = 20


@dataclass(frozen=True)
class Inventory:
    dataset: Dataset
    card: DataCard
    folder: Path  # where the videos were looked for
    videos: dict[str, Path]  # by `stored_id`, of every test set too
    checksums: dict[str, str]  # of the files and clips that are here, or were listed before
    also_test: dict[str, Dataset] = field(default_factory=dict)
    extra_text: dict[Path, ExtraText] = field(default_factory=dict)  # by its prepared file

    @cached_property
    def clips(self) -> dict[str, Clip]:
        """By `stored_id`."""
        sets = {"": self.dataset, **self.also_test}
        return {stored_id(name, clip.id): clip for name in sets for clip in sets[name].clips}

    def file_ids(self) -> list[str]:
        return sorted({without_span(id) if clip.span else id for id, clip in self.clips.items()})

    def aliases(self) -> dict[str, tuple[str, ...]]:
        """Other names for a clip's features or captions. A span does not have its file's."""
        return {
            id: (() if id == clip.id else (clip.id,)) + (() if clip.span else clip.aliases)
            for id, clip in sorted(self.clips.items())
        }

    def spans(self) -> dict[str, Span]:
        return {id: clip.span for id, clip in self.clips.items() if clip.span}

    def lines(self) -> list[str]:
        """The counts, for people."""
        lines = []
        for split in SPLITS:
            present = sum(clip.id in self.videos for clip in self.dataset.split(split))
            clips, captions = self.card.clips[split], self.card.captions[split]
            lines.append(f"{split}: {clips} clips, {captions} captions, {present} videos here")
        for name, other in self.also_test.items():
            present = sum(stored_id(name, clip.id) in self.videos for clip in other.clips)
            captions = self.card.also_test[name].captions["test"]
            lines.append(
                f"{name}: {len(other.clips)} clips, {captions} captions, {present} videos here"
            )
            lines += [f"{name}, dropped: {count} {what}" for what, count in other.dropped.items()]
        if kept := sum(id in self.checksums and id not in self.videos for id in self.clips):
            share = f"{kept} of {len(self.clips)} clips" if self.videos else "any clip"
            lines.append(f"no videos here for {share}: keeping what was pulled or listed before")
        cards = (self.card, *self.card.also_test.values())
        lines += [text for card in cards if (text := card.overlap_note())]
        lines += [f"extra text: {text}" for text in self.extra_text.values()]
        return lines + [f"dropped: {count} {what}" for what, count in self.card.dropped.items()]

    def missing(self) -> str | None:
        """The clips whose videos are neither here nor in an earlier list."""
        absent = [id for id in self.clips if id not in self.checksums]
        if not absent:
            return None
        share = f"{len(absent)} of {len(self.clips)} clips"
        elsewhere = " or a test set's folder" if self.also_test else ""
        return f"{share} have no video in {self.folder}{elsewhere} ({some(absent, 3)})"


def take_inventory(params: Params) -> Inventory:
    dataset, folder = _read("", params.dataset, is_test_set=not params.needs_training)
    sets, paths = {"": dataset}, {"": find_videos(dataset.clips, folder)}
    folders = {}
    for name, settings in params.dataset.also_test.items():
        try:
            whole, folders[name] = _read(name, settings, is_test_set=True)
        except NoAnnotations as error:
            # Where the main videos are here, keeping a pulled list would hide edits to them.
            kind = VidcapError if paths[""] else NoAnnotations
            raise kind(f"dataset.also_test.{name}: {error}") from None
        sets[name] = replace(whole, clips=tuple(whole.split("test")))
        if not sets[name].clips:
            raise VidcapError(f"dataset.also_test.{name}: it has no test clips")
        paths[name] = find_videos(sets[name].clips, folders[name])
    checksums: dict[str, str] = {}
    reads_videos = params.needs_videos or params.needs_training
    for name in sets:
        of_this_set = footage_checksums(
            params, name, sets[name], paths[name] if reads_videos else {}
        )
        if name and params.needs_videos and checksums and not of_this_set:
            raise VidcapError(f"dataset.also_test.{name}: {folders[name]} holds none of its videos")
        checksums |= of_this_set
    videos = {stored_id(name, id): path for name in sets for id, path in paths[name].items()}
    broken = broken_checksums(checksums, videos)
    contents = {id: checksum for id, checksum in checksums.items() if checksum not in broken}
    sets[""] = dataset = with_copies_together(dataset, contents)
    needed = SPLITS if params.needs_training else ("test",)
    if empty := [split for split in needed if not dataset.split(split)]:
        remedy = "give each clip its split in a split column, or in lists that dataset.splits names"
        if (published := DATASETS.get(params.dataset.format)) and not params.dataset.splits:
            remedy = f"that folder needs {published.annotations}"
        raise VidcapError(
            f"{user_path(params.dataset.root)}: no clip is in {' or '.join(empty)}. Training needs "
            f"train, val and test: {remedy}"
        )
    overlapping = _published_overlap(sets, contents) if params.needs_training else {}
    card, cards = _card(params.dataset, dataset, overlapping.get("", {})), {}
    for name, settings in params.dataset.also_test.items():
        its_card = _card(settings, sets[name], overlapping.get(name, {}))
        clips = card.clips | {"test": len(sets[name].clips)}  # models learned from the main data
        cards[name] = its_card.model_copy(update={"name": name, "clips": clips})
    return Inventory(
        dataset,
        card.model_copy(update={"also_test": cards}),
        folder,
        videos,
        checksums,
        {name: sets[name] for name in cards},
        extra_texts(params, [clip for name in sets for clip in sets[name].clips]),
    )


def _published_overlap(
    sets: Mapping[str, Dataset], checksums: Mapping[str, str]
) -> dict[str, Counter[str]]:
    """Each set's overlapping clips, counted by split. Any other split's overlap is an error."""
    pairs = list(overlaps(sets, checksums))
    if leaks := [
        f"{seen} and {scored}"
        for seen, scored in pairs
        if not (sets[""].is_published and sets[scored.test_set].is_published)
    ]:
        raise VidcapError(
            "these clips show the same footage in two splits, as copies of one file or as spans "
            f"that overlap: {some(leaks, _PAIRS_NAMED)}. Put each pair in one split, or remove one "
            "of its clips. If the split is a published one, set published: true beside its format"
        )
    clips = {scored for _, scored in pairs}
    return {
        name: Counter(placed.clip.split for placed in clips if placed.test_set == name)
        for name in sets
    }


def _read(name: str, settings: DatasetParams, is_test_set: bool) -> tuple[Dataset, Path]:
    """The annotations, and the folder of their videos."""
    root = user_path(settings.root)
    if settings.format == "demo":
        from vidcap.datasets.demo import ensure_demo

        ensure_demo(root, settings.clips, settings.hard)
    source = Source(root, settings, is_test_set=is_test_set)
    return without_excluded(read_annotations(name, source), settings.exclude), source.video_folder


def _card(settings: DatasetParams, dataset: Dataset, overlapping: Mapping[str, int]) -> DataCard:
    clips = {split: dataset.split(split) for split in SPLITS}
    annotations = sorted((clip.id, clip.split, clip.captions) for clip in dataset.clips)
    test_clips = sorted(clips["test"], key=lambda clip: clip.id)
    return DataCard(
        format=settings.format,
        clips={split: len(in_split) for split, in_split in clips.items()},
        captions={
            split: sum(len(clip.captions) for clip in in_split) for split, in_split in clips.items()
        },
        dropped=dataset.dropped,
        signature=digest(annotations)[:8],
        files={clip.id: clip.video for clip in test_clips if clip.span},
        categories={clip.id: clip.category for clip in test_clips if clip.category},
        overlapping=dict(sorted(overlapping.items())),
    )
