"""The stages `evaluate`, `validation` and `report`. The scripts in `stages/` call these."""

from statistics import fmean

from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.image_text import StoredFrames
from vidcap.evaluation.results import Predictions, Result
from vidcap.planning import layout
from vidcap.planning.layout import EvaluatePlan, ExtractPlan, ReportPlan, plan_file, read_record
from vidcap.store.reader import FeatureStore
from vidcap.support.files import read_json, write_json


def evaluate(name: str) -> None:
    from vidcap.evaluation.dense_evaluation import score_dense, write_found
    from vidcap.evaluation.experiment import score_predictions, write_unscored

    plan = read_record(EvaluatePlan, plan_file("evaluate", "all"))
    predictions = read_record(Predictions, layout.predictions_file(name))
    val, test = layout.read_captions("val"), layout.read_captions("test")
    others, folder = layout.read_other_tests(), layout.RESULTS / name
    result = score_predictions(
        predictions, val, test, others, plan.metrics, _frames(plan), plan.java, plan.languages
    )
    if predictions.events:
        spans, language = layout.read_videos().spans, plan.languages[""]
        for split, captions in {"val": val, "test": test}.items():
            if dense := score_dense(predictions, captions, spans, language):
                result = result.model_copy(update={"dense": result.dense | {split: dense}})
        write_found(folder, predictions, test)
    result.write(folder)
    write_unscored(folder, predictions, {"": test, **others}, read_json(layout.ALIASES))


def validation() -> None:
    """Print and write the validation scores, and nothing about the test clips."""
    from vidcap.report.dense_report import dense_tables
    from vidcap.report.results_tables import validation_table
    from vidcap.report.tables import to_markdown

    plan = read_record(ReportPlan, plan_file("report", "all"))
    results = _results(plan)
    splits = {name: result.val for name, result in results.items() if result.val}
    scores = {name: {"val": split.scores()} for name, split in splits.items()}
    write_json(layout.REPORTS / "validation.json", scores)
    if splits:
        print(to_markdown(validation_table(splits, plan.report.metrics)))
    for table in dense_tables(results, "val"):
        print(to_markdown(table))


def report() -> None:
    from vidcap.report.writing import write_report

    plan = read_record(ReportPlan, plan_file("report", "all"))
    times = {name: read_json(layout.times_file(name)).values() for name in plan.experiments}
    tables = write_report(
        layout.REPORTS,
        _results(plan),
        plan.report,
        read_record(DataCard, layout.DATA_CARD),
        layout.read_captions("test"),
        layout.read_videos(),
        training_seconds={name: fmean(seconds) for name, seconds in times.items() if seconds},
        other_references=layout.read_other_tests(),
    )
    print(tables)


def _frames(plan: EvaluatePlan) -> StoredFrames | None:
    if plan.image_text is None:
        return None
    feature = read_record(ExtractPlan, plan_file("extract", plan.image_text.name)).feature
    assert isinstance(feature, Feature)
    return StoredFrames(FeatureStore(layout.FEATURES / plan.image_text.name), resolve(feature))


def _results(plan: ReportPlan) -> dict[str, Result]:
    return {name: Result.read(layout.RESULTS / name) for name in plan.experiments}
