"""Scoring one experiment's captions of the validation split and of each test set."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vidcap.datasets.dataset import stored_id
from vidcap.evaluation.image_text import StoredFrames
from vidcap.evaluation.results import Predictions, References, Result, Run, SplitResult
from vidcap.evaluation.sentence_encoder import sentence_model_for
from vidcap.evaluation.submissions import write_submissions
from vidcap.scoring.choosing import metrics_with
from vidcap.scoring.language import Language
from vidcap.scoring.metrics import ImageTextSpace
from vidcap.scoring.scorer import Scorer
from vidcap.support.paths import scratch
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
    # With all these words, every split and experiment share the jar's table of paraphrases.
    known_texts = [*predictions.vocabulary]
    for split in (val, test, *also_test.values()):
        known_texts += [text for references in split.values() for text in references]

    def scored(
        test_set: str, references: References, shuffled: Shuffled | None = None
    ) -> SplitResult:
        runs = _runs(predictions, test_set, references)
        space = frames.space(test_set) if frames else None
        # All the references decide, so that rows with fewer clips get the same metrics.
        texts = [text for captions in references.values() for text in captions]
        language = Language.of(texts, languages.get(test_set, "en"))
        return _score_split(
            runs,
            references,
            known_texts,
            further_metrics,
            space,
            with_jars,
            language,
            shuffled or {},
        )

    result = Result(
        model=predictions.model,
        recipes=predictions.recipes,
        train_clips=predictions.train_clips,
        curves=predictions.curves,
        val=scored("", val),
        test=scored("", test, predictions.shuffled),
        also_test={name: scored(name, references) for name, references in also_test.items()},
        parameters=predictions.parameters,
        marks=predictions.marks,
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
                write_submissions(stem, captions, other_names)
                note(f"{len(captions)} of {len(references)} clips are captioned in {stem}.*.json")


def _runs(predictions: Predictions, test_set: str, ids: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each run's captions of those clips of a set that it has."""
    names = {id: stored_id(test_set, id) for id in ids}
    return {
        run: {id: captions[name] for id, name in names.items() if name in captions}
        for run, captions in predictions.captions.items()
    }


def _score_split(
    runs: Mapping[str, Mapping[str, str]],
    references: References,
    known_texts: Sequence[str],
    further_metrics: Sequence[str],
    space: ImageTextSpace | None,
    with_jars: bool,
    language: Language,
    shuffled: Shuffled,
) -> SplitResult:
    references = {id: references[id] for id in next(iter(runs.values())) if references[id]}
    if not references:
        return SplitResult()
    model = sentence_model_for(further_metrics, language)
    scorer = Scorer(references, metrics_with(further_metrics), space, with_jars, language, model)
    scored_runs = scorer.score(list(runs.values()), scratch() / "paraphrases", known_texts)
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
