"""Captioning clips from their stored features, with each of a model folder's seeds."""

from collections.abc import Sequence
from pathlib import Path

from vidcap.captioning.decoding import Decoder
from vidcap.captioning.results import Predictions
from vidcap.config.sections import DecodeParams
from vidcap.store.reader import FeatureStore
from vidcap.support.progress import progress
from vidcap.training.features import in_groups
from vidcap.training.model_folder import ModelFolder


def predict(
    folder: Path, stores: Sequence[Path], options: DecodeParams, ids: Sequence[str]
) -> Predictions:
    model, feature_stores = ModelFolder(folder), [FeatureStore(store) for store in stores]
    seeds = model.card.train.seeds
    runs = {"ensemble": seeds} if options.ensemble else {f"seed-{seed}": (seed,) for seed in seeds}
    captions = {}
    with progress("captioning", len(runs) * len(ids)) as advance:
        for name, run_seeds in runs.items():
            decoder, texts = Decoder(model, run_seeds, options), []
            for streams in in_groups(feature_stores, ids, decoder.device):
                texts += [beam[0].text for beam in decoder.captions(streams)]
                advance(len(streams[0].mask))
            captions[name] = dict(zip(ids, texts, strict=True))
    return Predictions(
        model=model.card.model,
        recipes={name: stream.recipe for name, stream in model.card.streams.items()},
        train_clips=model.card.clips,
        curves=model.card.curves,
        vocabulary=model.tokenizer.words,
        captions=captions,
        parameters=sum(parameter.numel() for parameter in decoder.model.parameters()),
    )
