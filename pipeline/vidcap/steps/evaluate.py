"""The `evaluate` stage: one experiment's scores."""

from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.evaluation.dense_evaluation import score_dense, write_found
from vidcap.evaluation.experiment import score_predictions, write_unscored
from vidcap.evaluation.image_text import StoredFrames
from vidcap.evaluation.results import Predictions
from vidcap.planning import layout
from vidcap.planning.layout import EvaluatePlan, ExtractPlan, plan_file, read_record
from vidcap.store.reader import FeatureStore
from vidcap.support.files import read_json


def evaluate(name: str) -> None:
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


def _frames(plan: EvaluatePlan) -> StoredFrames | None:
    if plan.image_text is None:
        return None
    feature = read_record(ExtractPlan, plan_file("extract", plan.image_text)).feature
    assert isinstance(feature, Feature)
    return StoredFrames(FeatureStore(layout.FEATURES / plan.image_text), resolve(feature))
