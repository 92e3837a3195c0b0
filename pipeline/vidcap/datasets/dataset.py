"""A data set: its clips, their splits, and the card that counts them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from vidcap.media.jobs import Span
from vidcap.reading.clips import Clip
from vidcap.reading.names import split_name
from vidcap.support.files import digest
from vidcap.support.strict import Strict


@dataclass(frozen=True)
class Dataset:
    clips: tuple[Clip, ...]
    dropped: dict[str, int] = field(default_factory=dict)  # what was left out, and how many
    chosen_splits: tuple[str, ...] = ()  # those among which vidcap itself shared out the files
    is_published: bool = False  # its split is one that papers report on

    def split(self, name: str) -> list[Clip]:
        split = split_name(name)
        return [clip for clip in self.clips if clip.split == split]

    def split_by(self, split_of: Callable[[Clip], str]) -> "Dataset":
        """The data set with each clip in the split that the function gives it."""
        splits = ((clip, split_of(clip)) for clip in self.clips)
        clips = (clip if new == clip.split else replace(clip, split=new) for clip, new in splits)
        return replace(self, clips=tuple(clips))

    def keeping(self, is_kept: Callable[[Clip], bool], the_rest: str) -> "Dataset":
        """Some of the clips. The others are counted as dropped, under the words `the_rest`."""
        clips = tuple(filter(is_kept, self.clips))
        lost = Counter({the_rest: len(self.clips) - len(clips)})
        return replace(self, clips=clips, dropped=dict(Counter(self.dropped) + lost))


class DataCard(Strict):
    """What the annotations hold."""

    format: str
    clips: dict[str, int]  # by split
    captions: dict[str, int]
    dropped: dict[str, int]
    signature: str
    # Of the test clips: the file of each one that is a span, and the category of each that has one.
    files: dict[str, str] = {}
    categories: dict[str, str] = {}
    overlapping: dict[str, int] = {}  # by split: clips whose footage an earlier split has too
    name: str = ""  # its key in `also_test`
    also_test: "dict[str, DataCard]" = {}

    def overlap_note(self) -> str:
        earlier_splits = {"val": "training", "test": "training or validation"}
        counts = " and ".join(
            f"{count} of {self.clips[split]} {self.name or split} clips share footage with "
            f"{earlier_splits[split]} clips"
            for split, count in self.overlapping.items()
        )
        return counts and f"OVERLAP in the published split: {counts}, which can raise the scores."


def footage_key(file_checksum: str, span: Span | None) -> str:
    """What a clip's features are cached under. A whole file's key is its checksum."""
    return digest([file_checksum, *map(float, span)]) if span else file_checksum


def stored_id(test_set: str, id: str) -> str:
    """A clip's id in the stores. Those of `also_test` have their set's name in front."""
    return f"{test_set}:{id}" if test_set else id


def hashed_split(id: str) -> str:
    """80% train, 10% val and 10% test, by the id alone: new videos move no old ones."""
    tenth = int(digest(id), 16) % 10
    return "train" if tenth < 8 else "val" if tenth == 8 else "test"
