"""`vidcap.score`: any system's captions against references."""

import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

from vidcap.catalog.reading import ReadParams
from vidcap.config.params import validated
from vidcap.evaluation.experiment import score_split
from vidcap.evaluation.results import SplitResult
from vidcap.reading import records
from vidcap.reading.predictions import Events, predictions_for, read_events, read_references
from vidcap.reading.reader import Reader
from vidcap.scoring.choosing import further_keys
from vidcap.scoring.dense import DENSE_METRICS, DenseResult, Event, score_events
from vidcap.scoring.language import Language, require_english
from vidcap.scoring.metrics import Scores
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import PathLike
from vidcap.support.progress import note

Captions = PathLike | Mapping[Any, Any] | list[dict[str, Any]]


def score(
    predictions: Captions,
    references: Captions | tuple[Captions, ...],
    metrics: Iterable[str] = (),
    *,
    java: bool = False,
    subset: bool = False,
    language: str | None = None,
    dense: bool = False,
    answers_only: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Scores:
    """BLEU, METEOR, ROUGE-L and CIDEr-D, as fractions under pycocoevalcap's keys.

    Each argument is a file, a list of records, or a mapping from a clip's id to its caption or
    captions. `metrics` names more of them: Support, Coverage, chrF, or a `module:Class`. `java`
    uses pycocoevalcap's jars. `subset` leaves out the clips that have no prediction. In a
    `language` other than English, chrF takes METEOR's place. References that do not look English
    need it stated.

    `answers_only` cuts off the prompt, reasoning and markers around a chat model's answer.
    `settings` says how the files are read, as in `{"predictions.columns.caption": "blip2"}`.

    `dense` scores events that the system found. `references` may then be a tuple of several.
    """
    files, metrics = references if isinstance(references, tuple) else (references,), [*metrics]
    check_options(len(files), metrics, java, dense)
    readers = readers_for(settings or {}, answers_only)
    if not dense:
        return clip_result(predictions, files[0], readers, metrics, java, subset, language).scores()
    scores = dense_result(predictions, files, readers, subset, language).scores()
    return {key: value for key, value in scores.items() if key in DENSE_METRICS}


def check_options(reference_files: int, metrics: Sequence[str], java: bool, dense: bool) -> None:
    if dense and (java or metrics):
        raise VidcapError(f"{'--java' if java else '--metric'} cannot go with --dense")
    if not dense and reference_files != 1:
        raise VidcapError(f"give one file of references, not {reference_files}, or give --dense")


def readers_for(settings: Mapping[str, Any], answers_only: bool) -> dict[str, Reader]:
    """By side. Each key of `settings` is a side and one of `ReadParams`' keys, with dots."""
    stated: dict[Any, dict[str, Any]] = {"predictions": {}, "references": {}}
    for key, value in settings.items():
        side, _, name = key.partition(".")
        if side not in stated:
            raise VidcapError(f"the setting {key!r} should start with predictions. or references.")
        if name.startswith("columns."):
            stated[side].setdefault("columns", {})[name.removeprefix("columns.")] = value
        else:
            stated[side][name] = value
    both = {"answers_only": True} if answers_only else {}
    return {
        side: Reader(side, validated(ReadParams, both | its_settings), section=None)
        for side, its_settings in stated.items()
    }


def clip_result(
    predictions: Captions,
    references: Captions,
    readers: Mapping[str, Reader],
    metrics: Iterable[str],
    java: bool,
    subset: bool,
    language: str | None,
) -> SplitResult:
    further = further_keys(metrics)
    truth = read_references(_source(references), readers["references"])
    texts = [text for texts in truth.values() for text in texts]
    spoken = Language.of(texts, _language_name(language, texts))
    captions = predictions_for(truth, _source(predictions), subset, readers["predictions"])
    result = score_split({"predictions": captions}, truth, further, None, java, spoken, {})
    if not spoken.is_english:
        note("METEOR is for English only, so chrF takes its place")
    signature = result.signature + (_subset_signature(captions, truth) if subset else "")
    return result.model_copy(update={"signature": signature + _answers_signature(readers)})


def dense_result(
    predictions: Captions,
    references: Sequence[Captions],
    readers: Mapping[str, Reader],
    subset: bool,
    language: str | None,
) -> DenseResult:
    predicted, files = read_events(_source(predictions), [*map(_source, references)], readers)
    ids = {id for file in files for id in file}
    texts = [text for file in files for events in file.values() for _, text in events]
    language = _language_name(language, texts)
    if subset:
        if not predicted:
            raise VidcapError("no video has a prediction, so --subset leaves nothing to score")
        files = [{id: events for id, events in file.items() if id in predicted} for file in files]
    result = score_events(_as_events(predicted), [*map(_as_events, files)], language)
    if not result.is_english:
        note("METEOR is for English only, so it is left out, and so is SODA_c, which uses it")
    if result.missing:
        note(
            f"{len(result.missing)} of {len(ids)} videos have no prediction, and count as zero "
            f"({some(result.missing, 3)})"
        )
    if result.left_out:
        note(result.left_out_note)
    signature = result.signature + (_subset_signature(predicted, ids) if subset else "")
    return result.model_copy(update={"signature": signature + _answers_signature(readers)})


def _language_name(stated: str | None, references: Sequence[str]) -> str:
    if stated is None:
        require_english(references, "--language ")
    return "en" if stated is None else stated


def _as_events(events: Events) -> dict[str, list[Event]]:
    return {id: [Event(*span, caption) for span, caption in timed] for id, timed in events.items()}


def _answers_signature(readers: Mapping[str, Reader]) -> str:
    return "|answers-only" if any(r.settings.answers_only for r in readers.values()) else ""


def _subset_signature(scored: Sized, whole: Sized) -> str:
    return f"|subset:{len(scored)}-of-{len(whole)}"


def _source(captions: Captions) -> records.Captions:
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
