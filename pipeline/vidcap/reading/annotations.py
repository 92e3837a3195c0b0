"""The third step: the clip and the captions of each record, in a data set or a score's file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from vidcap.media.jobs import Span
from vidcap.reading.captions import answer_in, captions_in
from vidcap.reading.cells import is_blank, text_in
from vidcap.reading.conversations import CHOICE, no_caption, with_answers_as_captions
from vidcap.reading.file_names import files_of
from vidcap.reading.headers import CONVERSATION, Wanted, lacking
from vidcap.reading.lines import HEADERLESS
from vidcap.reading.names import check_id, clean_id
from vidcap.reading.reader import Reader, Record
from vidcap.reading.records import Captions, read_records, text_of
from vidcap.reading.roles import Roles, assign_roles, first_cell, flattened
from vidcap.support.errors import VidcapError


class Annotation(NamedTuple):
    """What one record says of one clip."""

    origin: str  # file and row, for messages
    video: str
    span: Span | None
    captions: list[str]
    split: str = ""
    category: str = ""
    table_id: str = ""  # the table's own id, where another column may name the file
    has_failed: bool = False  # `vidcap caption` wrote an error in place of a caption
    has_header: bool = False  # subtitles and bare lines do not say that `video` is a video's name


def read_annotations(
    captions: Captions, reader: Reader, text: str | None = None, may_lack_captions: bool = False
) -> list[Annotation]:
    """What each record says of its clips. `text` is the file's, if that has been read."""
    choices: list[Wanted] = [reader.wanted, {"conversation": CONVERSATION}]
    if may_lack_captions and not reader.chosen("caption"):
        choices.append({"video": reader.wanted["video"]})
    text = text_of(captions, reader) if text is None else text
    records = read_records(captions, text, reader, choices)
    if records and lacking([*records[0].cells], reader.wanted):
        records = with_answers_as_captions(records, reader)
    records = list(flattened(records, reader))
    return list(_annotations(records, assign_roles(records, reader), reader)) if records else []


def _annotations(records: Sequence[Record], roles: Roles, reader: Reader) -> Iterator[Annotation]:
    names = [_name(first_cell(record.cells, roles.video), record.origin) for record in records]
    all_spans = [*map(roles.times.spans, records)]
    files = files_of(records, names, all_spans, roles, reader)
    for record, name, file, spans in zip(records, names, files, all_spans, strict=True):
        origin, captions = record.origin, _captions(record, roles, reader)
        split = text_in(first_cell(record.cells, roles.split), "split", origin)
        label = first_cell(record.cells, roles.category)
        category = "" if is_blank(label) else str(label).strip()
        has_failed = not any(captions) and not is_blank(record.cells.get("error"))
        about = split, category, clean_id(name), has_failed, HEADERLESS not in record.cells
        if not isinstance(spans, list):
            yield Annotation(origin, file, spans, captions, *about)
            continue
        if _is_about_the_whole(record, roles) and not reader.chosen("caption"):
            problem = "they lie in nested records, and the caption does not. Name its HEADER.KEY"
            raise roles.times.unreadable(origin, problem)
        if len(spans) != len(captions):
            problem = f"{name} needs a start and an end for each of its {len(captions)} captions"
            raise roles.times.unreadable(origin, problem)
        for span, caption in zip(spans, captions, strict=True):
            yield Annotation(origin, file, span, [caption], *about)


def _is_about_the_whole(record: Record, roles: Roles) -> bool:
    """Whether its caption is the whole video's, as a description beside chapters is."""
    are_nested = all("." in header for header in roles.times.headers.values())
    return are_nested and isinstance(first_cell(record.cells, roles.captions), str)


def _name(cell: Any, origin: str) -> str:
    if isinstance(cell, bytes) or (isinstance(cell, Mapping) and cell.get("bytes")):
        raise VidcapError(
            f"{origin}: the videos are embedded in the table, as Hugging Face's push_to_hub writes "
            "it. Write each one's bytes to a file, and put that file's name in its cell"
        )
    name = text_in(cell, "video", origin)
    check_id(name, origin)
    return name


def _captions(record: Record, roles: Roles, reader: Reader) -> list[str]:
    cells = [record.cells[header] for header in roles.captions if header in record.cells]
    texts = [t for cell in cells for t in captions_in(cell, roles.lists_are_tokens, record.origin)]
    if len(cells) > 1:  # a clip need not fill all of the numbered columns
        texts = [*filter(None, texts)] or [""]
    prompt = str(first_cell(record.cells, roles.prompt) or "").strip()
    if prompt and not reader.chosen("caption") and any(map(CHOICE.fullmatch, texts)):
        remedy = f", or use {reader.columns(caption=roles.captions[0])}"
        raise no_caption(texts[0], record.origin, remedy)
    # A prompt such as `a video of` is the start of the caption, and may even be all of it.
    is_a_request = prompt.endswith((".", "?", ":")) and texts != [prompt]
    echo = prompt if reader.purpose == "predictions" and is_a_request else ""
    return [answer_in(text, reader, record.origin, echo) for text in texts]
