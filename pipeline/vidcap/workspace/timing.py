"""The speed of extraction and of training on this machine, from two batches of random numbers.

The first batch warms up, and the second is timed.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from time import perf_counter

import numpy as np
import torch

from vidcap.backbones.resolve import describe, resolve
from vidcap.config.sections import Experiment, Feature, TrainParams
from vidcap.models.building import build_model, model_class
from vidcap.models.streams import StreamShape
from vidcap.running.runner import Runner
from vidcap.support.devices import at_most_threads, autocast, devices, number_type
from vidcap.support.errors import VidcapError
from vidcap.support.plugins import is_plugin
from vidcap.text.agreement import most_typical_first
from vidcap.text.tokenizer import Tokenizer
from vidcap.training.batches import Group, caption_batches, padded_captions
from vidcap.training.features import moved, padded
from vidcap.training.job import captions_per_encoding, threads_of_a_seed
from vidcap.training.optimiser import new_optimiser, update
from vidcap.workspace.workload import CaptionsByClip, Shape

_SAMPLE_CLIPS = 256


@dataclass(frozen=True)
class TrainingCost:
    epoch_seconds: float
    model_bytes: int
    seeds_at_once: int  # that this machine trains side by side


def seconds_for_a_frame(features: Sequence[Feature], device: torch.device) -> float:
    """The time that the features' shared network takes. Published weights are not downloaded."""
    backbone = describe(features[0])
    if not (backbone.is_network and backbone.preprocess):
        raise VidcapError("no network for frames")
    if features[0].precision == "int8":
        raise VidcapError("int8")
    if features[0].weights == "pretrained" and not is_plugin(features[0].backbone):
        features = [feature.model_copy(update={"weights": "random"}) for feature in features]
    runner = Runner([*map(resolve, features)], device)
    side, window = runner.preprocess.view.crop, runner.preprocess.window
    pixels = np.random.default_rng(0).integers(256, size=(window, side, side, 3), dtype=np.uint8)
    at_once = max(1, runner.in_flight)  # on a CPU, each core has a batch of its own

    def run_batches() -> None:
        for result in [runner.submit([pixels] * runner.batch_size) for _ in range(at_once)]:
            result()

    return _second_time(run_batches) / (at_once * runner.batch_size)


def training_cost(
    experiment: Experiment, shapes: Sequence[Shape], captions: CaptionsByClip, device: torch.device
) -> TrainingCost:
    """An epoch's time and the weights' size, with a clip of these `shapes` in each stream."""
    train, architecture = experiment.train, experiment.model
    tokenizer = model_class(architecture.name).fit_tokenizer(
        architecture.typed_settings(), [*chain(*captions)], train.min_count
    )
    per_video = captions_per_encoding(train, max(math.prod(shape[:-1]) for shape in shapes))
    batch, batch_count = _typical_batch(captions, tokenizer, train, per_video)
    targets, random = padded_captions(batch, device), np.random.default_rng(0)
    streams = moved([padded([random.random(shape)] * len(batch)) for shape in shapes], device)

    stream_shapes = [StreamShape(shape[-1], math.prod(shape[1:-1])) for shape in shapes]
    model = build_model(architecture, stream_shapes, len(tokenizer))
    model.use_tokenizer(tokenizer)
    optimiser = new_optimiser(model.to(device).train(), train.weight_decay)
    dtype = number_type(device, train.precision)

    def step() -> None:
        optimiser.zero_grad()
        with autocast(device, torch.float32 if dtype == torch.float16 else dtype):  # as in training
            encoding = model.encode_features(streams)
            forced = model.teacher_force(encoding, targets)
            loss = model.loss(encoding, targets, forced, train.label_smoothing)
        loss.backward()
        update(model, optimiser, train.learning_rate)
        loss.item()  # which waits for a GPU

    model_bytes = sum(weights.nbytes for weights in model.state_dict().values())
    threads = threads_of_a_seed(architecture, train)
    on_a_device = max(1, torch.get_num_threads() // threads) if device.type == "cpu" else 1
    with at_most_threads(threads):
        seconds = batch_count * _second_time(step)
    return TrainingCost(seconds, model_bytes, on_a_device * len(devices()))


def _typical_batch(
    captions: CaptionsByClip, tokenizer: Tokenizer, train: TrainParams, per_video: int
) -> tuple[list[Group], float]:
    """The batch whose longest caption has the median length, and the batches in an epoch."""
    sample = captions[:: len(captions) // _SAMPLE_CLIPS + 1]
    sentences = [[*map(tokenizer.split, texts)] for texts in sample]
    encoded = [
        [tokenizer.encode(clip[n])[: train.max_words + 1] for n in order[: train.typical_captions]]
        for clip, order in zip(sentences, most_typical_first(sentences), strict=True)
    ]
    batches = caption_batches(encoded, train.batch_size, per_video, np.random.default_rng(0))
    batches.sort(key=lambda batch: max(len(group.captions[0]) for group in batch))
    return batches[len(batches) // 2], len(batches) * len(captions) / len(sample)


def _second_time(work: Callable[[], None]) -> float:
    work()
    start = perf_counter()
    work()
    return perf_counter() - start
