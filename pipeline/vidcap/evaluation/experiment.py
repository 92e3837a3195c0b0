"""Scoring one experiment's captions of the validation split and of each test set."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vidcap.datasets.dataset import stored_id
from vidcap.evaluation.image_text import StoredFrames
from vidcap.evaluation.results import ModelFacts, Predictions, References, Result, Run, SplitResult
from vidcap.evaluation.sentence_encoder import sentence_model_for
from vidcap.scoring.choosing import metrics_with
from vidcap.scoring.language import Language
from vidcap.scoring.metrics import ImageTextSpace
from vidcap.scoring.scorer import Scorer
from vidcap.support.files import write_json
from vidcap.support.progress import note

Shuffled = Mapping[str, Mapping[str, Mapping[str, str]]]  # as in `Predictions`


def score_predictions(
    predictions: Predictions,
    val: References,
    test: References,
    also_test: Mapping[str, References] | None = None,
    further_metrics: Sequence[str] = (),
    frames: StoredFrames | None = None,
    with_jars: bool = False,
    languages: Mapping[str, str] | None = None,
) -> Result:
    """Clips that have no prediction, since they have no features, are left out."""
    also_test, languages = also_test or {}, languages or {}

    def scored(test_set: str, references: References, shuffled: Shuffled) -> SplitResult:
        runs = _runs(predictions, test_set, references)
        space = frames.space(test_set) if frames else None
        # All the references decide, so that rows with fewer clips get the same metrics.
        texts = [text for captions in references.values() for text in captions]
        language = Language.of(texts, languages.get(test_set, "en"))
        return score_split(runs, references, further_metrics, space, with_jars, language, shuffled)

    result = Result(
        **{key: getattr(predictions, key) for key in ModelFacts.model_fields},
        val=scored("", val, {}),
        test=scored("", test, predictions.shuffled),
        also_test={name: scored(name, references, {}) for name, references in also_test.items()},
    )
    if result.val:
        note(f"validation CIDEr-D {100 * result.val.scores()['CIDEr']:.1f}")
    return result


def write_unscored(
    folder: Path,
    predictions: Predictions,
    test_sets: Mapping[str, References],
    aliases: Mapping[str, Sequence[str]],
) -> None:
    """Write submission files for each test set that has no references."""
    for test_set, references in test_sets.items():
        if any(references.values()):
            continue
        other_names = {id: aliases.get(stored_id(test_set, id), ()) for id in references}
        for run, captions in _runs(predictions, test_set, references).items():
            if captions:
                stem = folder / "submissions" / (test_set or "test") / run
                _write_submissions(stem, captions, other_names)
                note(f"{len(captions)} of {len(references)} clips are captioned in {stem}.*.json")


def _write_submissions(
    stem: Path, captions: Mapping[str, str], aliases: Mapping[str, Iterable[str]]
) -> None:
    """Write `STEM.coco.json` and `STEM.msrvtt.json`, the forms that test servers score."""
    coco = [
        {"image_id": _coco_id(id, aliases.get(id, ())), "caption": caption}
        for id, caption in captions.items()
    ]
    write_json(stem.with_name(f"{stem.name}.coco.json"), coco)
    msrvtt = {
        "version": "VERSION 1.2",
        "result": [{"video_id": id, "caption": caption} for id, caption in captions.items()],
        "external_data": {"used": "true", "details": "Pretrained backbones: see the model card."},
    }
    write_json(stem.with_name(f"{stem.name}.msrvtt.json"), msrvtt)


def _coco_id(id: str, aliases: Iterable[str]) -> int | str:
    """COCO's tools match ids by type too, and COCO's own are integers."""
    numbers = (name for name in (*aliases, id) if name.isdecimal() and name == str(int(name)))
    return next(map(int, numbers), id)


def _runs(predictions: Predictions, test_set: str, ids: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each run's captions of those clips of a set that it has."""
    names = {id: stored_id(test_set, id) for id in ids}
    return {
        run: {id: captions[name] for id, name in names.items() if name in captions}
        for run, captions in predictions.captions.items()
    }


def score_split(
    runs: Mapping[str, Mapping[str, str]],
    references: References,
    further_metrics: Sequence[str],
    space: ImageTextSpace | None,
    with_jars: bool,
    language: Language,
    shuffled: Shuffled,
) -> SplitResult:
    """Each run's scores, on the clips that have both a caption and references."""
    captioned = next(iter(runs.values()))
    references = {id: texts for id, texts in references.items() if texts and id in captioned}
    if not references:
        return SplitResult()
    model = sentence_model_for(further_metrics, language)
    scorer = Scorer(references, metrics_with(further_metrics), space, with_jars, language, model)
    scored_runs = scorer.score(list(runs.values()))
    return SplitResult(
        ids=scorer.ids,
        signature=scorer.signature,
        runs=[
            Run(
                name=name,
                captions=[captions[id] for id in scorer.ids],
                statistics=scored.statistics.tolist(),
                shuffled_cider=scored.shuffled_cider,
                cider_by_shuffled_stream={
                    stream: scorer.ciders(texts) for stream, texts in shuffled.get(name, {}).items()
                },
                word_support=scored.word_support,
            )
            for (name, captions), scored in zip(runs.items(), scored_runs, strict=True)
        ],
        further_metrics=tuple(further_metrics),
        is_english=language.is_english,
        is_latin=language.is_latin,
    )
