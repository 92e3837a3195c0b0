"""The names of clips and of splits."""

import re
import unicodedata
from pathlib import Path

from vidcap.media.finding import without_suffix
from vidcap.media.jobs import Span
from vidcap.support.errors import VidcapError, unknown

SPLITS = ("train", "val", "test")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LIST_SUFFIXES = (".txt", ".list", ".lst")

_WORDS_FOR_A_LIST = {"id", "ids", "list", "split", "set", "videos", "clips", "files", "names"}
_SPREADSHEET_DAMAGE = re.compile(r"#(NAME\?|REF!|VALUE!|N/A|NUM!|DIV/0!)|\d([.,]\d+)?E[+-]\d+")
_SPAN_IN_AN_ID = re.compile(r"(?P<span>@[\d.]+-[\d.]+)(#\w+)?$")


def clean_id(text: str) -> str:
    name = unicodedata.normalize("NFC", text.strip()).replace("\\", "/")
    return without_suffix(name.removeprefix("./"))


def check_id(text: str, origin: str) -> None:
    if _SPREADSHEET_DAMAGE.fullmatch(text.strip()):
        raise VidcapError(
            f"{origin}: the id is {text!r}: a spreadsheet took it for a formula or a number. "
            "Restore it, and import that column as text"
        )


def endings(id: str, most_parts: int = 0) -> list[str]:
    """The id, or its last `most_parts`, and then the same with fewer and fewer of its folders."""
    parts = id.split("/")[-most_parts:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def span_id(video: str, span: Span | None) -> str:
    """A clip's id, such as `kitchen@61.3-67.9`."""
    if span is None:
        return video
    start, end = (f"{time:.6f}".rstrip("0").rstrip(".") for time in span)
    return f"{video}@{start}-{end}"


def without_span(id: str) -> str:
    return _SPAN_IN_AN_ID.sub("", id)


def without_label(id: str) -> str:
    """The id without the label of a second set of annotations: `v@0-5` for `v@0-5#val_2`."""
    return _SPAN_IN_AN_ID.sub(r"\g<span>", id)


def split_name(text: str) -> str:
    name = SPLIT_NAMES.get(text.strip().lower())
    if name is None:
        raise VidcapError(unknown("split", text, SPLITS))
    return name


def words_in_name(name: str) -> list[str]:
    """The name's words. `trainlist01` has two, as `train_list` does."""
    return re.findall(r"[a-z]+?(?=list\b|ids\b|\b)", re.sub(r"[^a-z]", " ", name.lower()))


def split_in_name(name: str) -> str | None:
    """The one split that a name mentions, if there is just one."""
    named = {SPLIT_NAMES[word] for word in words_in_name(name) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else None


def split_of_file(path: Path) -> str | None:
    return split_in_name(path.stem)


def split_of_folder(path: str) -> str:
    """The split that the innermost folder names, as in `train/a.mp4` and `msvd_val/a.mp4`."""
    return next(filter(None, map(split_in_name, reversed(path.split("/")[:-1]))), "")


def is_split_list(path: Path) -> bool:
    """Whether its name is such as `val.txt`, `validation_ids.txt` or `msvd_dev_list.txt`."""
    words = words_in_name(path.stem)
    is_text = path.suffix.lower() in LIST_SUFFIXES
    names_a_list = is_text and not _WORDS_FOR_A_LIST.isdisjoint(words)
    return bool(split_of_file(path)) and (len(words) == 1 or names_a_list)
