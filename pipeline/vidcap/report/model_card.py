"""A model folder's README: what the model learned from, how well, and on what terms."""

import json
from pathlib import Path

from vidcap.report.tables import Table, to_markdown
from vidcap.support.files import digest, write_text
from vidcap.support.version import __version__
from vidcap.training.curves import kept_epochs
from vidcap.training.job import TrainingJob
from vidcap.training.model_folder import ModelFolder, weights_file

_USAGE = (
    "To caption a video, with the settings in decode.json that it was scored with:\n\n"
    "```sh\nvidcap caption VIDEO --model THIS_FOLDER\n```\n"
)
_WORDS = (
    "A model can repeat what it was trained on. Its folder has a vocabulary, and counts of the "
    "phrases of up to four words that several training clips share."
)
_FITTED = "Its folder has whatever its own `fit` wrote, which may hold the training captions."
_WARM_START = " This one started from another model, and has the words of that one too."
_NO_TEST_SCORES = (
    "These are greedy captions of the validation clips, which also chose the epoch. Training never "
    "sees the test clips, so their scores are in the workspace's reports/."
)


def write_model_card(
    folder: Path, job: TrainingJob, data_format: str, licences: dict[str, str]
) -> None:
    """`licences` are those of the backbones' weights, by their names."""
    model_folder = ModelFolder(folder)
    card = model_folder.card
    splits = {"Training": job.train_captions, "Validation": job.val_captions}
    train_settings = {f"train.{key}": value for key, value in card.train if card.curves}
    settings = card.model.settings | train_settings
    contents = _WORDS if weights_file(folder, card.train.seeds[0]).exists() else _FITTED
    if card.is_warm_start:
        contents += _WARM_START
    synthetic = " It is synthetic." if data_format == "demo" else ""
    tables = [
        Table(
            "Data",
            ["Split", "Clips", "Captions", "Checksum"],
            [
                [name, str(len(clips)), str(sum(map(len, clips.values()))), digest(clips)[:8]]
                for name, clips in splits.items()
                if clips
            ],
            [f"The data set's format is {data_format}.{synthetic}", contents],
        ),
        Table(
            "Features",
            ["Stream", "Recipe", "Shape", "Weights' SHA-256"],
            [
                [
                    name,
                    str(stream.recipe),
                    " x ".join(map(str, stream.shape)),
                    stream.recipe.weights or "-",
                ]
                for name, stream in card.streams.items()
            ],
        ),
        Table(
            "Scores",
            ["Seed", "Kept epoch", "Validation CIDEr-D"],
            [
                [str(epoch.seed), str(epoch.epoch), f"{100 * epoch.val_cider:.1f}"]
                for epoch in kept_epochs(card.curves)
            ],
            [_NO_TEST_SCORES],
        ),
        Table(
            "Licences",
            ["Weights", "Licence"],
            [[name, licence] for name, licence in (licences | card.model.needs.licences).items()],
            ["The terms of the training data apply to this model's own weights too."],
        ),
        Table(
            "Settings",
            ["Key", "Value"],
            [[key, json.dumps(value)] for key, value in settings.items()],
        ),
    ]
    parts = [f"# A video captioner: {card.model.name}\n"]
    if notice := model_folder.captions_notice():
        parts.append(f"**This folder {notice}**\n")
    parts.append(f"Made with vidcap {__version__}.\n")
    parts += [f"{mark}\n" for mark in card.model.needs.marks]
    if card.streams or card.model.needs.videos:
        parts.append(_USAGE)
    parts += [to_markdown(table) for table in tables if table.rows]
    write_text(folder / "README.md", "\n".join(parts))
