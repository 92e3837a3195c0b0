"""What an audit found, and its page and CSV."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal

from vidcap.extraction.stores import Videos, hash_videos
from vidcap.planning.layout import REPORTS
from vidcap.report.pages import data_address, write_page
from vidcap.report.previews import FOLDER, clip_address, filmstrips, write_playable_clips
from vidcap.support.csv_text import to_csv
from vidcap.support.files import write_text

PAGE, TABLE = REPORTS / "audit/index.html", REPORTS / "audit/findings.csv"


@dataclass(frozen=True)
class Finding:
    kind: Literal["duplicate", "caption", "blank", "frozen"]
    clip: str
    split: str
    score: float | None = None  # a duplicate's similarity, or a caption's fit
    other_clip: str = ""
    other_split: str = ""
    caption: str = ""  # the text that was compared with the clip

    @property
    def clips(self) -> list[tuple[str, str]]:
        """The id and the split of each."""
        other = [(self.other_clip, self.other_split)] if self.other_clip else []
        return [(self.clip, self.split), *other]

    @property
    def is_across_splits(self) -> bool:
        return bool(self.other_clip) and self.split != self.other_split

    def __str__(self) -> str:
        score = "" if self.score is None else f"{self.score:5.2f}"
        clips = " and ".join(f"{id} ({split})" for id, split in self.clips)
        caption = f": {self.caption:.80}" if self.caption else ""
        return f"{score or self.kind:6}  {clips}{caption}"


@dataclass(frozen=True)
class Section:
    """One question, with its findings in the order in which they deserve a look."""

    title: str
    findings: Sequence[Finding] = ()
    remark: str = ""  # how to read the findings
    is_checked: bool = True  # if not, `remark` says why

    @property
    def heading(self) -> str:
        return f"{self.title}: {len(self.findings) if self.is_checked else 'not checked'}"


def write_findings(
    summary: str,
    sections: Sequence[Section],
    captions: Mapping[str, Sequence[str]],
    videos: Videos,
    top: int,
) -> None:
    """The CSV has every finding, and the page has each section's first `top`."""
    rows = [astuple(finding) for section in sections for finding in section.findings]
    write_text(TABLE, to_csv([[field.name for field in fields(Finding)], *rows]))
    shown = {id for section in sections for f in section.findings[:top] for id, _ in f.clips}
    # Imported features have no list of their videos' checksums.
    paths = {id: videos.paths[id] for id in shown & videos.paths.keys()}
    here = hash_videos(paths, videos.spans, videos.frame_rates)
    write_playable_clips(PAGE.parent / FOLDER, sorted(here.hashes), here)
    strips = filmstrips(sorted(here.hashes), here)
    previews = {
        id: {"video": clip_address(id, here), "poster": data_address(strip, "webp")}
        for id, strip in sorted(strips.items())
    }
    write_page(
        PAGE,
        Path(__file__).parent / "templates/audit.html",
        summary=summary,
        sections=sections,
        top=top,
        table=TABLE.name,
        captions=captions,
        previews=previews,
    )
