"""The test clips, each with a filmstrip, every system's caption and its references."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from vidcap.evaluation.results import References, Result, SplitResult
from vidcap.extraction.stores import Videos
from vidcap.report.pages import data_address
from vidcap.report.previews import clip_address, filmstrips
from vidcap.scoring.meaning import UNSUPPORTED_BELOW
from vidcap.scoring.metrics import score_of
from vidcap.text.tokens import tokenize


class _Row(NamedTuple):
    """One system's caption of one clip. The page reads it as a list."""

    system: str
    caption: str
    cider: float
    support: float | None
    pieces: list[str]  # of the caption. Every second one is a word that the references lack


def gallery(
    results: Mapping[str, Result], references: References, videos: Videos
) -> list[dict[str, object]]:
    """Of each system, the first seed's captions."""
    systems_by_clip: dict[str, list[_Row]] = {}
    for name, result in results.items():
        for id, row in zip(result.test.ids, _rows(name, result.test), strict=True):
            systems_by_clip.setdefault(id, []).append(row)
    strips = filmstrips([id for id in systems_by_clip if id in videos.hashes], videos)
    clips: list[dict[str, object]] = []
    for id, systems in systems_by_clip.items():
        disagreements = _disagreements([row.caption for row in systems])
        clips.append(
            {
                "id": id,
                "poster": data_address(strips[id], "webp") if id in strips else None,
                "video": clip_address(id, videos) if id in videos.hashes else None,
                "span": videos.spans.get(id),
                "systems": systems,
                "references": references[id],
                "disagreement": round(fmean(disagreements), 3),
                "disagreements": [round(share, 3) for share in disagreements],
            }
        )
    return clips


def _rows(name: str, test: SplitResult) -> Iterator[_Row]:
    if not test:
        return
    run, statistics = test.runs[0], test.statistics()[0]

    def scores(key: str) -> list[float]:
        return [
            round(100 * score, 1) for score in score_of(key, statistics, 1, test.metrics).tolist()
        ]

    ciders, supports = scores("CIDEr"), scores("Support") if run.word_support else None
    for place, caption in enumerate(run.captions):
        words = run.word_support[place] if run.word_support else []
        cuts = [
            at
            for start, end, support in words
            if support < UNSUPPORTED_BELOW
            for at in (start, end)
        ]
        pieces = [caption[a:b] for a, b in pairwise([0, *cuts, len(caption)])] if cuts else []
        yield _Row(name, caption, ciders[place], supports[place] if supports else None, pieces)


def _disagreements(captions: Sequence[str]) -> list[float]:
    """For each caption, the mean over the others of the share of words that only one has."""
    word_sets = [set(tokenize(caption)) for caption in captions]
    others = max(len(captions) - 1, 1)
    return [sum(len(a ^ b) / max(len(a | b), 1) for b in word_sets) / others for a in word_sets]
