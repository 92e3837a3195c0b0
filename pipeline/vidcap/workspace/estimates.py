"""About how long extraction and training will take on this machine. Nothing is trained or run."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass

import numpy as np
import torch

from vidcap.backbones.resolve import describe, family_module, local_weights
from vidcap.catalog.published import DataSize
from vidcap.config.sections import Experiment, Feature, TrainParams
from vidcap.models.building import build_model
from vidcap.models.streams import Stream, StreamShape
from vidcap.planning.fingerprint import extract_code, train_code
from vidcap.support.devices import devices, number_type
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, read_json, write_json
from vidcap.support.paths import scratch
from vidcap.support.plugins import is_plugin
from vidcap.text.vocabulary import SPECIALS
from vidcap.training.batches import Group, caption_batches, padded_captions
from vidcap.training.job import captions_per_encoding
from vidcap.workspace.operations import NoEstimate, Operations, seconds_for

Shapes = Sequence[tuple[int, ...]]  # of one clip in each stream: (times, ..., width)
Counts = dict[str, float]

_PASSES_IN_A_STEP = 3  # the backward pass costs about twice the forward one
_OPTIMISER_ACCESSES = 10  # reads and writes of each parameter, to clip its gradient and update it
_SAMPLE_CLIPS = 256


@dataclass(frozen=True)
class TrainingCost:
    epoch_seconds: float
    parameters: int


def seconds_for_a_frame(features: Sequence[Feature]) -> float:
    """Of the network that the features share, as far as their layers. Decoding is left out."""
    feature, backbone = features[0], describe(features[0])
    if not (backbone.is_network and backbone.preprocess):
        raise NoEstimate("no network for frames")
    if is_plugin(feature.backbone):
        raise NoEstimate("your own code")
    if feature.precision == "int8":
        raise NoEstimate("int8")
    side, window = feature.size or backbone.preprocess.view.crop, backbone.preprocess.window
    layers = sorted({backbone.layer(feature.layer) for feature in features})
    # A folder of transformers' is all that says which network it holds.
    weights = local_weights(feature) if backbone.family == "hf" else None

    def count() -> Counts:
        with Operations() as operations:
            with nullcontext() if weights else torch.device("meta"):
                network = family_module(feature.backbone).build(feature.backbone, weights, side)
            operations.counts.clear()
            pixels = torch.empty(1, 3, *[window] * (window > 1), side, side, device="meta")
            with torch.inference_mode():
                network.eval()(pixels, layers)
        return {**operations.counts, "calls": 0}  # a whole batch of frames shares its calls

    key = [extract_code(feature), feature.model_dump(mode="json"), layers]
    counts, device = _remembered(key, count), devices()[0]
    return seconds_for(counts, device, number_type(device, feature.precision))


def training_cost(experiment: Experiment, shapes: Shapes | None, data: DataSize) -> TrainingCost:
    if is_plugin(experiment.model.name):
        raise NoEstimate("your own code")
    if experiment.model.needs.checkpoint:
        raise NoEstimate("a pretrained model")
    if not experiment.model.typed_settings().searches:
        raise NoEstimate("no epochs")
    if shapes is None:
        raise NoEstimate("its features are not imported yet")
    settings = experiment.model_dump(mode="json", include={"model", "train"})
    key = [train_code(experiment.model.name), settings, shapes, asdict(data)]
    counts = _remembered(key, lambda: _count_epoch(experiment, shapes, data))
    parameters, device = round(counts.pop("parameters")), devices()[0]
    dtype = number_type(device, experiment.train.precision)
    dtype = torch.float32 if dtype == torch.float16 else dtype  # as in training
    return TrainingCost(seconds_for(counts, device, dtype), parameters)


def _count_epoch(experiment: Experiment, shapes: Shapes, data: DataSize) -> Counts:
    """From the forward pass of one batch."""
    train = experiment.train
    batch, batches = _typical_batch(train, data, max(math.prod(shape[:-1]) for shape in shapes))
    captions = padded_captions(batch, torch.device("cpu"))
    stream_shapes = [StreamShape(shape[-1], math.prod(shape[1:-1])) for shape in shapes]
    streams = [
        Stream(
            torch.empty(len(batch), times, shape.regions, shape.width, device="meta"),
            torch.ones(len(batch), times, dtype=torch.bool),
        )
        for (times, *_), shape in zip(shapes, stream_shapes, strict=True)
    ]
    # Word counts follow a power law. This exponent fits MSVD's and MSR-VTT's.
    vocabulary = len(SPECIALS) + math.ceil(data.distinct_words / train.min_count**0.7)
    with torch.device("meta"):
        model = build_model(experiment.model, stream_shapes, vocabulary)
    with Operations() as operations, torch.inference_mode():
        encoding = model.encode_features(streams)
        model.loss(encoding, captions, model.teacher_force(encoding, captions), 0.0)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    step = Counter({kind: _PASSES_IN_A_STEP * count for kind, count in operations.counts.items()})
    step["numbers"] += _OPTIMISER_ACCESSES * parameters
    return {kind: batches * count for kind, count in step.items()} | {"parameters": parameters}


def _typical_batch(train: TrainParams, data: DataSize, vectors: int) -> tuple[list[Group], float]:
    """A batch of made-up captions, as many and as long as the real ones; and an epoch's batches."""
    random, clips = np.random.default_rng(0), min(data.train_clips, _SAMPLE_CLIPS)
    for_a_clip = min(data.captions / data.train_clips, train.typical_captions or math.inf)
    # A batch takes as many steps as its longest caption, so lengths vary as real ones do.
    lengths = random.gamma(6, data.words / data.captions / 6, round(clips * for_a_clip)).round()
    captions = [
        [[len(SPECIALS)] * (int(min(length, train.max_words)) + 1) for length in of_a_clip]
        for of_a_clip in np.array_split(lengths, clips)
    ]
    per_video = captions_per_encoding(train, vectors)
    batches = caption_batches(captions, train.batch_size, per_video, random)
    batches.sort(key=lambda batch: max(len(group.captions[0]) for group in batch))
    return batches[len(batches) // 2], len(batches) * data.train_clips / clips


def _remembered(key: object, count: Callable[[], Counts]) -> Counts:
    """Counting takes about a second, and gives the same on every machine."""
    memo = scratch() / "operations" / f"{digest(key)[:32]}.json"
    with suppress(OSError, VidcapError):
        return dict(read_json(memo))
    try:
        counts = count()
    except (RuntimeError, VidcapError) as error:  # such as a network that looks at its values
        raise NoEstimate(str(error).partition("\n")[0][:80]) from error
    with suppress(OSError):
        write_json(memo, counts)
    return counts
