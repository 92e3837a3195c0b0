"""`python -m benchmarks.meaning`: Support against people's ratings of truth and their marked words.

The ratings are FactVC's (Liu and Wan, 2023). The metric was designed on every second video, in the
order of their ids. The others were held out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import real_data
from vidcap.evaluation.sentence_encoder import ENGLISH, SentenceEncoder
from vidcap.report.tables import Table, to_markdown
from vidcap.scoring.meaning import UNSUPPORTED_BELOW
from vidcap.scoring.metrics import CAPTION_METRICS, MEANING_METRICS
from vidcap.scoring.scorer import Scorer
from vidcap.support.errors import exit_on_error
from vidcap.support.files import read_json

METRICS = {"CIDEr": CAPTION_METRICS["CIDEr"], **MEANING_METRICS}
HALVES = {"design": (0,), "held out": (1,), "all": (0, 1)}


@dataclass(frozen=True)
class Paragraph:
    half: int
    rating: int
    scores: Sequence[float]  # by each of `METRICS`
    word_support: list[float]
    is_marked: list[bool]  # for each word


def without_brackets(sentences: Sequence[str]) -> tuple[str, list[bool]]:
    """The paragraph, and whether each of its characters was in brackets."""
    text, is_marked = "", []
    for sentence in sentences:
        is_inside = False
        for character in sentence.rstrip(" .") + ". ":
            if character in "[]":
                is_inside = character == "["
            else:
                text += character
                is_marked.append(is_inside)
    return text, is_marked


def scored_paragraphs(path: Path) -> Iterator[Paragraph]:
    videos = dict(sorted(read_json(path).items()))
    references = {id: video["references"] for id, video in videos.items()}
    scorer = Scorer(references, METRICS, sentence_model=SentenceEncoder(ENGLISH))
    for system in next(iter(videos.values()))["systems"]:
        rated = [video["systems"][system] for video in videos.values()]
        texts, marks = zip(*(without_brackets(one["sentences"]) for one in rated), strict=True)
        (scored,) = scorer.score([dict(zip(videos, texts, strict=True))])
        for place, words in enumerate(scored.word_support or ()):
            yield Paragraph(
                place % 2,
                rated[place]["paragraph_score"],
                scored.statistics[place].tolist(),
                [support for _, _, support in words],
                [marks[place][start] for start, _, _ in words],
            )


def agreement(paragraphs: Sequence[Paragraph]) -> list[float]:
    """Each metric's correlation, and then the words' ROC area, precision and recall."""
    columns = np.array([[paragraph.rating, *paragraph.scores] for paragraph in paragraphs]).T
    support = np.concatenate([paragraph.word_support for paragraph in paragraphs])
    is_marked = np.concatenate([paragraph.is_marked for paragraph in paragraphs])
    area = np.sign(support[~is_marked, None] - support[is_marked]).mean() / 2 + 0.5
    is_shaded = support < UNSUPPORTED_BELOW
    words = [area, is_marked[is_shaded].mean(), is_shaded[is_marked].mean()]
    return [*np.corrcoef(columns)[0, 1:], *words]


def main() -> None:
    rows = []
    for path in sorted(real_data().glob("factuality/*.json")):
        paragraphs = [*scored_paragraphs(path)]
        for name, halves in HALVES.items():
            figures = agreement([one for one in paragraphs if one.half in halves])
            rows.append([path.stem, name, *(f"{figure:.3f}" for figure in figures)])
    header = ["Data", "Videos", *METRICS, "Words' ROC area", "Precision", "Recall"]
    print(to_markdown(Table("Agreement with people", header, rows)))


if __name__ == "__main__":
    with exit_on_error():
        main()
