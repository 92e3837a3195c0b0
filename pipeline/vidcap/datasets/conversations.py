"""The conversations that video-language models are tuned on, as the rows of a table."""

from dataclasses import replace
from typing import Any

from vidcap.datasets.headers import CAPTION, TIMES, NoHeader
from vidcap.datasets.table_rows import Row
from vidcap.datasets.time_headers import TIME_HEADERS
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

CONVERSATION = "conversation"
CONVERSATION_COLUMN = {CONVERSATION: ("conversations", "conversation", "messages")}

_ASSISTANTS = ("gpt", "assistant", "model")


def with_answers_as_captions(rows: list[Row]) -> list[Row]:
    """The assistant's first answer is the caption. Later ones answer further questions."""
    if not any(isinstance(row.unpacked(CONVERSATION)[0], list) for row in rows):
        raise NoHeader("it holds no conversations")
    captioned, later_answers = [], 0
    for row in rows:
        turns = _turns(row)
        answers = [parts for speaker, parts in turns if speaker in _ASSISTANTS]
        later_answers += len(answers[1:])
        caption = " ".join(str(part.get("text") or "") for parts in answers[:1] for part in parts)
        shown = [part for _, parts in turns for part in parts if part.get("type") == "video"]
        times = {key: part[key] for part in shown for key in part if TIME_HEADERS.matches(key)}
        cells = {
            "video": _video(row, shown),
            CAPTION: caption,
            TIMES: {**row.under(TIMES), **times},
        }
        captioned.append(replace(row, cells={**row.cells, **cells}))
    if later_answers:
        note(
            f"warning: only first answers are captions, so {later_answers} later ones are not read"
        )
    return captioned


def _video(row: Row, shown: list[dict[str, Any]]) -> Any:
    """It is named beside the turns, perhaps in a list, or else in the part that shows it."""
    (cell,) = row.unpacked("video")
    in_turns = [part.get("video") or part.get("path") or part.get("url") for part in shown]
    names = in_turns if cell is None else cell if isinstance(cell, list) else [cell]
    if len(names) > 1:
        raise VidcapError(f"{row.origin}: it shows {len(names)} videos, and a clip is one")
    name = next(iter(names), None)
    return name.removeprefix("file://") if isinstance(name, str) else name


def _turns(row: Row) -> list[tuple[str, list[dict[str, Any]]]]:
    """Who speaks, and the parts of what they say: `from` and `value`, or `role` and `content`."""
    (cell,) = row.unpacked(CONVERSATION)
    turns = []
    for turn in cell if isinstance(cell, list) else [cell]:
        if not isinstance(turn, dict) or not (speaker := turn.get("from") or turn.get("role")):
            raise VidcapError(
                f"{row.origin}: expected a list of turns, each with from and value, or with role "
                "and content"
            )
        said = turn.get("value", turn.get("content"))
        parts = said if isinstance(said, list) else [said]
        turns.append(
            (str(speaker).lower(), [p if isinstance(p, dict) else {"text": p} for p in parts])
        )
    return turns
