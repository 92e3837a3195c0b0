"""Matching the ids in a system's file to those of the references."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from vidcap.reading.names import endings, without_label, without_span
from vidcap.support.errors import VidcapError, some

Value = TypeVar("Value")

_NUMBERED = re.compile(r"(?:vid|video)?(\d+)")


def under_reference_ids(
    predictions: dict[str, str], references: Collection[str], subset: bool = False
) -> dict[str, str]:
    """The predictions under the references' ids. Unless they are a `subset`, all have one."""
    renamed, extra = matched(predictions, dict.fromkeys(references, ()))
    missing = [] if subset and renamed else [id for id in references if id not in renamed]
    faults = {"videos have no prediction": missing, "predictions match no one video": extra}
    problems = [f"{len(ids)} {fault} ({some(ids)})" for fault, ids in faults.items() if ids]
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
