"""The test clips, each with a filmstrip, every system's caption and its references."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from vidcap.evaluation.results import Result
from vidcap.extraction.stores import Videos
from vidcap.report.filmstrips import filmstrips
from vidcap.report.pages import data_address
from vidcap.report.playable_clips import FOLDER, clip_name
from vidcap.scoring.metrics import score_of
from vidcap.text.tokens import tokenize


def gallery(
    results: Mapping[str, Result], references: Mapping[str, Sequence[str]], videos: Videos
) -> list[dict[str, object]]:
    """Of each system, the first seed's captions."""
    systems_by_clip: dict[str, list[tuple[str, str, float]]] = {}
    for name, result in results.items():
        if not result.test:
            continue
        run = result.test.runs[0]
        ciders = score_of("CIDEr", result.test.statistics()[0], 1, result.test.metrics).tolist()
        for id, caption, cider in zip(result.test.ids, run.captions, ciders, strict=True):
            systems_by_clip.setdefault(id, []).append((name, caption, round(100 * cider, 1)))
    strips = filmstrips([id for id in systems_by_clip if id in videos.hashes], videos)
    clips: list[dict[str, object]] = []
    for id, systems in systems_by_clip.items():
        disagreements = _disagreements([caption for _, caption, _ in systems])
        clips.append(
            {
                "id": id,
                "poster": data_address(strips[id], "webp") if id in strips else None,
                "video": f"{FOLDER}/{clip_name(id, videos)}" if id in videos.hashes else None,
                "span": videos.spans.get(id),
                "systems": systems,
                "references": references[id],
                "disagreement": round(fmean(disagreements), 3),
                "disagreements": [round(share, 3) for share in disagreements],
            }
        )
    return clips


def _disagreements(captions: Sequence[str]) -> list[float]:
    """For each caption, the mean over the others of the share of words that only one has."""
    word_sets = [set(tokenize(caption)) for caption in captions]
    others = max(len(captions) - 1, 1)
    return [sum(len(a ^ b) / max(len(a | b), 1) for b in word_sets) / others for a in word_sets]
