"""The `inputs` stage: checksums of the features and clips that one experiment reads."""

from collections.abc import Collection, Mapping

from vidcap.planning import layout
from vidcap.reading.names import SPLITS
from vidcap.steps.experiment import PlannedExperiment
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.support.files import digest, file_digest, read_json, write_json


def write_inputs(name: str) -> None:
    """Training depends on `fit.json` alone, so a new test clip retrains nothing."""
    experiment = PlannedExperiment(name)
    stores, footage = experiment.stores, experiment.footage
    fit_ids = [*experiment.captions("train"), *experiment.captions("val")]
    videos = {"the videos": digest([footage[id] for id in fit_ids])} if footage else {}
    write_json(experiment.inputs_file("fit"), _features_of(stores, fit_ids) | videos)
    splits, aliases = experiment.scored_clips(), read_json(layout.ALIASES)
    clips = [(id, split, aliases.get(id), footage.get(id)) for id, split in splits.items()]
    scored = {"clips": digest(clips), "streams": _features_of(stores, splits)}
    write_json(experiment.inputs_file("test"), scored)
    if events := experiment.decode_plan().events:
        index = layout.FEATURES / events.feature / INDEX
        clips_by_split = [sorted(layout.read_captions(split)) for split in SPLITS]
        write_json(experiment.inputs_file("events"), [file_digest(index), digest(clips_by_split)])


def _features_of(stores: Mapping[str, FeatureStore], ids: Collection[str]) -> dict[str, object]:
    return {
        stream: {
            "recipe": store.recipe.key,
            "clips": len(ids),
            "features": digest([(id, store.index.entries[id].checksum) for id in ids]),
        }
        for stream, store in stores.items()
    }
