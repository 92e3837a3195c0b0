"""The presets through every stage, on a few real clips.

Splits are reassigned, weights are random, GloVe is generated, and sizes are cut down.
"""

import json
import runpy

import pytest

from support.lab import Lab
from support.pretrained import image_text_feature, tiny_language_model, tiny_vlm
from support.videos import write_video
from vidcap import read_dataset
from vidcap.catalog.models import MODELS
from vidcap.catalog.published import TABLES
from vidcap.config.params import read_yaml
from vidcap.config.presets import PRESETS
from vidcap.reading.matching import find_videos
from vidcap.workspace.creating import create_workspace


def write_msrvtt_captions(path):
    videos = [{"video_id": "video0", "split": "train"}, {"video_id": "video1", "split": "test"}]
    sentences = [{"video_id": f"video{n}", "caption": f"extra number {n}"} for n in (0, 1)]
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"videos": videos, "sentences": sentences}))


def run_stages_here(params):
    """In this process, which spares some 250 starts of Python and torch."""
    stages = [("prepare",), *(("extract", name) for name in params["features"])]
    for name in params["experiments"]:
        stages += [(stage, name) for stage in ("inputs", "train", "decode", "evaluate")]
    for stage, *arguments in [*stages, ("validation",), ("report",)]:
        runpy.run_path(f"stages/{stage}.py")["main"](*arguments)


@pytest.mark.parametrize("through_dvc", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_runs(preset, through_dvc, real, tmp_path, monkeypatch):
    lab = Lab(tmp_path / "lab")
    create_workspace(lab.folder, preset)
    params = read_yaml(lab.folder / "params.yaml")
    if params["dataset"]["format"] == "table":  # it is written for a table of one's own
        params["dataset"]["format"] = "msvd"
        write_msrvtt_captions(lab.folder / "data/msrvtt/videodatainfo.json")
    format = params["dataset"]["format"]
    root = real / format if (real / format).exists() else real / "timed" / format
    clips = read_dataset(format, root).clips
    files = sorted(find_videos(clips, root).items(), key=lambda pair: pair[1].stat().st_size)[:6]
    videos = tmp_path / "videos"
    videos.mkdir()
    for id, path in files:
        (videos / f"{id}{path.suffix}").symlink_to(path)
    silent = {"msvd": 0, "msrvtt": 2, "charades": 4}.get(format, 6)  # made, under real clips' ids
    early = {clip.video: clip for clip in clips[1:] if (clip.end or 0) < 20}
    generated = [*early.values()][:silent]
    for seed, clip in enumerate(generated):
        write_video(videos / f"{clip.video}.mp4", seed, 160 if clip.span else 8)
    ids = sorted([*dict(files), *(clip.id for clip in generated)])
    for split, own in (("train", ids[:-4]), ("val", ids[-4:-2]), ("test", ids[-2:])):
        (tmp_path / f"{split}.txt").write_text("\n".join(own))
    (tmp_path / "glove").write_text("a " + " 0.1 -0.1" * 150)

    params["dataset"] |= {
        "root": str(root),
        "videos": str(videos),
        "splits": str(tmp_path),
    }
    short = {"epochs": 1, "seeds": [1], "min_count": 1, "max_words": 8}
    params["train"] = params.get("train", {}) | short
    for feature in params["features"].values():
        if "siglip" in feature["backbone"]:
            feature |= image_text_feature()
        elif feature.get("layer") == "tokens":
            feature["weights"] = tiny_vlm()
        else:
            feature |= {"frames": 2, "size": 64, "weights": "random"}
    for experiment in params["experiments"].values():
        if experiment["model"] == "vlm":
            experiment |= {"checkpoint": tiny_vlm()}
            experiment["decode"] = experiment.get("decode", {}) | {"max_words": 3}
        if "hidden_size" in MODELS[experiment["model"]].settings.model_fields:
            experiment["hidden_size"] = 32
        if experiment["model"] == "language_model":
            experiment["checkpoint"] = tiny_language_model()
        if experiment["model"] == "gru_rcn":
            experiment["channels"] = 8
        if experiment["model"] == "mam_rnn" and "embeddings" not in experiment:
            experiment["embeddings"] = str(tmp_path / "glove")
    (lab.folder / "params.yaml").write_text(json.dumps(params))
    if through_dvc:
        lab.run("dvc", "repro")
    else:
        monkeypatch.chdir(lab.folder)
        run_stages_here(params)
    printed = (lab.folder / "reports/results.md").read_text()

    assert all(f"| {name} " in printed for name in params["experiments"])
    if all(feature.get("weights") == "random" for feature in params["features"].values()):
        assert all(f"| {name} (a" in printed for name in params["experiments"])
    for table in params["report"].get("tables", ()):
        section = printed.partition(f"## {TABLES[table].title}")[2].partition("##")[0]
        assert all(f"| {row} (a, " in section for row in TABLES[table].rows)
        assert "RANDOM backbone weights" in section and "- (" not in section.partition("\n\n- ")[0]
    if preset == "few-clips":
        assert "Uses extra text" in printed
        (extra,) = lab.folder.glob("data/prepared/extra_text/*")
        assert json.loads(extra.read_text()) == [["extra number 0"]]
    if preset == "ma-lstm-msrvtt":
        assert {len(rows) for rows in lab.store([*params["features"]][-1]).values()} == {0, 2}
