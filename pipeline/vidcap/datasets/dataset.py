"""A data set's clips, and the checks that every reader's rows go through."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from vidcap.datasets.times import span_id, without_span
from vidcap.media.finding import without_suffix
from vidcap.media.jobs import Span
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.files import digest
from vidcap.support.strict import Strict

SPLITS = ("train", "val", "test")
MAX_CAPTION_CHARACTERS = 2000

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")  # JSON can spell one, and no file can hold it
_SPREADSHEET_DAMAGE = re.compile(r"#(NAME\?|REF!|VALUE!|N/A|NUM!|DIV/0!)|\d([.,]\d+)?E[+-]\d+")


@dataclass(frozen=True)
class Clip:
    """What is captioned: a whole file or, with a `span`, those seconds of one."""

    id: str
    captions: tuple[str, ...]
    split: str
    aliases: tuple[str, ...] = ()  # other names that its file or features may go by
    origin: str = field(default="", compare=False)  # the file and row that first named it
    span: Span | None = None
    category: str = ""
    source_id: str = ""  # the table's own id, where another column names the file

    @property
    def video(self) -> str:
        """The id of its file."""
        return without_span(self.id) if self.span else self.id

    @property
    def start(self) -> float | None:
        return self.span[0] if self.span else None

    @property
    def end(self) -> float | None:
        return self.span[1] if self.span else None


@dataclass(frozen=True)
class Dataset:
    clips: tuple[Clip, ...]
    dropped: dict[str, int] = field(default_factory=dict)  # what was left out, and how many
    chosen_splits: tuple[str, ...] = ()  # those among which vidcap itself shared out the files
    is_published: bool = False  # its split is one that papers report on

    def split(self, name: str) -> list[Clip]:
        split = split_name(name)
        return [clip for clip in self.clips if clip.split == split]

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


def split_name(text: str) -> str:
    name = SPLIT_NAMES.get(text.strip().lower())
    if name is None:
        raise VidcapError(unknown("split", text, SPLITS))
    return name


def words_in_name(name: str) -> list[str]:
    """`trainlist01` has two words, as `train_list` does."""
    return re.findall(r"[a-z]+?(?=list\b|ids\b|\b)", re.sub(r"[^a-z]", " ", name.lower()))


def split_in_name(name: str) -> str | None:
    """The one split that a name mentions, if there is just one."""
    named = {SPLIT_NAMES[word] for word in words_in_name(name) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else None


def split_of_file(path: Path) -> str | None:
    return split_in_name(path.stem)


def split_of_folder(path: str) -> str:
    """Of the innermost folder that names one, as in `train/a.mp4` and `msvd_val/a.mp4`."""
    return next(filter(None, map(split_in_name, reversed(path.split("/")[:-1]))), "")


def hashed_split(id: str) -> str:
    """80% train, 10% val and 10% test, by the id alone: new videos move no old ones."""
    tenth = int(digest(id), 16) % 10
    return "train" if tenth < 8 else "val" if tenth == 8 else "test"


def held_out_split(id: str) -> str:
    """For a published training set that has no validation set: a tenth of its files are one."""
    return "val" if hashed_split(id) == "val" else "train"


def clean_id(text: str) -> str:
    name = unicodedata.normalize("NFC", text.strip()).replace("\\", "/")
    return without_suffix(name.removeprefix("./"))


def clean_caption(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def endings(id: str, most_parts: int = 0) -> list[str]:
    """The id, or its last `most_parts`, and then the same with fewer and fewer of its folders."""
    parts = id.split("/")[-most_parts:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def check_id(text: str, origin: str) -> None:
    if _SPREADSHEET_DAMAGE.fullmatch(text.strip()):
        raise VidcapError(
            f"{origin}: the id is {text!r}: a spreadsheet took it for a formula or a number. "
            "Restore it, and import that column as text"
        )


class Collector:
    """Gathers rows into clips, counting all that it drops."""

    def __init__(self) -> None:
        self.dropped: Counter[str] = Counter()
        self.aliases: dict[str, tuple[str, ...]] = {}  # by the id of a file
        self.source_ids: dict[str, str] = {}  # likewise
        self.chosen_splits: tuple[str, ...] = ()
        self._clips: dict[str, Clip] = {}
        self._captions: dict[str, list[str]] = {}
        self._splits: dict[str, tuple[str, str]] = {}

    def add(
        self,
        name: str,
        captions: Iterable[str],
        origin: str,
        split: str | None = None,
        span: Span | None = None,
        *,
        category: str = "",
        label: str = "",
        delay: float = 0.0,
    ) -> None:
        """Rows with the same file and span are one clip, unless a `label` keeps them apart.

        `delay` is the time of the file's first frame on the span's clock. Ids do not depend on it.
        """
        video = clean_id(name)
        if not video:
            self.dropped["rows with no video"] += 1
            return
        if span and span[1] <= span[0]:
            self.dropped["empty spans" if span[1] == span[0] else "reversed spans"] += 1
            return
        id = span_id(video, span) + label
        if span and delay:
            span = round(max(span[0] - delay, 0.0), 6), round(span[1] - delay, 6)
            if span[1] <= 0:
                self.dropped["spans that end before the first frame"] += 1
                return
        if id not in self._clips:
            check_id(video, origin)
            self._clips[id], self._captions[id] = Clip(id, (), "", (), origin, span), []
        if category and not self._clips[id].category:
            self._clips[id] = replace(self._clips[id], category=category)
        if split is not None:
            self._assign(id, split, origin)
        for caption in captions:
            if len(caption) > MAX_CAPTION_CHARACTERS:
                raise VidcapError(
                    f"{origin}: a caption of {len(caption)} characters is past the limit of "
                    f"{MAX_CAPTION_CHARACTERS}. Is a quotation mark left open?"
                )
            if _HALF_A_CHARACTER.search(caption):
                raise VidcapError(
                    f"{origin}: a caption holds half of an emoji or another character"
                )
            if any(map(str.isalnum, caption)):
                self._captions[id].append(clean_caption(caption))
            else:
                self.dropped["captions with no words"] += 1

    def _assign(self, id: str, split: str, origin: str) -> None:
        try:
            split = split_name(split)
        except VidcapError as error:
            raise VidcapError(f"{origin}: {error}") from None
        first, where = self._splits.setdefault(id, (split, origin))
        if first != split:
            raise VidcapError(
                f"{origin}: clip {id!r} is in {split} here, but in {first} at {where}"
            )

    def every_clip(self) -> Dataset:
        """The clips in the order first seen. One whose split no row gave has an empty split."""
        clips = (
            replace(
                clip,
                captions=tuple(self._captions[id]),
                split=self._splits.get(id, [""])[0],
                aliases=self.aliases.get(clip.video, ()),
                source_id=self.source_ids.get(clip.video, ""),
            )
            for id, clip in self._clips.items()
        )
        return Dataset(tuple(clips), dict(self.dropped), self.chosen_splits)
