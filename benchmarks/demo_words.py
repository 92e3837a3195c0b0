"""How many of the look, motion and sound words each experiment gets right on the synthetic data.

Run it in a workspace after `dvc repro`. `--val` is for tuning. `--require` holds the default
experiments to their marks.
"""

import sys

import numpy as np

from vidcap.config.params import load_params
from vidcap.datasets import demo_scenes as scenes
from vidcap.datasets.demo import TRUTH
from vidcap.evaluation.results import Predictions, Result
from vidcap.planning import layout
from vidcap.report.tables import Table, to_markdown
from vidcap.support.files import read_json
from vidcap.support.paths import user_path

KINDS = {
    "colour": set(scenes.COLOURS),
    "shape": set(scenes.SHAPES),
    "motion": set(scenes.MOTIONS),
    "sound": set(scenes.SOUNDS),
}


def accuracies(split: str) -> dict[str, dict[str, float]]:
    """A caption is right when it has the clip's word of a kind, and no other of that kind."""
    params = load_params(layout.PARAMS)
    truth = read_json(user_path(params.dataset.root) / TRUTH)["clips"]
    said = {}
    for name in params.experiments:
        result = getattr(Result.read(layout.RESULTS / name), split)
        said[name] = [
            pair for run in result.runs for pair in zip(result.ids, run.captions, strict=True)
        ]
        runs = layout.read_record(Predictions, layout.predictions_file(name)).shuffled.values()
        if split == "test" and any("audio" in run for run in runs):
            said[f"{name}, audio shuffled"] = [
                pair for run in runs for pair in run["audio"].items()
            ]
    return {
        name: {
            kind: float(
                np.mean([words & set(text.split()) == {truth[id][kind]} for id, text in pairs])
            )
            for kind, words in KINDS.items()
        }
        for name, pairs in said.items()
    }


if __name__ == "__main__":
    split = "val" if "--val" in sys.argv else "test"
    right = accuracies(split)
    rows = [
        [name, *(f"{share:.0%}" for share in accuracy.values())] for name, accuracy in right.items()
    ]
    print(
        to_markdown(
            Table(f"Words right on the synthetic {split} clips", ["Experiment", *KINDS], rows)
        )
    )
    if "--require" in sys.argv:
        if min(right["ma_lstm"].values()) < 0.9:
            sys.exit("ma_lstm should get 90% of every kind of word")
        if right["ma_lstm_deaf"]["sound"] > 0.5:
            sys.exit("without the audio stream, the sound words should be near chance")
        shuffled = right["ma_lstm, audio shuffled"]
        if shuffled.pop("sound") > 0.5 or min(shuffled.values()) < 0.85:
            sys.exit("shuffling the audio should cost the sound words, and little else")
