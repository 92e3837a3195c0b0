"""What a workspace's data set holds, and which of its videos are here."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from vidcap.config.params import Params
from vidcap.config.sections import DatasetParams
from vidcap.datasets import read_source
from vidcap.datasets.dataset import SPLITS, Clip, DataCard, Dataset, stored_id
from vidcap.datasets.matching import find_videos
from vidcap.datasets.source import NoAnnotations, Source
from vidcap.media.jobs import Span
from vidcap.planning.extra_text import ExtraText, extra_texts
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import digest
from vidcap.support.paths import user_path


@dataclass(frozen=True)
class Inventory:
    dataset: Dataset
    card: DataCard
    folder: Path  # where the videos were looked for
    videos: dict[str, Path]  # by `stored_id`, of every test set too
    also_test: dict[str, Dataset] = field(default_factory=dict)
    extra_text: dict[Path, ExtraText] = field(default_factory=dict)  # by its prepared file

    @cached_property
    def clips(self) -> dict[str, Clip]:
        """By `stored_id`."""
        sets = {"": self.dataset, **self.also_test}
        return {stored_id(name, clip.id): clip for name in sets for clip in sets[name].clips}

    def aliases(self) -> dict[str, tuple[str, ...]]:
        """Other names for a clip's features or captions. A span does not have its file's."""
        return {
            id: (*[clip.id] * (id != clip.id), *(() if clip.span else clip.aliases))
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
        lines += [f"extra text: {text}" for text in self.extra_text.values()]
        return lines + [f"dropped: {count} {what}" for what, count in self.card.dropped.items()]

    def missing(self) -> str | None:
        absent = [id for id in self.clips if id not in self.videos]
        if not absent:
            return None
        share = f"{len(absent)} of {len(self.clips)} clips"
        elsewhere = " or a test set's folder" * bool(self.also_test)
        return f"{share} have no video in {self.folder}{elsewhere} ({some(absent, 3)})"


def take_inventory(params: Params) -> Inventory:
    dataset, folder = _read(params.dataset, is_test_set=not params.needs_training)
    needed = SPLITS if params.needs_training else ("test",)
    if empty := [split for split in needed if not dataset.split(split)]:
        raise VidcapError(
            f"{user_path(params.dataset.root)}: no clip is in {' or '.join(empty)}. Training needs "
            "train, val and test: give each clip its split in a split column, or in lists that "
            "dataset.splits names"
        )
    card, videos = _card(params.dataset, dataset), find_videos(dataset.clips, folder)
    others, cards = {}, {}
    for name, settings in params.dataset.also_test.items():
        try:
            whole, its_folder = _read(settings, is_test_set=True)
        except NoAnnotations as error:
            # Where the main videos are here, keeping a pulled list would hide edits to them.
            kind = VidcapError if videos else NoAnnotations
            raise kind(f"dataset.also_test.{name}: {error}") from None
        others[name] = other = Dataset(tuple(whole.split("test")), whole.dropped)
        its_videos = find_videos(other.clips, its_folder)
        if not other.clips or (params.needs_videos and videos and not its_videos):
            lack = (
                f"{its_folder} holds none of its videos" if other.clips else "it has no test clips"
            )
            raise VidcapError(f"dataset.also_test.{name}: {lack}")
        videos |= {stored_id(name, id): path for id, path in its_videos.items()}
        its_card = _card(settings, other)
        clips = card.clips | {"test": len(other.clips)}  # the models learned from the main data
        cards[name] = its_card.model_copy(update={"name": name, "clips": clips})
    card = card.model_copy(update={"also_test": cards})
    every_clip = [clip for each in (dataset, *others.values()) for clip in each.clips]
    return Inventory(dataset, card, folder, videos, others, extra_texts(params, every_clip))


def _read(settings: DatasetParams, is_test_set: bool) -> tuple[Dataset, Path]:
    """The annotations, and the folder of their videos."""
    root = user_path(settings.root)
    if settings.format == "demo":
        from vidcap.datasets.demo import ensure_demo

        ensure_demo(root, settings.clips, settings.hard)
    dataset = read_source(Source(root, settings, is_test_set=is_test_set))
    return dataset, user_path(settings.videos or ".", root)


def _card(settings: DatasetParams, dataset: Dataset) -> DataCard:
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
    )
