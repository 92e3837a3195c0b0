"""The `decode` stage: one experiment's model folder, and its captions of the scored clips."""

from vidcap.backbones.resolve import resolve
from vidcap.config.params import load_params
from vidcap.config.sections import Feature
from vidcap.extraction.stores import Videos, extract_store
from vidcap.planning import layout
from vidcap.steps.experiment import PlannedExperiment
from vidcap.steps.predictions import predict
from vidcap.store.reader import FeatureStore
from vidcap.support.files import digest
from vidcap.support.paths import scratch
from vidcap.training.model_folder import ModelFolder, copy_with_decoding


def decode(name: str) -> None:
    """Write the model folder, and caption with it as anyone who loads it will."""
    experiment = PlannedExperiment(name)
    folder, plan = write_model_folder(experiment), experiment.decode_plan()
    # An address is taken from this user's own file, and never from a plan that was pulled.
    has_unstored = experiment.plan.model.typed_settings().unstored_keys()
    unstored = load_params(layout.PARAMS).experiments[name].unstored if has_unstored else {}
    scored, videos = experiment.scored_clips(), experiment.videos()
    predictions = predict(folder, unstored, experiment.stores, scored, videos, plan.skips_errors)
    if plan.events:
        from vidcap.steps.events import caption_events

        def caption(clips: Videos) -> dict[str, dict[str, str]]:
            stores = {
                stream: _scratch_store(stream_plan.feature, clips)
                for stream, stream_plan in experiment.stream_plans().items()
                if isinstance(stream_plan.feature, Feature)
            }
            splits = dict.fromkeys(clips.hashes, "")
            return predict(folder, unstored, stores, splits, clips, skips_errors=False).captions

        events = caption_events(plan.events, folder.folder, predictions, caption)
        predictions = predictions.model_copy(update={"events": events})
    layout.write_record(layout.predictions_file(name), predictions)


def write_model_folder(experiment: PlannedExperiment) -> ModelFolder:
    trained, served = layout.TRAINED / experiment.name, layout.MODELS / experiment.name
    return copy_with_decoding(trained, served, experiment.decode_plan().decode)


def _scratch_store(feature: Feature, videos: Videos) -> FeatureStore:
    """A store that is no stage's output. Its features stay in the work cache."""
    extractable = resolve(feature)
    folder = scratch() / "training" / digest([extractable.recipe.key, videos.hashes])[:32]
    extract_store(folder, extractable, videos, skip_errors=feature.on_error == "skip")
    return FeatureStore(folder)
