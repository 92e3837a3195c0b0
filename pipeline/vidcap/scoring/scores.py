"""`vidcap.score`: any system's captions against references."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from vidcap.scoring.caption_files import (
    Source,
    read_predictions,
    read_references,
    under_reference_ids,
)
from vidcap.scoring.choosing import further_keys, metrics_with
from vidcap.scoring.metrics import Scores, corpus_scores
from vidcap.scoring.scorer import Scorer
from vidcap.support.errors import VidcapError
from vidcap.support.files import PathLike

Captions = PathLike | Mapping[Any, str | Iterable[str]] | list[dict[str, Any]]


def score(
    predictions: Captions, references: Captions, metrics: Iterable[str] = (), *, java: bool = False
) -> Scores:
    """BLEU, METEOR, ROUGE-L and CIDEr-D, as fractions under pycocoevalcap's keys.

    Each argument is a file, a list of records, or a mapping from a clip's id to its caption or
    captions. `metrics` names more of them, as `module:Class`. `java` uses pycocoevalcap's jars.
    """
    return signed_scores(predictions, references, metrics, java)[0]


def signed_scores(
    predictions: Captions, references: Captions, metrics: Iterable[str] = (), java: bool = False
) -> tuple[Scores, str]:
    """The scores, and the signature that says how they were made."""
    truth, captions = read_references(_source(references)), read_predictions(_source(predictions))
    chosen = metrics_with(further_keys(metrics))
    scorer = Scorer(truth, chosen, with_jars=java)
    (scored,) = scorer.score([under_reference_ids(captions, truth)])
    return corpus_scores(scored.statistics, chosen), scorer.signature


def _source(captions: Captions) -> Source:
    if isinstance(captions, Mapping | list):
        return captions
    if not isinstance(captions, str | os.PathLike):
        raise VidcapError(
            f"expected a path, a mapping or a list of records, not a {type(captions).__name__}. "
            'For a DataFrame, give its to_dict("records")'
        )
    if (path := Path(captions)) != Path("-") and not path.exists():
        raise VidcapError(f"{path}: No such file or directory")
    return path
