"""The user study of MA-LSTM's section 4.7: blind rating pages, and their tally."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from vidcap.captioning.results import Result
from vidcap.errors import VidcapError
from vidcap.files import digest, read_json, write_text
from vidcap.media.jobs import Job, PreviewRequest, Span
from vidcap.media.pool import Finished, decode
from vidcap.progress import progress
from vidcap.report.pages import write_page
from vidcap.report.tables import Table
from vidcap.text.tokens import detokenize, tokenize

HUMAN = "HUMAN (a reference)"
CRITERIA = {
    "coherence": "Is the sentence logical and readable?",
    "relevance": "Does it name the important objects, actions and events?",
    "helpfulness": "Would it help a blind person to understand the clip?",
}


class Key(BaseModel):
    """Whose caption each item is. Raters must not see it."""

    study: str
    systems: list[str]
    items: dict[str, list[str]]  # systems that wrote the same caption share an item


class Ratings(BaseModel):
    """What a page saves."""

    study: str
    rater: str
    group: Literal["rate", "guess"]
    answers: dict[str, dict[str, Annotated[int, Field(ge=0, le=5, strict=True)]]]


def write_study(
    folder: Path,
    results: Mapping[str, Result],
    references: Mapping[str, Sequence[str]],
    videos: Mapping[str, Path],
    count: int,
    seed: int,
    spans: Mapping[str, Span] | None = None,
) -> int:
    """Write `key.json`, and `pages/` to hand to the raters. Return the number of clips."""
    if (folder / "key.json").exists():
        raise VidcapError(
            f"{folder} holds a study, and a new key would void its ratings: name a new folder"
        )
    said = {
        name: dict(zip(r.test.ids, r.test.runs[0].captions, strict=True))
        for name, r in results.items()
        if r.test
    }
    if len(said) < len(results):
        raise VidcapError("a study needs a test split with references")
    ids = sorted(set(videos).intersection(references, *said.values()))
    if not ids:
        raise VidcapError("none of the test clips' videos is on this machine")
    shuffler, clips, jobs = random.Random(seed), [], []
    items: dict[str, list[str]] = {}
    for number, id in enumerate(shuffler.sample(ids, min(count, len(ids))), 1):
        human = shuffler.choice(references[id])
        authors = defaultdict(list)
        for name, caption in [
            *((name, system_captions[id]) for name, system_captions in said.items()),
            (HUMAN, human),
        ]:
            # Capitals and full stops would give the author away.
            authors[detokenize(tokenize(caption))].append(name)
        captions = {
            f"{number}-{at}": c for at, c in enumerate(shuffler.sample([*authors], len(authors)), 1)
        }
        items |= {item: authors[caption] for item, caption in captions.items()}
        clips.append((f"clips/{number}.mp4", list(captions.items())))
        preview = PreviewRequest(folder / "pages" / clips[-1][0], (spans or {}).get(id))
        jobs.append((id, Job(videos[id], (preview,))))
    with progress("copying clips", len(jobs)) as advance:
        for event in decode(jobs):
            if isinstance(event, Finished):
                if event.error:
                    raise VidcapError(f"{videos[event.tag]}: {event.error}")
                advance(1)
    key = Key(study=digest([clips, items])[:16], systems=[*results, HUMAN], items=items)
    singles = [(video, [caption]) for video, captions in clips for caption in captions]
    for group, screens in (("rate", clips), ("guess", shuffler.sample(singles, len(singles)))):
        page = folder / "pages" / f"{group}.html"
        write_page(
            page, "study.html", study=key.study, group=group, screens=screens, criteria=CRITERIA
        )
    write_text(folder / "key.json", key.model_dump_json(indent=1))
    return len(clips)


def tally(folder: Path, files: Sequence[Path]) -> Table:
    try:
        key = Key.model_validate(read_json(folder / "key.json"))
    except ValidationError:
        raise VidcapError(f"{folder / 'key.json'} is not a study's key") from None
    answers: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    raters: dict[tuple[str, str], Path] = {}
    for path in files:
        ratings = _read_ratings(path, key)
        if (other := raters.get((ratings.group, ratings.rater))) is not None:
            raise VidcapError(
                f"{path} and {other} are both by {ratings.rater!r}: keep the later one"
            )
        raters[ratings.group, ratings.rater] = path
        for item, item_answers in ratings.answers.items():
            for system, (question, answer) in product(key.items[item], item_answers.items()):
                answers[system, question].append(answer)
    rows = [
        [
            system,
            *(
                f"{fmean(a):.2f}" if (a := answers[system, q]) else "-"
                for q in (*CRITERIA, "human")
            ),
        ]
        for system in key.systems
    ]
    groups = [group for group, _ in raters]
    notes = [
        "C1 coherence, C2 relevance, C3 helpfulness to a blind person: 1 to 5, higher is better.",
        "C4: the share of captions taken for a human's.",
        f"Raters: {groups.count('rate')} for C1 to C3, {groups.count('guess')} for C4.",
    ]
    return Table("User study", ["Model", "C1", "C2", "C3", "C4"], rows, notes)


def _read_ratings(path: Path, key: Key) -> Ratings:
    try:
        ratings = Ratings.model_validate(read_json(path))
    except ValidationError:
        raise VidcapError(f"{path} is not a file that a rating page saved") from None
    if ratings.study != key.study:
        raise VidcapError(f"{path} belongs to another study")
    allowed = (
        dict.fromkeys(CRITERIA, range(1, 6)) if ratings.group == "rate" else {"human": range(2)}
    )
    for item, item_answers in ratings.answers.items():
        if item not in key.items or any(
            a not in allowed.get(q, ()) for q, a in item_answers.items()
        ):
            raise VidcapError(f"{path}: the answer for item {item} is not one that the page offers")
    return ratings
