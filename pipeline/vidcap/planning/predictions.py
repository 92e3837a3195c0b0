"""Captioning the validation and test clips with each of a model folder's seeds."""

from collections.abc import Iterator, Mapping

from vidcap.captioning.results import Predictions
from vidcap.captioning.system import ClipFeatures, System, in_batches, load_system
from vidcap.planning import layout
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import read_json
from vidcap.support.progress import progress
from vidcap.training.features import read_ahead
from vidcap.training.model_folder import ModelFolder


def predict(
    folder: ModelFolder, stores: Mapping[str, FeatureStore], splits: Mapping[str, str]
) -> Predictions:
    """`splits` holds the split or test set of each clip, by its id in the stores."""
    card, runs = folder.card, {}
    for seed in [None] if folder.decode.ensemble else card.train.seeds:
        system = load_system(folder, seed)
        runs[system.run_name] = dict(_from_stores(system, stores, splits))
    if len({frozenset(captions) for captions in runs.values()}) > 1:
        raise VidcapError(f"{folder.folder.name}: {some(runs)} must all caption the same clips")
    return Predictions(
        model=card.model,
        recipes={name: stream.recipe for name, stream in card.streams.items()},
        train_clips=card.clips,
        curves=card.curves,
        vocabulary=list(system.vocabulary),
        captions=runs,
        parameters=system.parameter_count,
        marks=system.marks,
    )


def _from_stores(
    system: System, stores: Mapping[str, FeatureStore], splits: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    aliases = read_json(layout.ALIASES) if layout.ALIASES.exists() else {}

    def read(id: str) -> ClipFeatures:
        features = [stores[name].with_times(id) for name in system.recipes]
        return ClipFeatures(features, id, splits[id], aliases.get(id, ()))

    with progress("captioning", len(splits)) as advance:
        for batch in in_batches(read_ahead(read, splits), system.batch_size):
            for clip, captions in zip(batch, system.caption(batch), strict=True):
                if captions:
                    yield clip.id, captions[0].text
            advance(len(batch))
