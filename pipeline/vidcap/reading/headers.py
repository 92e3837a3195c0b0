"""The headers that vidcap knows. They match in any letter case and spacing."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from string import digits

from vidcap.support.errors import VidcapError

Wanted = Mapping[str, Sequence[str]]  # each column that a table must have, and its possible headers


def _with_nouns(*words: str) -> tuple[str, ...]:
    nouns = ("", "s", " caption", " captions", " text")
    return tuple(word + noun for noun in nouns for word in words)


VIDEO = (
    "video", "video_id", "video_path", "video_name", "video_file", "file", "file_name", "path",
    "clip", "clip_id", "image_id", "vid", "id", "file_path", "clip_path", "clip_name",
)  # fmt: skip
CAPTION = (
    "caption", "captions", "description", "descriptions", "sentence", "sentences", "text", "enCap",
)  # fmt: skip
SPLIT = ("split", "subset", "set", "partition", "phase")
CATEGORY = ("category", "genre")
CONVERSATION = ("conversations", "conversation", "messages")
REFERENCE = _with_nouns("reference", "ref", "ground truth", "gt")
# Beside one of these, a column named `caption` holds the references.
PREDICTION = _with_nouns(
    "prediction", "pred", "predicted", "generated", "hypothesis", "hyp", "candidate"
)
OUTPUT = ("output", "outputs", "model output", "model caption", "response", "answer")
PROMPT = ("prompt", "question", "instruction")
# Sentences that stand beside a system's captions, and are not another system's.
NO_PREDICTION = (
    *REFERENCE, *PROMPT, "target", "label", "labels", "system prompt", "error", "speech", "title",
    "tokens", "logprobs", "device", "date",
)  # fmt: skip
MODEL = ("model", "model id", "model name", "system", "method")
DETAILS = ("words", "best")  # records of a caption's own words, or of its runners-up


class NoHeader(VidcapError):
    """No row near the top of a file names the wanted columns, or a record lacks one."""


@lru_cache(4096)
def plain(header: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", str(header)).lower())


@lru_cache(4096)
def header_words(header: str) -> str:
    """Its words in lower case: `start time ms` for `startTime_2 (ms)`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    return " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))


def unnumbered(header: object) -> str:
    return plain(header).rstrip(digits)


def named(headers: Iterable[str], names: Sequence[str], numbered: bool = False) -> list[str]:
    """The headers that have one of the names, in their order. `numbered` adds `Caption 2`."""
    places = {plain(name): place for place, name in enumerate(names)}
    matches = [h for h in headers if plain(h) in places or (numbered and unnumbered(h) in places)]
    return sorted(matches, key=lambda header: places.get(plain(header), len(places)))


def has_column(headers: Iterable[object], wanted: Wanted, column: str) -> bool:
    """Whether a header names it. A nested column, such as `meta.file`, is under `meta`."""
    names = [*wanted[column], *(name.partition(".")[0] for name in wanted[column])]
    return bool(named(map(str, headers), names, numbered=column == "caption"))


def lacking(headers: Sequence[object], wanted: Wanted) -> Wanted:
    return {column: wanted[column] for column in wanted if not has_column(headers, wanted, column)}


def in_words(wanted: Wanted) -> str:
    return " and ".join(f"a {column} ({', '.join(names)})" for column, names in wanted.items())
