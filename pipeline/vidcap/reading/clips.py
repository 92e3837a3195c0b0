"""A data set's clips, and the checks that every layout's annotations go through."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from vidcap.media.jobs import Span
from vidcap.reading.captions import clean_caption
from vidcap.reading.names import check_id, clean_id, span_id, split_name, without_span
from vidcap.support.errors import VidcapError, at

MAX_CAPTION_CHARACTERS = 2000

_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")  # JSON can spell one, and no file can hold it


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


class Collector:
    """A builder of clips from rows, which counts all that it drops."""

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
        """Add a row. Those of one file and span are one clip, unless a `label` parts them.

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
        with at(origin):
            split = split_name(split)
        first, where = self._splits.setdefault(id, (split, origin))
        if first != split:
            raise VidcapError(
                f"{origin}: clip {id!r} is in {split} here, but in {first} at {where}"
            )

    def clips(self) -> tuple[Clip, ...]:
        """The clips in the order first seen. One whose split no row gave has an empty split."""
        return tuple(
            replace(
                clip,
                captions=tuple(self._captions[id]),
                split=self._splits.get(id, [""])[0],
                aliases=self.aliases.get(clip.video, ()),
                source_id=self.source_ids.get(clip.video, ""),
            )
            for id, clip in self._clips.items()
        )
