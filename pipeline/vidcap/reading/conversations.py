"""The conversations that video-language models are tuned on, as records with a caption."""

import re
from typing import Any

from vidcap.reading.cells import unpacked
from vidcap.reading.headers import CONVERSATION, VIDEO, has_column, named
from vidcap.reading.reader import Reader, Record, headers_of
from vidcap.reading.time_headers import may_hold_times
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

_ASSISTANTS = ("gpt", "assistant", "model")
_IDS = ("id", "image_id")  # the conversations about pictures in the same file have these too
_OPTIONS = re.compile(r"(?:^|\s)\(?A[.):]\s.*\s\(?B[.):]\s", re.S)
CHOICE = re.compile(r"\W*((the )?(answer|option)( is)?\W+)?([A-J]|\d|yes|no|true|false)\W*", re.I)


def no_caption(answer: str, origin: str, remedy: str = "") -> VidcapError:
    return VidcapError(
        f"{origin}: {answer!r:.40} answers a multiple-choice question, and is no caption. Keep "
        f"only the rows that ask for a description{remedy}"
    )


def with_answers_as_captions(records: list[Record], reader: Reader) -> list[Record]:
    """The records with the assistant's first answer as their caption."""
    if not (headers := named(headers_of(records), CONVERSATION)):
        return records
    captioned, later_answers = [], 0
    video_headers = reader.chosen("video") or ["videos", *(h for h in VIDEO if h not in _IDS)]
    for origin, cells in records:
        turns = _turns(cells[named(cells, headers)[0]], origin)
        answers = [at for at, (speaker, _) in enumerate(turns) if speaker in _ASSISTANTS]
        later_answers += len(answers[1:])
        texts = [" ".join(str(part.get("text") or "") for part in parts) for _, parts in turns]
        caption = texts[answers[0]] if answers else ""
        if answers and (CHOICE.fullmatch(caption) or _OPTIONS.search(texts[answers[0] - 1])):
            raise no_caption(caption, origin)
        shown = [part for _, parts in turns for part in parts if part.get("type") == "video"]
        beside = next((cells[header] for header in named(cells, video_headers)), None)
        kept = {h: cell for h, cell in cells.items() if not named([h], [*headers, *_IDS])}
        kept |= {key: part[key] for part in shown for key in part if may_hold_times(key)}
        kept[reader.wanted["video"][0]] = _video(beside, shown, origin)
        if not has_column(cells, reader.wanted, "caption"):
            kept["caption"] = caption
        captioned.append(Record(origin, kept))
    if later_answers:
        note(
            f"warning: only first answers are captions, so {later_answers} later ones are not read"
        )
    return captioned


def _video(beside: Any, shown: list[dict[str, Any]], origin: str) -> Any:
    """The video's name: beside the turns, perhaps in a list, or in the part that shows it."""
    cell = unpacked(beside, origin)
    in_turns = [part.get("video") or part.get("path") or part.get("url") for part in shown]
    names = in_turns if cell is None else cell if isinstance(cell, list) else [cell]
    if len(names) > 1:
        raise VidcapError(f"{origin}: it shows {len(names)} videos, and a clip is one")
    name = next(iter(names), None)
    return name.removeprefix("file://") if isinstance(name, str) else name


def _turns(cell: Any, origin: str) -> list[tuple[str, list[dict[str, Any]]]]:
    """Who speaks, and the parts of what they say: `from` and `value`, or `role` and `content`."""
    cell, turns = unpacked(cell, origin), []
    for turn in cell if isinstance(cell, list) else [cell]:
        if not isinstance(turn, dict) or not (speaker := turn.get("from") or turn.get("role")):
            raise VidcapError(
                f"{origin}: expected a list of turns, each with from and value, or with role "
                "and content"
            )
        said = turn.get("value", turn.get("content"))
        parts = said if isinstance(said, list) else [said]
        turns.append(
            (str(speaker).lower(), [p if isinstance(p, dict) else {"text": p} for p in parts])
        )
    return turns
