"""What a file is read for, the user's settings for it, and how messages name those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from vidcap.catalog.reading import ReadParams, Role
from vidcap.reading import headers
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_text

Purpose = Literal["dataset", "references", "predictions"]

_CAPTION_HEADERS = {
    "dataset": headers.CAPTION,
    "references": (*headers.CAPTION, *headers.REFERENCE),
    "predictions": (*headers.CAPTION, *headers.OUTPUT, *headers.PREDICTION),
}


class Record(NamedTuple):
    origin: str  # file and row, for messages
    cells: dict[str, Any]  # by header


@dataclass(frozen=True)
class Reader:
    purpose: Purpose = "dataset"
    settings: ReadParams = field(default_factory=ReadParams)
    section: str | None = "dataset."  # of params.yaml. Without one, the settings are `--set`'s.
    needs_times: bool = False

    def chosen(self, role: Role) -> Sequence[str]:
        return self.settings.columns.get(role, ())

    @property
    def wanted(self) -> headers.Wanted:
        return {
            "video": self.chosen("video") or headers.VIDEO,
            "caption": self.chosen("caption") or _CAPTION_HEADERS[self.purpose],
        }

    def text_of(self, path: Path) -> str:
        remedy = f"or use {self.setting('encoding', 'cp1252')}, or whichever it is"
        return read_text(path, self.settings.encoding, remedy)

    def setting(self, key: str, value: str) -> str:
        """A setting as the user would write it."""
        if self.section is None:
            return f"--set {self.purpose}.{key}={value}"
        return f"{self.section}{key}: {value}"

    def columns(self, **header_by_role: str) -> str:
        """The setting that names these columns."""
        spelled = {r: h if h.isidentifier() else repr(h) for r, h in header_by_role.items()}
        if self.section is None:
            return " ".join(self.setting(f"columns.{role}", spelled[role]) for role in spelled)
        pairs = ", ".join(f"{role}: {header}" for role, header in spelled.items())
        return self.setting("columns", f"{{{pairs}}}")


def ambiguous(origin: str, doubt: str, readings: Iterable[tuple[object, str]]) -> VidcapError:
    """The error for a file with several readings. Each comes with the setting that chooses it."""
    lines = "".join(f"\n  for {shown!s:.120}, use {setting}" for shown, setting in readings)
    return VidcapError(f"{origin}: {doubt}. Choose a reading:{lines}")


def headers_of(records: Iterable[Record]) -> list[str]:
    key_sets: Mapping[tuple[str, ...], None] = {tuple(record.cells): None for record in records}
    return list(dict.fromkeys(header for keys in key_sets for header in keys))
