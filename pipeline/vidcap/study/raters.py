"""From answer files to raters, so that each person counts once however many files they sent."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from pathlib import Path

from vidcap.report.tables import Table
from vidcap.study.files import QUESTIONS, Group, Key, Ratings, read_ratings

# Two people may well give the same few answers, but hardly this many.
SUSPICIOUSLY_MANY = 20

Answers = dict[tuple[str, str], int]  # by item and question


@dataclass(frozen=True)
class Rater:
    name: str
    group: Group
    files: list[Path]  # in the order in which they were saved
    answers: Answers
    asked: int
    # For each question that the files answer differently, the file that counts.
    conflicts: list[Path]


def read_raters(files: Sequence[Path], key: Key) -> list[Rater]:
    files_by_rater: defaultdict[tuple[Group, str], dict[Path, Ratings]] = defaultdict(dict)
    for path in files:
        ratings = read_ratings(path, key)
        files_by_rater[ratings.group, _folded(ratings.rater)][path] = ratings
    return [
        _merged(files_by_rater[group, name], len(key.items) * len(QUESTIONS[group]))
        for group in QUESTIONS
        for name in sorted(name for its_group, name in files_by_rater if its_group == group)
    ]


def raters_table(raters: Sequence[Rater]) -> Table:
    """Who answered how much, and what the person who runs the study should look into."""
    rows = [
        [rater.name, rater.group, f"{len(rater.answers)} of {rater.asked}", _status(rater)]
        for rater in raters
    ]
    notes = [_duplicate_note(rater) for rater in raters if len(rater.files) > 1]
    notes += [
        f"{one.name} and {other.name} gave the same {len(one.answers)} answers: check that "
        f"{one.files[-1]} and {other.files[-1]} are two people's work. Both are counted."
        for one, other in combinations(raters, 2)
        if len(one.answers) >= SUSPICIOUSLY_MANY and one.answers == other.answers
    ]
    return Table("Raters", ["Rater", "Page", "Answers", "Status"], rows, notes)


def _folded(name: str) -> str:
    """The same for names that differ only in case, spacing or how an accent was typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _answers(ratings: Ratings) -> Answers:
    return {
        (item, question): answer
        for item, answers in ratings.answers.items()
        for question, answer in answers.items()
    }


def _merged(files: dict[Path, Ratings], asked: int) -> Rater:
    def recency(path: Path) -> tuple[float, int, Path]:
        """Of files that do not say when they were saved, the fuller is taken for the later."""
        saved = files[path].saved
        return saved.timestamp() if saved else 0, len(_answers(files[path])), path

    paths = sorted(files, key=recency)
    answers_by_file = {path: _answers(files[path]) for path in paths}
    answers: Answers = {}
    conflicts = []
    for question in dict.fromkeys(chain.from_iterable(answers_by_file.values())):
        # The newest answer counts and, of two that are as new, the one in the later file.
        versions = [
            (files[path].timestamp(*question), place, answers_by_file[path][question])
            for place, path in enumerate(paths)
            if question in answers_by_file[path]
        ]
        _, place, answers[question] = max(versions)
        if any(answer != answers[question] for _, _, answer in versions):
            conflicts.append(paths[place])
    latest = files[paths[-1]]
    name = unicodedata.normalize("NFC", latest.rater)
    return Rater(name, latest.group, paths, answers, asked, conflicts)


def _status(rater: Rater) -> str:
    if not rater.answers:
        return "empty, not counted"
    return "complete" if len(rater.answers) == rater.asked else "partial"


def _duplicate_note(rater: Rater) -> str:
    files = " and ".join(map(str, rater.files))
    note = f"Duplicates: {files} count as one rater, {rater.name}."
    if rater.conflicts:
        newest = rater.conflicts[0] if len(set(rater.conflicts)) == 1 else "the newest of each"
        note += f" They differ in {len(rater.conflicts)} of the answers, where {newest} counts."
    return f'{note} If they are by different people, change "rater" inside the files.'
