"""Predictions and references from other programs' files, and matching their ids."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from vidcap.datasets.dataset import clean_caption, endings
from vidcap.datasets.headers import CAPTION, places_of
from vidcap.datasets.times import span_id, without_label, without_span
from vidcap.scoring.caption_entries import PREDICTIONS, REFERENCES, Entry, Source, read_entries
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note
from vidcap.text.tokens import tokenize

Value = TypeVar("Value")
References = Mapping[str, Sequence[str]]

_NUMBERED = re.compile(r"(?:vid|video)?(\d+)")
_LIKE_AN_ID = re.compile(r"\S*\d\S*")
# A decoder's tokens for a start, an end or padding. `<unk>` does stand for a word.
_MARKER = re.compile(
    r"<\|[^<>\s]+\|>|</?(?:s|[bes]os|pad|sep|cls|start|end|(?:start|end)_of_\w+)>"
    r"|\[(?:[bes]os|pad|sep|cls)\]|\b(?:start|end)seq\b",
    re.IGNORECASE,
)
# Several words, or a script that has no spaces, and neither a list nor a file's name.
_SENTENCE = re.compile(r"(?![\[{]|.*\.\w+$)(?=.*([^\W\d] [^\W\d]|[^\0-\u0dff]{2})).*", re.S)


def read_references(source: Source) -> dict[str, list[str]]:
    references: dict[str, list[str]] = {}
    for entry in read_entries(source, REFERENCES):
        if entry.caption:
            references.setdefault(span_id(entry.video, entry.span), []).append(entry.caption)
    if not references:
        raise VidcapError(f"{name_of(source)} holds no captions")
    warn_of_odd_captions(source, [text for texts in references.values() for text in texts])
    return references


def read_predictions(source: Source) -> dict[str, str]:
    """A video that could not be captioned has none."""
    captions = _captions(source, read_entries(source, PREDICTIONS))
    warn_of_odd_captions(source, captions.values())
    return captions


def predictions_for(references: References, source: Source, subset: bool = False) -> dict[str, str]:
    """The predictions under the references' ids. With `subset`, some clips may have none."""
    entries = read_entries(source, PREDICTIONS)
    captions = _captions(source, entries)
    is_text = isinstance(source, Path) and not source.is_dir()
    if is_text and not any(entry.header for entry in entries):
        captions = _without_title(source, captions, references)
    renamed = under_reference_ids(captions, references, subset)
    _require_one_column(source, entries, renamed, references)
    warn_of_odd_captions(source, renamed.values())
    return renamed


def _captions(source: Source, entries: Sequence[Entry]) -> dict[str, str]:
    captions: dict[str, str] = {}
    for entry in entries:
        if entry.caption is not None:
            if (id := span_id(entry.video, entry.span)) in captions:
                raise VidcapError(
                    f"{entry.origin}: a second caption for {id!r}. Predictions come first"
                )
            captions[id] = entry.caption
    if failed := [e.video for e in entries if e.caption is None and e.video not in captions]:
        note(
            f"warning: {name_of(source)}: captioning failed for {len(failed)} videos, so they "
            f"have no prediction ({some(failed)})"
        )
    return captions


def _without_title(source: Source, captions: dict[str, str], ids: Iterable[str]) -> dict[str, str]:
    """Above lines with no header, only the references show that `Results` is no clip's id."""
    renamed, extra = matched(captions, dict.fromkeys(ids, ()))
    title = list(takewhile(lambda id: id in extra and not _LIKE_AN_ID.fullmatch(id), captions))
    if not title or not renamed:
        return captions
    note(f"{name_of(source)}: {some(map(repr, title))} is taken for a title, and not for an id")
    return {id: caption for id, caption in captions.items() if id not in title}


def _require_one_column(
    source: Source, entries: Sequence[Entry], captions: Mapping[str, str], references: References
) -> None:
    """A column that repeats the references is not the system's if another one could be."""
    header = next(entry.header for entry in entries if entry.caption is not None)
    is_sure = places_of([header], {CAPTION: PREDICTIONS.sure})
    repeats = (tokenize(text) in map(tokenize, references[id]) for id, text in captions.items())
    if is_sure or not all(repeats):
        return
    known = {text for texts in references.values() for text in texts}
    others: defaultdict[str, set[str]] = defaultdict(set)
    for entry in entries:
        for other, cell in entry.cells.items():
            if other != header and isinstance(cell, str) and _SENTENCE.fullmatch(cell):
                others[other] |= {clean_caption(cell)} - known
    # One text for all clips, such as a prompt, is no system's captions.
    if rivals := [other for other, texts in others.items() if len(texts) >= min(2, len(captions))]:
        raise VidcapError(
            f"{name_of(source)}: {header!r} repeats the references, so the system's "
            f"captions may be in {some(map(repr, rivals))}. Name their column `prediction`"
        )


def warn_of_odd_captions(source: Source, captions: Collection[str]) -> None:
    if empty := sum(not any(map(str.isalnum, caption)) for caption in captions):
        count = "all" if empty == len(captions) else f"{empty} of"
        note(f"warning: {name_of(source)}: {count} its {len(captions)} captions are empty")
    if markers := dict.fromkeys(_MARKER.findall("\n".join(captions))):
        note(
            f"warning: {name_of(source)}: its captions hold a decoder's markers "
            f"({some(markers)}), which are scored as words. Remove them"
        )


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "the argument"


def under_reference_ids(
    predictions: dict[str, str], references: Collection[str], subset: bool = False
) -> dict[str, str]:
    """The two must cover the same clips, unless the predictions are a `subset`."""
    renamed, extra = matched(predictions, dict.fromkeys(references, ()))
    missing = [] if subset and renamed else [id for id in references if id not in renamed]
    problems = [f"{len(missing)} videos have no prediction ({some(missing)})"] * bool(missing)
    problems += [f"{len(extra)} predictions match no one video ({some(extra)})"] * bool(extra)
    if not problems:
        return renamed
    advice = ""
    if renamed and missing:
        advice = f". To score only the {len(renamed)} that have one, give --subset"
    with_other_times = {without_span(id) for id in extra if without_span(id) != id}
    if not with_other_times.isdisjoint(map(without_span, references)):
        advice = ". If the system chose its own times, give --dense"
    raise VidcapError(
        f"the two files must cover the same videos, but {' and '.join(problems)}{advice}"
    )


def matched(
    predictions: Mapping[str, Value], clips: Mapping[str, Iterable[str]]
) -> tuple[dict[str, Value], list[str]]:
    """The predictions under the ids of `clips`, which have aliases; and the ids that match none.

    Ids match when they are equal. Failing that, folders may come before one of them, only one may
    name a span, or they may be the same number after `vid` or `video`.
    """
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    for id, aliases in clips.items():
        for name in (id, without_label(id), *aliases):
            by_name[_number(name)].add(id)
    by_short_name: defaultdict[str, set[str]] = defaultdict(set)
    by_file: defaultdict[str, set[str]] = defaultdict(set)
    for id in clips:
        by_file[_number(without_span(id))].add(id)
        for name in endings(id) + endings(without_span(id)):
            by_short_name[name].add(id)
    renamed, extra = {id: text for id, text in predictions.items() if id in clips}, []
    matched_by: dict[str, str] = {}
    for id in (id for id in predictions if id not in clips):
        choices = [by_name.get(_number(name)) for name in endings(id)]
        choices += [by_short_name.get(id)]
        choices += [by_name.get(_number(name)) for name in endings(without_span(id))]
        choices += [by_file.get(_number(name)) for name in endings(id)]
        candidates = next(filter(None, choices), set())
        if len(candidates) != 1 or (clip := min(candidates)) in predictions:
            extra.append(id)
        elif matched_by.setdefault(clip, id) == id:
            renamed[clip] = predictions[id]
        else:
            raise VidcapError(f"predictions {matched_by[clip]!r} and {id!r} are both for {clip!r}")
    return renamed, extra


def _number(id: str) -> str:
    video = without_span(id)
    numbered = _NUMBERED.fullmatch(video)
    return str(int(numbered[1])) + id.removeprefix(video) if numbered else id
