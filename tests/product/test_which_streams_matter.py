"""A stream that tells the captions is shown to matter, and one of noise is not."""

import re
from pathlib import Path

import numpy as np

from support.models import SENTENCES, architecture
from vidcap import FeatureStore
from vidcap.config.sections import TrainParams
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.experiment import score_predictions
from vidcap.extraction.stores import Videos
from vidcap.report.streams import stream_tables
from vidcap.report.summary import summarise
from vidcap.steps.predictions import predict
from vidcap.store.exchange import import_store
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingJob
from vidcap.training.model_folder import ModelFolder


def test_only_the_stream_that_is_used_costs_anything_when_shuffled():
    random, ids = np.random.default_rng(0), [f"v{number}" for number in range(48)]
    arrays = {"telling": np.eye(4)[np.arange(48) % 4], "noise": random.normal(size=(48, 1))}
    for stream, rows in arrays.items():
        np.savez(f"{stream}.npz", **dict(zip(ids, rows, strict=True)))
        import_store(Path(stream), [Path(f"{stream}.npz")])
    captions = {id: (SENTENCES[number % 4],) for number, id in enumerate(ids)}
    train, test = ({id: captions[id] for id in part} for part in (ids[:24], ids[24:]))
    job = TrainingJob(
        model=architecture("mean_pool"),
        train=TrainParams(epochs=40, patience=None, learning_rate=0.02, precision="fp32"),
        stores={stream: Path(stream) for stream in arrays},
        train_captions=train,
        val_captions=train,
        work=Path("work"),
    )
    train_experiment(job, Path("model"))
    stores, splits = {name: FeatureStore(name) for name in arrays}, dict.fromkeys(test, "test")
    predictions = predict(ModelFolder("model"), {}, stores, splits, Videos({}, {}), False)
    sizes = {"train": 24, "val": 0, "test": 24}
    data = DataCard(format="table", clips=sizes, captions=sizes, dropped={}, signature="")
    summaries = summarise({"one": score_predictions(predictions, {}, test)}, None, data)
    (table,) = stream_tables(summaries, data)
    changes = {row[0]: [*map(float, re.findall(r"[-+][\d.]+", row[2]))] for row in table.rows}
    (change, _, high), (_, low_of_noise, high_of_noise) = changes.values()
    assert list(changes) == ["one, telling", "one, noise"]
    assert change < high < -200 and low_of_noise <= 0 <= high_of_noise
