"""Captioning and scoring the validation and test splits."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vidcap.captioning.decoding import Decoder
from vidcap.config.sections import DecodeParams
from vidcap.models.folder import ModelFolder
from vidcap.progress import note, progress
from vidcap.scoring.results import Result, Run, SplitResult
from vidcap.scoring.scorer import Scorer
from vidcap.store.cache import scratch
from vidcap.store.reader import FeatureStore
from vidcap.training.features import in_groups

References = Mapping[str, Sequence[str]]


def evaluate(
    folder: Path, stores: Sequence[Path], options: DecodeParams, val: References, test: References
) -> Result:
    model, opened = ModelFolder(folder), [FeatureStore(store) for store in stores]
    seeds, ids = model.card.train.seeds, [*val, *test]
    runs = {"ensemble": seeds} if options.ensemble else {f"seed-{s}": (s,) for s in seeds}
    captions = {}
    with progress("captioning", len(runs) * len(ids)) as advance:
        for name, members in runs.items():
            decoder, texts = Decoder(model, members, options), []
            for streams in in_groups(opened, ids, decoder.device):
                texts += [beam[0].text for beam in decoder.captions(streams)]
                advance(len(streams[0].mask))
            captions[name] = dict(zip(ids, texts, strict=True))
    # With all these words, both splits and every experiment share one table of paraphrases.
    words = [*model.vocabulary.words, *(c for own in (*val.values(), *test.values()) for c in own)]
    result = Result(
        model=model.card.model,
        recipes={name: stream.recipe for name, stream in model.card.streams.items()},
        train_clips=model.card.clips,
        curves=model.card.curves,
        val=_scored(captions, val, words),
        test=_scored(captions, test, words),
    )
    note(f"validation CIDEr-D {100 * result.val.scores()['CIDEr']:.1f}")
    return result


def _scored(
    captions: Mapping[str, Mapping[str, str]], references: References, words: Sequence[str]
) -> SplitResult:
    scorer = Scorer(references)
    scored = scorer.score(list(captions.values()), scratch() / "paraphrases", words)
    runs = [
        Run(
            name=name,
            captions=[own[id] for id in scorer.ids],
            statistics=found.statistics.tolist(),
            shuffled_cider=found.shuffled_cider,
        )
        for (name, own), found in zip(captions.items(), scored, strict=True)
    ]
    return SplitResult(ids=scorer.ids, signature=scorer.signature, runs=runs)
